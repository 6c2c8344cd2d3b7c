"""Who is signed in. Sessions live in memory, so a restart, as after removing an admin, ends them all."""

import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING

from starlette.responses import Response

from pipeline.admin.audit import Audit
from pipeline.guard.glossary_edits import Loss
from pipeline.guard.glossary_import import Names
from pipeline.guard.tables import Table

if TYPE_CHECKING:
    from bot.http.admin.ledger_view import View
    from bot.http.admin.page import PageRequest

RunEdit = Callable[["PageRequest", Collection[Loss]], Awaitable[Response]]
"""Makes an edit, given the losses that the admin has accepted."""


@dataclass(frozen=True)
class Notice:
    text: str
    good: bool = True
    lines: Sequence[str] = ()
    """Problems or warnings."""
    undoes: int | None = None
    """The ledger's row for a change that can be undone."""
    weakens: bool = False
    """The change took protection away, so it is not shown as good news."""


@dataclass(repr=False)
class Upload:
    name: str
    tables: list[Table]
    read: tuple[object, Names] | None = None
    """The admin's last choice of columns and kind, and the names that it gave."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))


@dataclass(frozen=True, repr=False)
class WaitingEdit:
    run: RunEdit
    losses: list[Loss]
    """What the admin has been shown."""
    back: str
    unread: Collection[str]
    """The titles of an upload's columns that are not read."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))


@dataclass(repr=False)
class Session:
    admin: str
    expires_at: float
    csrf: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    notice: Notice | None = None
    """Shown once, on the next page."""
    upload: Upload | None = None
    """A table of names that is being imported."""
    edit: WaitingEdit | None = None
    audit: "tuple[Audit, View] | None" = None
    searches: dict[str, str] = field(default_factory=dict)
    """Search words by a random name. They may be a customer's name, so URLs carry the random one."""

    def stop_audit(self) -> None:
        if self.audit:
            self.audit[0].stop()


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
        if session := self._open.pop(_key(cookie), None):
            session.stop_audit()


def _key(cookie: str) -> bytes:
    return sha256(cookie.encode()).digest()
