"""Each chat's cloud switch, and the stop for the whole company."""

from starlette.responses import Response

from bot.http.admin.page import PageError, PageRequest, Paging
from pipeline.guard.glossary_rows import name_key
from pipeline.store.policy import BUILT_IN_CHATS, SWITCHES, ChatPolicy

_PAGE_SIZE = 25


async def show(request: PageRequest) -> Response:
    words, names = request.saved("search"), await request.names()
    titled = [(names.get(each.chat, each.chat), each) for each in await _chats(request)]
    found = [(title, each) for title, each in titled if name_key(words) in name_key(f"{title} {each.chat}")]
    found.sort(key=lambda row: (row[1].chat not in BUILT_IN_CHATS, row[0].casefold(), row[1].chat))
    paging = Paging(found, request.number("page"), _PAGE_SIZE)
    budget = request.sluice.store.budget
    return await request.render(
        "chats",
        rows=[(title, each, (await budget.of_chat(each.chat))[-1]) for title, each in paging.rows],
        switches=SWITCHES,
        paging=paging,
        words=words,
        search=request.value("search"),
    )


async def search(request: PageRequest) -> Response:
    return request.redirect("/chats", search=request.save("words"))


async def set_switch(request: PageRequest) -> Response:
    chat, switch = request.value("chat"), request.choice("to", SWITCHES)
    if all(known.chat != chat for known in await _chats(request)):
        raise PageError(404, "not_found")
    await request.sluice.store.policy.set_switch(chat, switch, by=request.session.admin)
    request.flash(
        "switched", chat=(await request.names()).get(chat, chat), to=request.text(f"switch_{switch}")
    )
    return request.redirect("/chats", anchor=f"chat-{chat}", **request.fields("page", "search"))


async def show_company_stop(request: PageRequest) -> Response:
    """The stop, and lifting it, each take a second press, on a page of their own."""
    return await request.render("stop")


async def set_company_stop(request: PageRequest) -> Response:
    stop = request.choice("to", ("stop", "resume")) == "stop"
    await request.sluice.store.policy.set_company_stop(stop, by=request.session.admin)
    if not stop:
        request.flash("change_company_resume")
    return request.redirect("/chats")


async def _chats(request: PageRequest) -> list[ChatPolicy]:
    """With the staff who have access and have not written yet."""
    store, telegram = request.sluice.store, request.sluice.settings.telegram
    allowed = [who for who, standing in (await store.access.standings()).items() if standing == "allowed"]
    return await store.policy.chats(also=[*map(str, (*telegram.admins, *telegram.users)), *allowed])
