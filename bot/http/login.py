"""Sign-in links to the admin page and the web chat. Light to import, for the CLI and the chats."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from config.http import HttpSettings
from config.section import ConfigError
from config.settings import Settings
from pipeline.store.store import Store

_ADDRESS_FILE = "http-address"


@contextmanager
def noting_address(settings: Settings) -> Iterator[None]:
    """With no `[http]` table, `sluice start` picks its own address, which other commands need for links."""
    file = settings.state_dir / _ADDRESS_FILE
    with suppress(OSError):
        file.write_text(http_settings(settings).listen, encoding="utf-8")
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()


def with_served_address(settings: Settings) -> Settings:
    if settings.http is None:
        with suppress(OSError, ValueError):
            listen = (settings.state_dir / _ADDRESS_FILE).read_text(encoding="utf-8")
            return settings.model_copy(update={"http": HttpSettings(listen=listen)})
    return settings


def http_settings(settings: Settings) -> HttpSettings:
    if settings.http is None:
        raise ConfigError("The HTTP front is off. Add a line [http] to the settings, and restart Sluice.")
    return settings.http


async def issue_link(store: Store, settings: Settings, *, by: str) -> str:
    """A link that signs in once. The ledger names `by` for whatever is then changed."""
    http = http_settings(settings)
    token = await store.logins.issue(by, http.link_minutes * 60)
    return f"{http.root_url}/admin/login?token={token}"


async def issue_web_link(store: Store, settings: Settings, user: str) -> str:
    http = http_settings(settings)
    token = await store.web_logins.issue(user, http.link_minutes * 60)
    return f"{http.root_url}/chat/login?token={token}"
