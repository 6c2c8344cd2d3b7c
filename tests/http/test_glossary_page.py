import html
import io
import re
from pathlib import Path

import openpyxl
import pytest

from pipeline.store.ledger import Filter
from tests.http.running import ADMIN, field, words

EXPORT = (Path(__file__).parents[1] / "guard" / "crm-en.csv").read_bytes()


def terms(front):
    return [row.term for row in front.sluice.guard.scanner.glossary.terms.rows]


async def row_of(admin, term):
    found = await admin.post("/glossary/search", words=term)
    return re.search(r"/glossary/term\?row=(\w+)", found.text)[1]


@pytest.mark.parametrize("file_name", ["new.csv", "new.xlsx"])
async def test_an_upload_is_used_at_once_named_in_the_ledger_and_can_be_undone(
    front, admin, cloud, file_name
):
    content = "term,kind,aliases\nZenith Mills,customer,頂峰\n".encode("utf-8-sig")
    if file_name.endswith("xlsx"):
        book, saved = openpyxl.Workbook(), io.BytesIO()
        book.active.append(["term", "kind", "aliases"])
        book.active.append(["Zenith Mills", "customer", "頂峰"])
        book.save(saved)
        content = saved.getvalue()
    before = front.sluice.guard.scanner.glossary.terms.rows
    done = await admin.confirm(await admin.post("/glossary", {"file": (file_name, content)}))
    assert "Terms now: 1; before: 3. Names that lost protection: 6." in words(done)
    assert (await front.query("頂峰 is late")).json()["meta"]["level"] == "A"
    assert cloud.requests == []
    (entry,) = await front.sluice.store.ledger.search(Filter(kind="policy"), limit=1)
    assert (entry.user, entry.detail["change"]) == (ADMIN, "glossary_upload")
    assert "Acme Pumps · Customer · 宏達幫浦" in await admin.read("/ledger/entry", id=entry.id)
    assert all(b"Acme" not in file.read_bytes() for file in front.sluice.settings.state_dir.glob("*.db*"))

    await admin.confirm(await admin.post("/glossary/undo", entry=field(done, "entry")))
    assert front.sluice.guard.scanner.glossary.terms.rows == before
    await front.sluice.store.erasure.expire(now=2e10)
    assert "can no longer be undone" in words(await admin.post("/glossary/undo", entry=entry.id))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("Bluefin,project,藍鰭\n", "", ["Bluefin", "藍鰭"]),
        (",宏達幫浦", ",", ["宏達幫浦"]),
        ("aliases", "Also known as", ["宏達幫浦", "Dana", "藍鰭"]),
        ("Acme Pumps,customer", "Acme Pumps,project", ["Acme Pumps", "宏達幫浦"]),
        ("Bluefin,", "ACME PUMPS,allow,\nBluefin,", ["ACME PUMPS"]),
        ("Bluefin,", "Orbit,customer,\nOrbit,allow,\nBluefin,", ["Orbit"]),
    ],
)
async def test_an_upload_that_weakens_a_name_lists_it_first(front, admin, old, new, named):
    file = front.sluice.settings.glossary
    before = file.read_text(encoding="utf-8")
    asked = await admin.post("/glossary", {"file": ("new.csv", before.replace(old, new).encode())})
    assert (asked.status_code, re.findall("<td><bdi>(.*?)<", asked.text)) == (409, named)
    assert file.read_text(encoding="utf-8") == before
    await (await front.signed_in()).post("/glossary/add", term="Zenith Mills", kind="customer")
    asked_again = await admin.confirm(asked)
    assert "Zenith Mills Customer Not listed" in words(asked_again)
    done = await admin.confirm(asked_again)
    assert (done.status_code, "columns are not read" in done.text) == (200, old == "aliases")
    assert (await admin.confirm(asked_again)).status_code == 403


async def test_a_bad_upload_is_explained_whole_and_the_last_good_glossary_stays(front, admin):
    before = front.sluice.settings.glossary.read_bytes()
    bad_rows = ("new.csv", b"term,kind\nZenith,foe\n,customer\nOrbit,friend\n")
    for file, status, cause in (
        (bad_rows, 422, "rows 2, 4: the kind must be customer, employee, project or allow row 3: the term"),
        (("new.xlsx", b"not a workbook"), 422, "damaged"),
        (("new.csv", b"\n\n"), 422, "no names to read"),
        (("", b""), 422, "Choose a file"),
        (("new.csv", b"x" * 21_000_000), 413, "20 MB"),
    ):
        response = await admin.post("/glossary", {"file": file})
        assert (response.status_code, cause in words(response)) == (status, True)
    admin.web.headers["Accept-Language"] = "zh-CN"
    assert "第 2, 4 行：类别必须是" in words(await admin.post("/glossary", {"file": bad_rows}))
    assert front.sluice.settings.glossary.read_bytes() == before


async def test_a_crms_export_given_as_a_glossary_leads_to_its_columns(front, admin):
    picking = await admin.post("/glossary", {"file": ("crm.csv", EXPORT)})
    assert "Company name Quillmere Foods Pte. Ltd." in words(picking)
    choice = {"upload": field(picking, "upload"), "columns0": "2", "kind": "employee"}
    assert "Names read: 1 New: 1." in await admin.read("/glossary/import", **choice)
    assert len(terms(front)) == 3
    await admin.post("/glossary/import", **choice)
    assert front.sluice.guard.scanner.glossary.terms.rows[3:] == [("Dara Whitlow", "employee", ())]
    assert (await admin.post("/glossary/import", **choice)).status_code == 403


