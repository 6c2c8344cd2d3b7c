"""What every page is given: the signed-in admin's request, and the means to render a reply."""

import asyncio
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache, partial
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from jinja2 import Environment, pass_context
from jinja2.runtime import Context
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from bot.http.admin.sessions import Notice, Session
from bot.http.incoming import language_for
from bot.http.templates import template_environment
from config.texts import Language, has_text, say
from pipeline.guard.glossary import Glossary
from pipeline.guard.glossary_rows import GlossaryError, describe
from pipeline.sluice import Sluice
from pipeline.store.policy import BUILT_IN_CHATS
from pipeline.store.verify import last_verification

Word = TypeVar("Word", bound=str)
Item = TypeVar("Item")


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

    @property
    def zone(self) -> tzinfo:
        return self.sluice.settings.tools.zone

    def text(self, name: str, /, **values: object) -> str:
        return admin_text(self.language, name, **values)

    def value(self, name: str) -> str:
        """A field of the form, or on a GET of the URL."""
        return (self.values(name) or [""])[-1].strip()

    def values(self, name: str) -> list[str]:
        given = (self.form if self.http.method == "POST" else self.http.query_params).getlist(name)
        return [each for each in given if isinstance(each, str)]

    def fields(self, *names: str) -> dict[str, str]:
        return {name: self.value(name) for name in names}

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

    def save(self, field: str) -> str:
        """Keeps a field's words in the session. Returns the name by which a URL refers to them."""
        if not (words := self.value(field)):
            return ""
        name = secrets.token_hex(6)
        self.session.searches[name] = words
        return name

    def saved(self, parameter: str) -> str:
        if (name := self.value(parameter)) and name not in self.session.searches:
            raise PageError(404, "search_expired")
        return self.session.searches.get(name, "")

    def flash(self, name: str, /, *, good: bool = True, **values: object) -> None:
        """Shows a notice once, on the next page."""
        self.session.notice = Notice(self.text(name, **values), good)

    def flash_problems(self, error: GlossaryError) -> None:
        lines = describe(error.problems, self.language)
        self.session.notice = Notice(self.text("glossary_unchanged"), False, lines)

    def redirect(self, path: str, *, anchor: str = "", **query: object) -> Response:
        return RedirectResponse(url(path, **query) + (f"#{quote(anchor, safe=':')}" if anchor else ""), 303)

    async def glossary(self) -> Glossary:
        """As its file is now, which a command or a spreadsheet may have changed since the last message."""
        glossary = self.sluice.guard.scanner.glossary
        await asyncio.to_thread(glossary.refresh)
        return glossary

    async def names(self) -> dict[str, str]:
        """Of people and chats, by id. A user's private chat has the user's id."""
        people = {each.user: each.name for each in await self.sluice.colleagues.everyone() if each.name}
        built_in = {chat: self.text(f"chat_{chat}") for chat in BUILT_IN_CHATS}
        return await self.sluice.store.policy.titles() | people | built_in

    async def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        store = self.sluice.store
        notice, self.session.notice = self.session.notice, None
        shared = {
            "session": self.session,
            "notice": notice,
            "stopped": (await store.policy.of(BUILT_IN_CHATS[0])).company_stop,
            "chain": await last_verification(store.database),
            "zone": self.zone,
            "kind_name": lambda kind: say(self.language, f"reply.kind_{kind}"),
        }
        return await render_template(self.http, template, status, **shared, **values)


class Paging(Generic[Item]):
    """One page of a list. A page past the end, as after a removal, is the last."""

    def __init__(self, items: Sequence[Item], page: int, size: int) -> None:
        self.total = len(items)
        self.pages = max(math.ceil(self.total / size), 1)
        self.page = min(max(page, 1), self.pages)
        self.rows = items[(self.page - 1) * size : self.page * size]


def admin_text(language: Language, name: str, /, **values: object) -> str:
    return say(language, f"admin.{name}", **values)


@pass_context
def _moment(context: Context, at: float) -> str:
    """With its offset, since CST is Taipei's time and Chicago's."""
    moment = datetime.fromtimestamp(at, context["zone"])
    offset = f"{moment:%z}"
    return f"{moment:%Y-%m-%d %H:%M:%S} " + (f"{offset[:3]}:{offset[3:]}" if moment.utcoffset() else "UTC")


@cache
def _templates() -> Environment:
    templates = template_environment("bot.http.admin")
    templates.filters |= {
        "number": "{:,}".format,
        "usd": lambda usd: "<$0.01" if 0 < round(usd, 9) < 0.01 else f"${usd:,.2f}",
        "moment": _moment,
        "apply": lambda value, function: function(value),
    }
    templates.globals |= {"url": url, "has_text": has_text}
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
