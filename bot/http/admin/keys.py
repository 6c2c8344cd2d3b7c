"""API keys: making one, its limits and its switch, and revoking it."""

from collections.abc import Callable
from typing import TypeVar

from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest
from bot.http.admin.sessions import Notice
from config.texts import say
from pipeline.store.api_keys import KeyLimits, KeyProblem
from pipeline.store.policy import KEY_CHAT_PREFIX, SWITCHES

Number = TypeVar("Number", int, float)


async def show(request: PageRequest, new_key: str = "") -> Response:
    store = request.sluice.store
    rows = [
        (key, (await store.policy.of(key.chat)).switch, await store.budget.of_chat(key.chat))
        for key in await store.api_keys.all()
    ]
    return await request.render("keys", rows=rows, switches=SWITCHES, new_key=new_key)


async def change(request: PageRequest) -> Response:
    store, name, admin = request.sluice.store, request.value("name"), request.session.admin
    try:
        match request.choice("action", ("add", "limits", "switch", "revoke")):
            case "add":
                # Shown in this reply and not after a redirect, so that no session holds the key.
                return await show(request, await store.api_keys.add(name, _limits(request), by=admin))
            case "limits":
                await store.api_keys.set_limits(name, _limits(request), by=admin)
                request.flash("key_limits_saved", name=name)
            case "revoke":
                await store.api_keys.revoke(name, by=admin)
                request.flash("key_revoked", name=name)
            case "switch":
                if await store.api_keys.of_chat(chat := KEY_CHAT_PREFIX + name) is None:
                    raise PageError(404, "not_found")
                await store.policy.set_switch(chat, switch := request.choice("to", SWITCHES), by=admin)
                request.flash("switched", chat=chat, to=request.text(f"switch_{switch}"))
    except KeyProblem as problem:
        request.session.notice = Notice(say(request.language, f"keys.{problem.reason}"), False)
    return request.redirect("/keys", anchor=f"key-{name}")


def _limits(request: PageRequest) -> KeyLimits:
    def number(field: str, read: Callable[[str], Number]) -> Number | None:
        try:
            return read(given) if (given := request.value(field)) else None
        except ValueError:
            raise KeyProblem("bad_limit") from None

    return KeyLimits(number("per_minute", int), number("daily_usd", float), number("monthly_usd", float))
