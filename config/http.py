"""Settings for the HTTP front."""

import ipaddress
import re
from urllib.parse import urlsplit

from pydantic import PositiveFloat, PositiveInt, field_validator

from config.section import Section

_LISTEN = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[\w.-]+)):(?P<port>[0-9]{1,5})")


def _address(listen: str) -> tuple[str, int]:
    match = _LISTEN.fullmatch(listen)
    if not match or not 0 < int(match["port"]) < 65536:
        raise ValueError('write an address and a port from 1 to 65535, such as "127.0.0.1:8787"')
    return str(ipaddress.IPv6Address(match["ipv6"])) if match["ipv6"] else match["host"], int(match["port"])


class HttpSettings(Section):
    listen: str = "127.0.0.1:8787"
    """Address and port; `[::1]:8787` for IPv6. Plain HTTP: put a TLS proxy before any but loopback."""
    public_url: str | None = None
    """Where a browser reaches the front, such as `https://sluice.example.com`. Sign-in links
    start with it. Default: the `listen` address."""
    body_megabytes: PositiveFloat = 16
    """The largest body of an API request."""
    requests_per_minute: PositiveInt = 600
    """For each key from `sluice keys` that has no limit of its own."""
    link_minutes: PositiveInt = 10
    """How long a sign-in link works."""
    session_hours: PositiveFloat = 8
    """How long an admin stays signed in to the admin page. A restart ends those sessions."""
    chat_session_days: PositiveFloat = 30
    """How long someone stays signed in to the web chat."""

    @field_validator("listen")
    @classmethod
    def _is_an_address(cls, listen: str) -> str:
        _address(listen)
        return listen

    @field_validator("public_url")
    @classmethod
    def _is_a_root(cls, url: str) -> str:
        parts = urlsplit(url)
        root = f"{parts.scheme}://{parts.netloc}"
        if parts.scheme not in ("http", "https") or not parts.hostname or url.rstrip("/") != root:
            raise ValueError('write a scheme and a host with no path, such as "https://sluice.example.com"')
        return root

    @property
    def address(self) -> tuple[str, int]:
        return _address(self.listen)

    @property
    def root_url(self) -> str:
        host, port = self.address
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return self.public_url or f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{port}"
