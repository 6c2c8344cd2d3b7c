import io
import re

import openpyxl
import pytest

from pipeline.guard.verdict import Level
from pipeline.store.ledger import Filter
from tests.http.running import ADMIN, words

PAGES = ("", "/chats", "/ledger", "/glossary", "/reports")


async def newest_change(front):
    (entry,) = await front.sluice.store.ledger.search(Filter(kind="policy"), limit=1)
    return entry.user, entry.detail


async def test_the_overview_counts_messages_spend_and_health(serve, local):
    front = await serve(workers={"vendor": {"input_price": 1000}}, budget={"company_monthly": 900})
    for question in ("Explain TCP", "Explain UDP", "What should jonas read?", "Acme Pumps is late"):
        await front.query(question)
    local.stop()
    await front.sluice.pools["office"].check()
    page = await (await front.signed_in()).read(days=7)
    assert "Messages answered 4 in the last 7 days Answered locally 25% 1 local · 3 cloud" in page
    assert "Spent this month $0.03 of a $900.00 budget" in page
    assert "A 1 local · 0 cloud B 0 local · 1 cloud C 0 local · 2 cloud" in page
    assert "Hosts up: 0 of 1 · 0 running · 0 waiting Down" in page


@pytest.mark.parametrize(
    ("accepted", "word"),
    [("zh-TW,zh;q=0.9", "總覽"), ("fr, zh-CN;q=0.8, en;q=0.5", "概览"), ("fr", "Overview")],
)
async def test_every_page_speaks_the_browsers_language(front, admin, accepted, word):
    answer = await front.say("What should jonas read?")
    await front.sluice.reports.file(answer.trace.id, "42", Level.A)
    admin.web.headers["Accept-Language"] = accepted
    for path in PAGES:
        assert word in await admin.read(path)


async def test_a_switch_takes_effect_and_is_recorded(front, admin):
    for switch, workers in (("off", "office office"), ("c_only", "vendor office"), ("on", "vendor vendor")):
        await admin.post("/chats/switch", chat="http", to=switch)
        answers = [await front.query(question) for question in ("Explain TCP", "What should jonas read?")]
        assert " ".join(answer.json()["meta"]["worker"] for answer in answers) == workers
        assert await newest_change(front) == (ADMIN, {"change": "cloud", "to": switch})


async def test_the_company_stop_closes_every_chat_until_it_is_lifted(front, admin, cloud):
    assert "stopped for the whole company" in words(await admin.post("/stop", to="stop"))
    await front.say("Explain TCP")
    assert cloud.requests == []
    assert await newest_change(front) == (ADMIN, {"change": "company_stop", "to": True})
    await admin.post("/stop", to="resume")
    assert (await front.query("Explain TCP")).json()["meta"]["zone"] == "cloud"


async def test_bad_forms_and_addresses_change_nothing(front, admin):
    assert (await admin.post("/chats/switch", chat="*", to="on")).status_code == 404
    assert (await admin.post("/chats/switch", chat="http", to="maybe")).status_code == 400
    assert (await admin.post("/stop")).status_code == 400
    for path in ("?days=0", "/chats?page=²", "/ledger?until=soon", "/ledger?before=" + "9" * 30):
        assert (await admin.web.get(f"/admin{path}")).status_code == 400
    for path in ("/ledger/entry?id=99", "/ledger?search=unknown"):
        assert (await admin.web.get(f"/admin{path}")).status_code == 404
    assert await newest_change(front) == (ADMIN, {"change": "sign_in"})


async def test_chats_are_paged_and_found(front, admin):
    for number in range(30):
        await front.sluice.store.policy.name_chat(str(number), f"Team {number:02}")
    first, second = await admin.read("/chats"), await admin.read("/chats", page=2)
    assert ["Team 22" in first, "Team 23" in first, "Team 23" in second] == [True, False, True]
    found = words(await admin.post("/chats/search", words="team 29"))
    assert ("Team 29" in found, "Team 28" in found) == (True, False)


@pytest.mark.parametrize("file_name", ["new.csv", "new.xlsx"])
async def test_an_uploaded_glossary_is_used_at_once(front, admin, cloud, file_name):
    content = "term,kind,aliases\nZenith Mills,customer,頂峰\n".encode("utf-8-sig")
    if file_name.endswith("xlsx"):
        book, saved = openpyxl.Workbook(), io.BytesIO()
        book.active.append(["term", "kind", "aliases"])
        book.active.append(["Zenith Mills", "customer", "頂峰"])
        book.save(saved)
        content = saved.getvalue()
    asked = await admin.post("/glossary", {"file": (file_name, content)})
    assert "Terms now: 1; before: 3" in words(await confirm(admin, asked))
    assert (await front.query("頂峰 is late")).json()["meta"]["level"] == "A"
    assert cloud.requests == []
    assert await newest_change(front) == (ADMIN, {"change": "glossary_upload", "terms": 1, "before": 3})


