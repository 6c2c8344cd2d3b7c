"""Each chat's cloud switch, and the stop for the whole company."""

from typing import get_args

from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest
from pipeline.store.budget import Spent
from pipeline.store.policy import BUILT_IN_CHATS, Switch

_PAGE_SIZE = 25
_SWITCHES: tuple[Switch, ...] = get_args(Switch)


async def show(request: PageRequest) -> Response:
    words = request.search_words()
    titled = [
        (request.title(each.chat, each.title), each) for each in await request.sluice.store.policy.chats()
    ]
    found = [(title, each) for title, each in titled if words.casefold() in f"{title} {each.chat}".casefold()]
    found.sort(key=lambda row: (row[1].chat not in BUILT_IN_CHATS, row[0].casefold()))
    pages = max(-(-len(found) // _PAGE_SIZE), 1)
    page = min(max(request.number("page"), 1), pages)
    shown = found[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
    rows = [(title, each, await _spent_this_month(request, each.chat)) for title, each in shown]
    return await request.render(
        "chats",
        rows=rows,
        switches=_SWITCHES,
        page=page,
        pages=pages,
        words=words,
        search=request.value("search"),
    )


async def search(request: PageRequest) -> Response:
    return request.redirect("/chats", search=request.save_search())


async def set_switch(request: PageRequest) -> Response:
    policy, chat, switch = request.sluice.store.policy, request.value("chat"), request.choice("to", _SWITCHES)
    if all(known.chat != chat for known in await policy.chats()):
        raise PageError(404, "not_found")
    await policy.set_switch(chat, switch, by=request.session.admin)
    request.flash("switched", chat=await request.title_of(chat), to=request.text(f"switch_{switch}"))
    return request.redirect("/chats", page=request.value("page"), search=request.value("search"))


async def set_company_stop(request: PageRequest) -> Response:
    stop = request.choice("to", ("stop", "resume")) == "stop"
    await request.sluice.store.policy.set_company_stop(stop, by=request.session.admin)
    if not stop:
        request.flash("change_company_resume")
    return request.redirect("/chats")


async def _spent_this_month(request: PageRequest, chat: str) -> Spent:
    usage = await request.sluice.store.budget.usage(chat, "")
    return next(each for each in usage if (each.account.owner, each.account.span) == ("chat", "monthly"))
