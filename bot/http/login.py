"""Sign-in links to the admin page. Light to import: the CLI and the Telegram front use it."""

from config.http import HttpSettings
from config.section import ConfigError
from config.settings import Settings
from pipeline.store.store import Store


def http_settings(settings: Settings) -> HttpSettings:
    if settings.http is None:
        raise ConfigError("The HTTP front is off. Add a line [http] to the settings, and restart Sluice.")
    return settings.http


async def issue_link(store: Store, settings: Settings, *, by: str) -> str:
    """A link that signs in once. The ledger names `by` for whatever is then changed."""
    http = http_settings(settings)
    token = await store.logins.issue(by, http.link_minutes * 60)
    return f"{http.root_url}/admin/login?token={token}"
