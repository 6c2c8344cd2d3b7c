"""The admin page in headless Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from pipeline.guard.verdict import Level

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync"]  # fmt: skip
MARKUP = '<img src=x onerror="alert(1)"><script>alert(1)</script>{{ 7*7 }}'

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture
async def open_page(front):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)

        async def sign_in(**options):
            page = await browser.new_page(locale="en-US", **options)
            await page.goto(await front.link())
            await page.get_by_role("button", name="Sign in").click()
            await expect(page.get_by_role("heading", name="Overview")).to_be_visible()
            return page

        yield sign_in
        await browser.close()


async def test_an_admins_round_without_javascript(front, open_page, tmp_path):
    answer = await front.say("What should jonas read?")
    await front.sluice.reports.file(answer.trace.id, "42", Level.B)
    page = await open_page(java_script_enabled=False)

    async def press(name, role="button", within=page):
        await within.get_by_role(role, name=name, exact=True).click()

    await expect(page.locator(".chart rect.B")).to_be_visible()
    await press("Stop all cloud use")
    await press("Lift the stop")
    await expect(page.get_by_role("status")).to_contain_text("Lifted")
    api = page.get_by_role("listitem").filter(has_text="HTTP API")
    await press("C only", within=api)
    await expect(api.get_by_role("button", pressed=True)).to_have_text("C only")

    await press("Glossary", "link")
    (tmp_path / "new.csv").write_text("term,kind\nZenith Mills,customer\n")
    await page.locator("[type=file]").set_input_files(tmp_path / "new.csv")
    await press("Upload")
    await press("Replace the whole glossary")
    await expect(page.locator("#terms")).to_contain_text("Zenith Mills")

    await press("Reports", "link")
    await press("Add “jonas” as Employee")
    await expect(page.get_by_role("status")).to_contain_text("glossary entry")
    assert [row.term for row in front.sluice.guard.scanner.glossary.terms.rows] == ["Zenith Mills", "jonas"]

    await press("Ledger", "link")
    await page.get_by_role("searchbox").fill("should")
    await press("Search")
    await expect(page.locator("mark")).to_have_text("should")
    await press("See all that was sent", "link")
    await expect(page.get_by_role("heading", name="Instructions")).to_be_visible()
    await press("Sign out")
    await expect(page.get_by_text("You are not signed in.")).to_be_visible()


async def test_users_text_stays_text_and_fits_a_phone(front, open_page):
    hostile = MARKUP + "w" * 100
    await front.sluice.store.policy.name_chat("42", hostile)
    answer = await front.say(hostile)
    await front.sluice.reports.file(answer.trace.id, "42", Level.A)
    front.sluice.guard.scanner.glossary.add(f"Z{hostile}", "project")
    page = await open_page(viewport={"width": 360, "height": 740}, color_scheme="dark")
    complaints, fetched = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: fetched.append(request.url))

    for path in ("", "/chats", "/ledger", "/ledger/entry?id=1", "/glossary", "/reports"):
        await page.goto(f"{front.url}/admin{path}")
        assert (MARKUP in await page.inner_text("main")) == bool(path)
        assert await page.locator("script, main img").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == 360
        assert await page.locator("nav").evaluate("nav => nav.scrollWidth == nav.clientWidth")
    assert complaints == []
    assert all(url.startswith(f"{front.url}/admin") for url in fetched)
