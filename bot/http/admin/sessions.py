"""Who is signed in. Sessions live in memory, so a restart, as after removing an admin, ends them all."""

import secrets
import time
from dataclasses import dataclass, field
from hashlib import sha256


@dataclass(frozen=True)
class Notice:
    text: str
    good: bool = True


@dataclass(frozen=True, repr=False)
class Upload:
    name: str
    content: bytes
    weakened: list[str] = field(default_factory=list)
    """The names that the admin has been told would lose protection."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))


@dataclass(repr=False)
class Session:
    admin: str
    expires_at: float
    csrf: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    notice: Notice | None = None
    """Shown once, on the next page."""
    upload: Upload | None = None
    """A glossary that waits for the admin to confirm it."""
    searches: dict[str, str] = field(default_factory=dict)
    """Search words by a random name. They may be a customer's name, so URLs carry the random one."""


class Sessions:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._open: dict[bytes, Session] = {}

    def open(self, admin: str) -> str:
        """Returns the cookie's value."""
        now, cookie = time.time(), secrets.token_urlsafe(32)
        self._open = {key: session for key, session in self._open.items() if session.expires_at > now}
        self._open[_key(cookie)] = Session(admin, now + self._seconds)
        return cookie

    def find(self, cookie: str) -> Session | None:
        session = self._open.get(_key(cookie))
        return session if session and session.expires_at > time.time() else None

    def close(self, cookie: str) -> None:
        self._open.pop(_key(cookie), None)


def _key(cookie: str) -> bytes:
    return sha256(cookie.encode()).digest()