async def confirm(admin, page):
    return await admin.post(
        "/glossary/confirm", upload=re.search(r'name="upload" value="(\w+)"', page.text)[1]
    )


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("Bluefin,project,藍鰭\n", "", "Bluefin 藍鰭"),
        (",宏達幫浦", ",", "宏達幫浦"),
        ("Acme Pumps,customer", "Acme Pumps,project", "Acme Pumps 宏達幫浦"),
        ("Bluefin,", "ACME PUMPS,allow,\nBluefin,", "Acme Pumps"),
    ],
)
async def test_an_upload_that_weakens_a_name_lists_it_first(front, admin, old, new, named):
    file = front.sluice.settings.glossary
    before = file.read_text(encoding="utf-8")
    asked = await admin.post("/glossary", {"file": ("new.csv", before.replace(old, new).encode())})
    assert (asked.status_code, f"cloud. {named} Keep" in words(asked)) == (409, True)
    assert file.read_text(encoding="utf-8") == before
    front.sluice.guard.scanner.glossary.add("Zenith Mills", "customer")
    asked_again = await confirm(admin, asked)
    assert "Zenith Mills" in words(asked_again)
    assert (await confirm(admin, asked_again)).status_code == 200
    assert (await confirm(admin, asked_again)).status_code == 403


@pytest.mark.parametrize(
    ("term", "kind"), [("acme pumps", "allow"), ("宏达帮浦", "project"), ("Dana", "allow")]
)
async def test_a_report_cannot_unlist_a_name(front, admin, term, kind):
    trace = (await front.say("Is Acme Pumps late?")).trace.id
    await front.sluice.reports.file(trace, "42", Level.C)
    before = front.sluice.settings.glossary.read_bytes()
    page = await admin.post("/reports", trace=trace, to="glossary", term=term, kind=kind)
    assert "listed as more private" in words(page)
    assert front.sluice.settings.glossary.read_bytes() == before


async def test_a_bad_upload_is_explained_and_the_last_good_glossary_stays(front, admin):
    before = front.sluice.settings.glossary.read_bytes()
    for file, status, cause in (
        (("new.csv", b"term,kind\nZenith,customer\nOrbit,friend\n"), 422, "row 3: the kind must be"),
        (("new.xlsx", b"not a workbook"), 422, "damaged"),
        (("", b""), 422, "Choose a file"),
        (("new.csv", b"x" * 21_000_000), 413, "20 MB"),
    ):
        response = await admin.post("/glossary", {"file": file})
        assert (response.status_code, cause in words(response)) == (status, True)
    assert front.sluice.settings.glossary.read_bytes() == before
    assert "Acme Pumps" in await admin.read("/glossary")


async def test_a_term_is_found_by_any_of_its_names(admin):
    for wanted, shown in (("ACME", [True, False]), ("藍鰭", [False, True]), ("Zenith", [False, False])):
        page = words(await admin.post("/glossary/search", words=wanted))
        assert ["Acme Pumps" in page, "Bluefin" in page] == shown


async def test_a_downloaded_glossary_uploads_unchanged(front, admin):
    glossary = front.sluice.guard.scanner.glossary
    glossary.add("=SUM(A1)", "project")
    rows = glossary.terms.rows
    download = await admin.post("/glossary/download")
    assert "\n=" not in download.text
    assert (await admin.post("/glossary", {"file": ("glossary.csv", download.content)})).status_code == 200
    assert glossary.terms.rows == rows


async def test_a_missing_or_broken_glossary_file_is_shown(serve, front, admin):
    front.sluice.settings.glossary.write_text("term,kind\nZenith,friend\n")
    assert "last good version stays in use" in await admin.read("/glossary")
    without = await (await serve(glossary=None)).signed_in()
    assert "No glossary is configured" in await without.read("/glossary")


async def test_a_report_is_settled_once(front, admin):
    traces = []
    for user, text in enumerate(("Is Zenith Mills late?", "Is Orbit late?", "Explain TCP")):
        traces.append((await front.say(text, str(user), str(user))).trace.id)
        await front.sluice.reports.file(traces[-1], str(user), Level.A)
    assert "Is Zenith Mills late?" in await admin.read("/reports")

    refused = await admin.post("/reports", trace=traces[0], to="glossary", term="…", kind="customer")
    assert "The glossary was not changed" in words(refused)
    await admin.post("/reports", trace=traces[0], to="glossary", term="Zenith Mills", kind="customer")
    await admin.post("/reports", trace=traces[1], to="case")
    assert "No report is waiting" in words(await admin.post("/reports", trace=traces[2], to="dismissed"))
    assert "settled already" in words(await admin.post("/reports", trace=traces[2], to="case"))

    assert (await front.query("Is Zenith Mills late?")).json()["meta"]["level"] == "A"
    assert await front.sluice.store.cases.all() == [{"id": traces[1], "level": "A", "text": "Is Orbit late?"}]
    assert await newest_change(front) == (ADMIN, {"change": "report", "report": traces[2], "to": "dismissed"})
