"""What every page is given: the signed-in admin's request, and the means to render a reply."""

import asyncio
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from typing import TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from bot.http.admin.sessions import Notice, Session
from bot.http.incoming import language_for
from config.texts import Language, say
from pipeline.sluice import Sluice
from pipeline.store.policy import BUILT_IN_CHATS

Word = TypeVar("Word", bound=str)


class PageError(Exception):
    """Ends a request with a page that says the text `admin.<name>`."""

    def __init__(self, status: int, name: str) -> None:
        super().__init__(name)
        self.status = status
        self.name = name


def url(path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"/admin{path}?{given}" if given else f"/admin{path}"


@dataclass(frozen=True, repr=False)
class PageRequest:
    sluice: Sluice
    http: Request
    session: Session
    form: FormData

    @property
    def language(self) -> Language:
        return language_for(self.http)

    def text(self, name: str, /, **values: object) -> str:
        return admin_text(self.language, name, **values)

    def value(self, name: str) -> str:
        """A field of the form, or on a GET of the URL."""
        given = (self.form if self.http.method == "POST" else self.http.query_params).get(name, "")
        return given.strip() if isinstance(given, str) else ""

    def choice(self, name: str, choices: tuple[Word, ...]) -> Word:
        for choice in choices:
            if choice == self.value(name):
                return choice
        raise PageError(400, "bad_request")

    def number(self, name: str, default: int = 0) -> int:
        given = self.value(name) or str(default)
        if not (given.isascii() and given.isdigit() and len(given) < 16):
            raise PageError(400, "bad_request")
        return int(given)

    def save_search(self) -> str:
        """Keeps the form's `words` in the session. Returns the name for `search` in a URL."""
        if not (words := self.value("words")):
            return ""
        name = secrets.token_hex(6)
        self.session.searches[name] = words
        return name

    def search_words(self) -> str:
        if (name := self.value("search")) and name not in self.session.searches:
            raise PageError(404, "search_expired")
        return self.session.searches.get(name, "")

    def flash(self, name: str, /, *, good: bool = True, **values: object) -> None:
        """Shows a notice once, on the next page."""
        self.session.notice = Notice(self.text(name, **values), good)

    def redirect(self, path: str, **query: object) -> Response:
        return RedirectResponse(url(path, **query), 303)

    async def title_of(self, chat: str) -> str:
        """A user's private chat has the user's id, so this names people too."""
        return self.title(chat, (await self.sluice.store.policy.of(chat)).title)

    def title(self, chat: str, stored: str | None) -> str:
        return self.text(f"chat_{chat}") if chat in BUILT_IN_CHATS else stored or chat

    async def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        stopped = (await self.sluice.store.policy.of(BUILT_IN_CHATS[0])).company_stop
        notice, self.session.notice = self.session.notice, None
        shared = {"session": self.session, "notice": notice, "stopped": stopped, "url": url}
        return await render_template(self.http, template, status, **shared, **values)


def admin_text(language: Language, name: str, /, **values: object) -> str:
    return say(language, f"admin.{name}", **values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.http.admin"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "usd": lambda usd: "<$0.01" if 0 < round(usd, 9) < 0.01 else f"${usd:,.2f}",
        "moment": lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} UTC",
    }
    return templates


async def render_template(
    request: Request, template: str, status: int = 200, /, **values: object
) -> Response:
    language = language_for(request)

    def fill() -> bytes:
        page = _templates().get_template(f"{template}.html")
        return page.render(values, language=language, t=partial(admin_text, language)).encode(
            errors="replace"
        )

    return HTMLResponse(await asyncio.to_thread(fill), status)
