"""The admin page in headless Chromium."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.async_api import Page, async_playwright, expect

from config.texts import Language, say
from pipeline.guard.verdict import Level

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync"]  # fmt: skip
MARKUP = '<img src=x onerror="alert(1)"><script>alert(1)</script>{{ 7*7 }}'

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)


DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
EXPORTS = Path(__file__).parents[1] / "guard"


@dataclass
class Screen:
    """A page in one language. Controls are named by their keys in the locale file."""

    page: Page
    language: Language

    def text(self, key, **values):
        return say(self.language, f"admin.{key}", **values)

    async def press(self, key, role="button", within=None, **values):
        name = self.text(key, **values)
        await (within or self.page).get_by_role(role, name=name, exact=True).first.click()
        await self.page.wait_for_load_state()
        assert await self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    async def says(self, key, role="status", **values):
        await expect(self.page.get_by_role(role)).to_contain_text(self.text(key, **values))


@pytest.fixture
async def open_screen():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)

        async def sign_in(front, language="en", **options):
            screen = Screen(await browser.new_page(locale=language, **options), language)
            await screen.page.goto(await front.link())
            await screen.press("sign_in")
            await expect(screen.page.get_by_role("heading", name=screen.text("overview"))).to_be_visible()
            return screen

        yield sign_in
        await browser.close()


@pytest.mark.parametrize(
    ("language", "size"),
    [("en", DESKTOP), ("en", PHONE), ("zh-CN", DESKTOP), ("zh-TW", PHONE)],
    ids=["english-desktop", "english-phone", "chinese-desktop", "chinese-phone"],
)
async def test_an_admins_jobs_without_javascript(serve, open_screen, language, size):
    front = await serve(telegram={"users": list(range(2000, 2020))})
    export, title, short, sought = (
        ("crm-en.csv", "Company name", "quillmere-foods", "Quillmere Foods")
        if language == "en"
        else ("crm-zh-big5.csv", "客戶名稱", "嵘曜精密", "嶸曜精密")
    )
    await front.sluice.store.policy.name_chat("42", "Dara")
    await front.say(f"Where is {short}?")
    reported = await front.say("What should jonas read?", "43", "43")
    await front.sluice.reports.file(reported.trace.id, "43", Level.B)
    screen = await open_screen(front, language, viewport=size, java_script_enabled=False)
    page, press, glossary = screen.page, screen.press, front.sluice.guard.scanner.glossary

    # The overview, the company stop, and a switch.
    await expect(page.locator("#sent .figure")).to_have_text("2")
    await expect(page.locator("#cost-by-person")).to_contain_text("Dara")
    await press("stop", "link")
    assert not (await front.sluice.store.policy.of("42")).company_stop
    await press("stop")
    await press("resume", "link")
    await press("resume")
    await screen.says("change_company_resume")
    await press("switch_ask", within=(newcomer := page.locator("#chat-2019")))
    await expect(newcomer.get_by_role("button", pressed=True)).to_have_text(screen.text("switch_ask"))
    await expect(newcomer).to_be_in_viewport()

    # Importing a CRM's export.
    await press("glossary", "link")
    await page.locator("#import [type=file]").set_input_files(EXPORTS / export)
    await press("import")
    await page.get_by_role("checkbox", name=title).check()
    await press("show_names")
    await expect(page.locator("#names")).to_contain_text(screen.text("names_read", count=2))
    await press("merge")
    await screen.says("edit_counts", terms=5, before=3)
    assert (await front.say(f"{short}?", "44", "44")).trace.level == "A"

    # Adding, finding, changing and removing a term, and undoing that.
    await page.locator("#add [name=term]").fill("硯海紙業")
    await press("add")
    await page.get_by_role("searchbox").fill("砚海")
    await press("search")
    await press("edit", "link")
    await page.locator("[name=aliases]").fill("Yanhai")
    await press("save")
    await press("edit", "link")
    await press("remove")
    await expect(page.locator("#losses")).to_contain_text("Yanhai")
    await press("confirm_edit")
    await screen.says("edit_weakened", weakened=2)
    await press("undo", within=page.get_by_role("status"))
    await screen.says("edit_counts", terms=6, before=5)
    assert glossary.terms.rows[-1] == ("硯海紙業", "customer", ("Yanhai",))

    await press("reports", "link")
    await press("add_as", term="jonas", kind=screen.text("term_employee"))
    await screen.says("change_report_glossary")

    # The audit finds the customer that left before it was listed, and so does a search.
    await press("audit", "link")
    await press("audit_start")
    await screen.says("audit_hits", hits=1)
    await expect(page.locator("mark")).to_have_text(short)
    await press("ledger", "link")
    await page.get_by_role("searchbox").fill(sought)
    await page.get_by_label(screen.text("filter_person")).fill("dara")
    await page.get_by_label(screen.text("filter_since")).fill("2020-01-01")
    await press("search")
    await expect(page.locator("mark")).to_have_text(short)
    async with page.expect_download() as download:
        await press("download")
    lines = Path(await (await download.value).path()).read_text(encoding="utf-8-sig").splitlines()
    assert [(row["kind"], row["user_name"]) for row in csv.DictReader(lines)] == [
        ("cloud_call", "Dara"),
        ("statement", ""),
    ]
    await press("whole_payload", "link")
    await expect(page.get_by_role("heading", name=screen.text("role_system"))).to_be_visible()
    await press("sign_out")
    await expect(page.get_by_text(screen.text("signed_out"))).to_be_visible()


async def test_users_text_stays_text_and_fits_a_phone(front, admin, open_screen):
    hostile = MARKUP + "w" * 100
    await front.sluice.store.policy.name_chat("42", hostile)
    answer = await front.say(hostile)
    await front.sluice.reports.file(answer.trace.id, "42", Level.A)
    await admin.post("/glossary/add", term=hostile, kind="project")
    screen = await open_screen(front, viewport=PHONE, color_scheme="dark")
    page, complaints, fetched = screen.page, [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: fetched.append(request.url))

    async def check():
        await expect(page.locator("main")).to_contain_text(MARKUP[:50])
        assert await page.locator("script, main img").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    for path in (
        "",
        "/chats",
        "/ledger",
        "/ledger/entry?id=2",
        "/ledger/entry?id=3",
        "/reports",
        "/glossary",
    ):
        await page.goto(f"{front.url}/admin{path}")
        await check()
    table = {"name": "names.csv", "mimeType": "text/csv", "buffer": f"{hostile}\n{hostile}\n".encode()}
    await page.locator("#import [type=file]").set_input_files(table)
    await screen.press("import")
    await check()
    await screen.press("audit", "link")
    await screen.press("audit_start")
    await check()
    assert complaints == []
    assert all(url.startswith(f"{front.url}/admin") for url in fetched)