@pytest.mark.parametrize(
    ("content", "choice", "rows"),
    [
        (
            "Norvane\nOrbit\n",
            {"titles0": "0", "columns0": "0"},
            [("Norvane", "customer", ()), ("Orbit", "customer", ())],
        ),
        ("Norvane\nOrbit\n", {"columns0": "0"}, [("Norvane", "customer", ()), ("Orbit", "customer", ())]),
        (
            "Customer,City,\nNorvane,Oslo,\nOrbit,Rome,call back\nZenith,Bern,\n",
            {"columns0": "0"},
            [(name, "customer", ()) for name in ("Norvane", "Orbit", "Zenith")],
        ),
        ("term,kind,aliases\nOrbit,project,軌道\n", {}, [("Orbit", "project", ("軌道",))]),
    ],
    ids=["no-titles", "no-titles-guessed", "a-remark", "own-format"],
)
async def test_other_tables_merge_too(front, admin, content, choice, rows):
    picking = await admin.post("/glossary", {"file": ("names.csv", content.encode())}, to="import")
    await admin.post("/glossary/import", upload=field(picking, "upload"), **choice)
    assert front.sluice.guard.scanner.glossary.terms.rows[3:] == rows


async def test_two_admins_do_not_overwrite_each_other(front, admin):
    other = await front.signed_in()
    row = await row_of(admin, "Bluefin")
    change = {"row": row, "to": "save", "term": "Bluefin", "kind": "project"}
    await other.post("/glossary/term", **change, aliases="藍鰭 | BF2")
    assert "someone has changed" in words(await admin.post("/glossary/term", **change, aliases="藍鰭 | Tuna"))
    asked = await admin.post("/glossary/term", row=await row_of(admin, "Bluefin"), to="remove")
    await other.post("/glossary/add", term="bluefin", kind="customer")
    assert "someone has changed" in words(await admin.confirm(asked))
    assert front.sluice.guard.scanner.glossary.terms.rows[-1] == ("bluefin", "customer", ("藍鰭", "BF2"))


async def test_terms_are_paged_and_found_in_either_script(front, admin):
    with front.sluice.settings.glossary.open("a") as file:
        file.writelines(f"Firm {number:03},customer,\n" for number in range(60))
    first, second = await admin.read("/glossary"), await admin.read("/glossary", page=2)
    assert ["Firm 046" in first, "Firm 047" in first, "Firm 047" in second] == [True, False, True]
    for wanted, shown in (("acme-PUMPS", [True, False]), ("蓝鳍", [False, True]), ("Zenith", [False, False])):
        page = words(await admin.post("/glossary/search", words=wanted))
        assert ["Acme Pumps" in page, "Bluefin" in page] == shown
    assert "Acme" not in await admin.read("/glossary", only="project")
    changed = await admin.post(
        "/glossary/term",
        row=await row_of(admin, "Firm 059"),
        to="save",
        term="Firm 059",
        kind="customer",
        aliases="F59",
        page="2",
    )
    place, anchor = changed.history[0].headers["location"].split("#")
    assert place == "/admin/glossary?page=2" and re.search(
        rf'id="{anchor}">.{{0,60}}Firm 059', changed.text, re.S
    )


async def test_a_refused_term_stays_in_the_form(admin):
    page = await admin.post("/glossary/add", term="苏州?骐", kind="project")
    assert (page.status_code, field(page, "term")) == (422, "苏州?骐")


async def test_a_downloaded_glossary_uploads_unchanged(front, admin):
    await admin.post("/glossary/add", term="=SUM(A1)", kind="project")
    rows = front.sluice.guard.scanner.glossary.terms.rows
    download = await admin.post("/glossary/download")
    assert "\n=" not in download.text
    assert (await admin.post("/glossary", {"file": ("glossary.csv", download.content)})).status_code == 200
    assert front.sluice.guard.scanner.glossary.terms.rows == rows


async def test_a_missing_or_broken_glossary_file_is_shown_without_its_path(serve, front, admin):
    file = front.sluice.settings.glossary
    file.write_text("term,kind\nZenith,friend\n")
    assert "last good version stays in use. row 2" in await admin.read("/glossary")
    file.unlink()
    page = html.unescape((await admin.post("/glossary/add", term="Orbit", kind="project")).text)
    assert "No such file" in page and str(file.parent) not in page
    without = await (await serve(glossary=None)).signed_in()
    assert "No glossary is configured" in await without.read("/glossary")


async def test_the_download_is_the_file_with_its_notes_and_bad_rows(front, admin):
    content = "term,kind,owner\nNorvane,customer,Dana\nOrbit,custmer,\n"
    front.sluice.settings.glossary.write_text(content)
    assert (await admin.post("/glossary/download")).text == content


async def test_an_import_names_the_columns_that_it_does_not_read(admin):
    file = ("names.csv", b"term,kind,Also known as\nZenith Mills,customer,ZM\n")
    assert "not protected: Also known as" in words(await admin.post("/glossary", {"file": file}, to="import"))
