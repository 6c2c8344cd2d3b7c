"""Who gets in, what a session opens, and when it ends."""

import re

import httpx
import pytest

from bot.http.login import issue_link
from pipeline.store.backup import back_up, restore_from
from pipeline.store.store import open_store
from tests.fakes.model import Reply
from tests.telegram.harness import ADMIN, ANNA, BEN, GROUP, STRANGER
from tests.web.harness import COMPLAINT, Person, events_of


def token_of(link):
    return dict(httpx.URL(link).params)


async def is_signed_in(person):
    return (await person.web.get("/chat/api/account")).status_code == 200


async def test_the_link_from_telegram_works_once_and_only_by_its_button(site):
    link = re.search(r"http\S+", await site.bot.says(ANNA, "/web"))[0]
    preview = await site.visitor().get(link)
    assert (preview.status_code, "set-cookie" in preview.headers) == (200, False)
    elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert (
        await site.visitor().post("/chat/login", data=token_of(link), headers=elsewhere)
    ).status_code == 403
    anna = await Person.sign_in(site.visitor(), link)
    assert (await anna.web.get("/chat/api/account")).json()["name"] == "Pat1002"
    assert (await site.visitor().post("/chat/login", data=token_of(link))).status_code == 401


async def test_a_group_never_sees_the_link_and_a_stranger_gets_none(site):
    await site.bot.enable_group()
    assert "http" not in await site.bot.says(ANNA, "/web", chat=GROUP)
    await site.bot.shown(ANNA, "/chat/login")
    assert "http" not in await site.bot.says(STRANGER, "/web")
    refused = await site.visitor().post("/chat/login", data=token_of(await site.link(STRANGER)))
    assert (refused.status_code, "set-cookie" in refused.headers) == (401, False)


async def test_the_cookie_and_the_page_are_locked_down(open_site):
    site = await open_site()
    signed_in = await site.visitor().post("/chat/login", data=token_of(await site.link(ANNA)))
    assert {"HttpOnly", "SameSite=strict", "Path=/chat"} <= set(signed_in.headers["set-cookie"].split("; "))
    page = await (await site.person(ANNA)).web.get("/chat")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "trusted-types 'none'" in policy and "unsafe" not in policy
    assert page.headers["cache-control"] == "no-store"
    assert not re.search(r'(src|href)="(?!/chat/|#)', page.text)


async def test_every_endpoint_needs_the_session_and_every_change_the_csrf_token(site, anna):
    thread = anna.path().removeprefix("/chat/api")
    actions = ("check", "files", "messages", "press", "hide", "stop", "setting")
    changes = [
        ("POST", path) for path in ("/logout", "/fill", "/what-left", *(f"{thread}/{a}" for a in actions))
    ]
    changes.append(("DELETE", thread))
    bens_token = {"X-CSRF-Token": (await site.person(BEN)).web.headers["X-CSRF-Token"]}
    for method, path in [*changes, ("GET", "/account"), ("GET", "/events"), ("GET", thread)]:
        assert (await site.visitor().request(method, f"/chat/api{path}")).status_code == 401
    for method, path in changes:
        assert (await anna.web.request(method, f"/chat/api{path}", headers=bens_token)).status_code == 403


async def test_a_page_of_an_earlier_session_reads_nothing_with_the_next_ones_cookie(site, anna):
    annas_page = {"X-CSRF-Token": anna.web.headers["X-CSRF-Token"]}
    ben = await Person.sign_in(anna.web, await site.link(BEN))
    assert await is_signed_in(ben)
    assert (await ben.web.get(ben.path(), headers=annas_page)).status_code == 401


async def test_the_chat_and_the_admin_page_do_not_open_each_other(site):
    admins_link = await issue_link(site.store, site.sluice.settings, by=str(ADMIN))
    assert (await site.visitor().post("/chat/login", data=token_of(admins_link))).status_code == 401
    assert (
        await site.visitor().post("/admin/login", data=token_of(await site.link(ADMIN)))
    ).status_code == 401
    cookie = (await site.person(ADMIN)).web.cookies["sluice_chat"]
    both = {"Cookie": f"sluice_chat={cookie}; sluice_admin={cookie}"}
    assert (await site.visitor().get("/admin", headers=both)).status_code == 401


async def test_nobody_reaches_anothers_conversation(site, anna, cloud):
    file = await anna.upload("notes.txt", b"hers")
    preview = await anna.ask(COMPLAINT)
    admin = await site.person(ADMIN)
    admin.thread = anna.thread
    shown = await admin.read()
    assert (shown["messages"], shown["threads"]) == ([], [])
    attempts = [
        await admin.about("what-left", preview),
        await admin.about("fill", preview),
        await admin.post("press", message=preview["id"], data=preview["buttons"][0][0]["data"]),
        await admin.post("hide", message=preview["id"], words="Taichung"),
        await admin.post("messages", text="mine now", edits=preview["id"]),
        await admin.post("messages", text="read it", files=[file]),
    ]
    assert {each.status_code for each in attempts} == {404}
    await admin.web.delete(admin.path())
    assert (await anna.settled())[-1] == preview and not cloud.requests


async def test_a_session_survives_a_restart_and_ends_at_sign_out(site, anna):
    phone, cookie = await site.person(ANNA), anna.web.cookies["sluice_chat"]
    await site.restart()
    assert (await anna.ask("What is TCP?"))["text"] == "cloud answer"
    await anna.web.post("/chat/api/logout")
    replayed = await site.visitor().get("/chat", headers={"Cookie": f"sluice_chat={cookie}"})
    assert (replayed.status_code, await is_signed_in(phone)) == (401, True)
    await site.bot.ask(ANNA, "/web off")
    assert not await is_signed_in(phone)


async def test_deny_ends_the_page_the_answer_and_unused_links_for_good(site, anna, cloud):
    cloud.reply = Reply("So far ", hang=True)
    unused = await site.link(ANNA)
    await anna.post("messages", text="What is TCP?")
    async with anna.web.stream("GET", "/chat/api/events") as response:
        await site.bot.ask(ADMIN, f"/deny {ANNA}")
        *_, last = [event async for event in events_of(response)]
    assert last == {"type": "signed_out"}
    await site.bot.settle()
    await site.bot.ask(ADMIN, f"/allow {ANNA}")
    assert not await is_signed_in(anna)
    assert (await site.visitor().post("/chat/login", data=token_of(unused))).status_code == 401


async def test_a_session_ends_with_time_or_with_its_users_place_in_the_settings(site, anna):
    expired = await site.store.web_sessions.open(str(ANNA), -1)
    assert (
        await site.visitor().get("/chat", headers={"Cookie": f"sluice_chat={expired}"})
    ).status_code == 401
    removed = await site.store.web_sessions.open(str(STRANGER), 600)
    await site.restart()
    assert await site.store.web_sessions.find(removed) is None and await is_signed_in(anna)


async def test_a_restore_brings_back_no_session(make_settings, tmp_path):
    async with open_store(settings := make_settings()) as store:
        cookie = await store.web_sessions.open(str(ANNA), 600)
    await back_up(settings, tmp_path / "copy.db")
    await restore_from(settings, tmp_path / "copy.db", by="test")
    async with open_store(settings) as store:
        assert await store.web_sessions.find(cookie) is None


@pytest.mark.parametrize("name", ["..%2Fauth.py", "%2e%2e", "missing.js"])
async def test_only_the_assets_are_served(site, name):
    assert (await site.visitor().get(f"/chat/assets/{name}")).status_code == 404
