import asyncio

import pytest

from bot.http.admin.routes import admin_routes
from bot.http.login import issue_link
from config.section import ConfigError
from pipeline.store.ledger import Filter
from pipeline.store.store import open_store
from tests.http.running import ADMIN, words

OPEN = ("/admin/login", "/admin/style.css", "/admin/icon.svg")


def guarded(front, method):
    return [
        each.path for each in admin_routes(front.sluice) if method in each.methods and each.path not in OPEN
    ]


async def test_a_link_from_another_connection_survives_a_prefetch_and_works_once(front):
    async with open_store(front.sluice.settings) as store:
        link = await issue_link(store, front.sluice.settings, by=ADMIN)
    token = link.partition("token=")[2]
    for _ in range(2):
        assert "Sign in" in words(await front.visitor().get(link))
    tries = await asyncio.gather(
        *(front.visitor().post("/admin/login", data={"token": token}) for _ in range(4))
    )
    assert sorted(response.status_code for response in tries) == [200, 401, 401, 401]
    assert "used or has expired" in words(await front.visitor().get(link))
    (entry,) = await front.sluice.store.ledger.search(Filter())
    assert (entry.user, entry.detail) == (ADMIN, {"change": "sign_in"})


async def test_a_token_is_not_stored(front):
    token = await front.token()
    assert not any(
        token.encode() in file.read_bytes() for file in front.sluice.settings.state_dir.glob("*.db*")
    )


async def test_an_old_link_is_refused(front):
    token = await front.sluice.store.logins.issue(ADMIN, seconds=-1)
    assert (await front.visitor().post("/admin/login", data={"token": token})).status_code == 401


async def test_an_old_session_is_refused(serve):
    front = await serve(http={"session_hours": 1e-12})
    response = await front.visitor().post("/admin/login", data={"token": await front.token()})
    assert "not signed in" in words(response)


async def test_no_link_is_issued_while_the_front_is_off(start):
    sluice = await start()
    with pytest.raises(ConfigError, match=r"\[http\]"):
        await issue_link(sluice.store, sluice.settings, by=ADMIN)


async def test_the_cookie_and_the_headers_are_strict(serve):
    front = await serve(http={"public_url": "https://sluice.example.com"})
    assert (await front.link()).startswith("https://sluice.example.com/admin/login?token=")
    form = {"token": await front.token()}
    response = await front.visitor().post("/admin/login", data=form, follow_redirects=False)
    assert {"HttpOnly", "SameSite=strict", "Secure"} <= set(response.headers["set-cookie"].split("; "))
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert (response.headers["cache-control"], response.headers["referrer-policy"]) == (
        "no-store",
        "no-referrer",
    )


async def test_every_page_needs_a_session_and_the_api_key_is_none(front):
    for method in ("GET", "POST"):
        assert {(await front.api.request(method, path)).status_code for path in guarded(front, method)} == {
            401
        }


async def test_every_form_needs_its_own_sessions_token(front, admin):
    other = await front.signed_in()
    for token in ("", "密", other.csrf):
        form = {"csrf": token, "to": "stop"}
        assert {(await admin.web.post(path, data=form)).status_code for path in guarded(front, "POST")} == {
            403
        }
    assert not (await front.sluice.store.policy.of("http")).company_stop


async def test_signing_out_ends_the_session_on_the_server(front, admin):
    cookie = admin.web.cookies["sluice_admin"]
    await admin.post("/logout")
    assert (await front.visitor(Cookie=f"sluice_admin={cookie}").get("/admin")).status_code == 401
