import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from config.guard import GuardSettings
from config.section import ConfigError
from pipeline.guard.glossary import Glossary, Unconfirmed
from pipeline.guard.glossary_edits import (
    Loss,
    add_row,
    change_row,
    merge_rows,
    remove_term,
    replace_file,
    revert,
)
from pipeline.guard.glossary_file import CsvFile, XlsxFile
from pipeline.guard.glossary_rows import GlossaryError, Row, make_row
from pipeline.guard.scanner import Scanner
from pipeline.guard.tables import MAX_BYTES, MAX_ROWS
from pipeline.guard.term_index import Haystack

CLEAN = "term,kind,aliases\n宏遠紙業,customer,宏遠|Hongyuan\n王小明,employee,\n"
ROWS = [("宏遠紙業", "customer", ("宏遠", "Hongyuan")), ("王小明", "employee", ())]


def workbook(*sheets: list[list[object]]) -> bytes:
    book = openpyxl.Workbook()
    for lines in sheets:
        sheet = book.create_sheet()
        for line in lines:
            sheet.append(line)
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


XLSX = workbook(
    [
        ["Our terms"],
        [],
        ["Term", "Kind", "Aliases", "Owner"],
        ["宏遠紙業", "customer", "宏遠\nHongyuan", "sales"],
    ],
    [["kind", "term"], ["employee", "王小明"]],
)


def saved(folder: Path, data: bytes | str, name: str = "glossary.csv") -> Path:
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / name


def add(glossary: Glossary, term: str, kind: str, aliases: str = "") -> None:
    glossary.apply(add_row(make_row(term, kind, aliases)))


def confirmed(glossary: Glossary, edit) -> list[Loss]:
    with pytest.raises(Unconfirmed) as asked:
        glossary.apply(edit)
    glossary.apply(edit, asked.value.losses)
    return asked.value.losses


def terms_in(glossary: Glossary, text: str) -> list[str]:
    return [finding.value for finding in Scanner(GuardSettings(), glossary).scan(text)]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("big5"),
        CLEAN.encode("gbk"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"Names, to protect",,\n,,\n' + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace(",", " , ").replace("customer", "Customer"),
        CLEAN.replace("|", "、"),
        "備註,名稱,別名,類別\n重要,宏遠紙業,宏遠｜Hongyuan,客戶\n,王小明,,員工",
    ],
    ids=[
        "bom",
        "big5",
        "gbk",
        "unicode-text",
        "semicolons",
        "title-and-empty-rows",
        "spaces",
        "chinese-list",
        "chinese-titles",
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path: Path, data: bytes | str) -> None:
    assert Glossary(saved(tmp_path, data)).terms.rows == ROWS


def test_a_few_big5_rows_are_read_among_many_in_english(tmp_path: Path) -> None:
    english = "North Mill Trading Company,customer,\n" * 500
    assert Glossary(saved(tmp_path, (CLEAN + english).encode("big5"))).terms.rows[:2] == ROWS


def test_every_sheet_of_a_workbook_is_read(tmp_path: Path) -> None:
    assert Glossary(saved(tmp_path, XLSX, "g.xlsx")).terms.rows == ROWS


def test_notes_and_charts_in_a_workbook_are_skipped_and_numbers_read_as_shown(tmp_path: Path) -> None:
    book = openpyxl.load_workbook(
        io.BytesIO(workbook([["term", "kind"], [7788, "project"], [731, "project"]]))
    )
    book["Sheet1"]["A3"].number_format = "00000"
    for name in ("Read me", "填寫說明", "#old"):
        book.create_sheet(name, 0).append(["Ask sales before you edit this"])
    book.create_chartsheet().add_chart(openpyxl.chart.BarChart())
    book.save(tmp_path / "g.xlsx")
    assert Glossary(tmp_path / "g.xlsx").terms.rows == [("7788", "project", ()), ("00731", "project", ())]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("g.csv", "", "column titles"),
        ("g.csv", "Norvane,customer\n", "column titles"),
        ("g.csv", CLEAN + "Norvane,custmer,\n", "row 4: the kind must be"),
        ("g.csv", CLEAN + ",customer,Norvane\n", "row 4: the term is empty"),
        ("g.csv", CLEAN + "Norvane,customer,NV,NVL\n", "row 4: there are more cells"),
        ("g.csv", CLEAN + "苏州?骐,customer,\n", "row 4: characters are garbled"),
        ("g.csv", CLEAN + 'Norvane,customer,"NV\nMaple,project,\n', "row 4: a quotation mark"),
        ("g.csv", "term,kind\n" + "a,allow\n" * (MAX_ROWS + 1), "more than 200,000 rows"),
        ("g.csv", b" " * (MAX_BYTES + 1), "larger than 20 MB"),
        ("g.csv", "term,kind\n¤ý¤p©ú,employee\n", "row 2: characters are garbled"),
        ("g.csv", CLEAN.encode() + b"\x81,project,\n", "not text in one known encoding"),
        ("g.csv", "term,kind\n宏達幫浦,customer\n".encode("big5").decode("gb18030"), "row 2: characters are"),
        ("g.csv", CLEAN + "1.23457E+11,customer,\n", "row 4: the spreadsheet has rounded"),
        ("g.xlsx", XLSX[:900], "damaged"),
        ("g.xlsx", workbook([["term", "kind"]], [["Norvane", "customer"]]), "sheet Sheet2.*column titles"),
        ("g.xls", XLSX, "save it as xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_file_stops_the_start_and_names_the_cause(
    tmp_path: Path, name: str, data: bytes | str, message: str
) -> None:
    with pytest.raises(ConfigError, match=message):
        Glossary(saved(tmp_path, data, name))


def test_a_missing_file_stops_the_start(tmp_path: Path) -> None:
    with pytest.raises(ConfigError, match="No such file"):
        Glossary(tmp_path / "glossary.csv")


def test_the_last_good_version_stays_until_the_file_is_mended(tmp_path: Path) -> None:
    file = saved(tmp_path, CLEAN)
    glossary = Glossary(file)
    saved(tmp_path, CLEAN + "Norvane,,\n")
    glossary.refresh()
    assert (len(glossary), "row 4" in str(glossary.problem)) == (2, True)
    file.unlink()
    glossary.refresh()
    assert (len(glossary), "No such file" in str(glossary.problem)) == (2, True)
    saved(tmp_path, CLEAN + "Norvane,customer,\n")
    glossary.refresh()
    assert (len(glossary), glossary.problem) == (3, None)


@pytest.mark.parametrize(
    ("name", "data"), [("g.csv", CLEAN.encode("big5")), ("g.xlsx", XLSX)], ids=["csv", "xlsx"]
)
def test_edits_apply_at_once_and_outlast_a_restart(tmp_path: Path, name: str, data: bytes) -> None:
    file = saved(tmp_path, data, name)
    glossary = Glossary(file)
    add(glossary, "砚海, Ltd", "customer", "Yanhai")
    assert len(confirmed(glossary, add_row(Row("宏远纸业", "project", ())))) == 3
    assert confirmed(glossary, remove_term("王小明")) == [("王小明", "employee", None)]
    assert not glossary.apply(remove_term("nobody"))
    assert terms_in(glossary, "yanhai 王小明") == ["yanhai"]
    assert Glossary(file).terms.rows == [
        ("宏远纸业", "project", ("宏遠", "Hongyuan")),
        ("砚海, Ltd", "customer", ("Yanhai",)),
    ]


def test_an_edit_keeps_titles_and_other_columns(tmp_path: Path) -> None:
    file = saved(tmp_path, "Our terms\nowner;term;kind\nsales;Norvane;customer\n")
    add(Glossary(file), "Maple", "project", "楓")
    confirmed(Glossary(file), change_row(Row("Norvane", "customer", ()), Row("Norvik", "customer", ())))
    assert (
        file.read_text(encoding="utf-8-sig")
        == "Our terms\nowner;term;kind;aliases\nsales;Norvik;customer;\n;Maple;project;楓\n"
    )


def test_a_term_stays_text_in_a_spreadsheet(tmp_path: Path) -> None:
    csv_file, xlsx_file = saved(tmp_path, CLEAN), saved(tmp_path, XLSX, "g.xlsx")
    for file in (csv_file, xlsx_file):
        add(Glossary(file), "=SUM(A1)", "project")
        assert ("=SUM(A1)", "project", ()) in Glossary(file).terms.rows
    assert "\n\t=SUM(A1)," in csv_file.read_text(encoding="utf-8")
    assert openpyxl.load_workbook(xlsx_file)["Sheet1"]["A5"].data_type == "s"


def test_an_upload_is_stored_in_the_format_of_the_configured_file(tmp_path: Path) -> None:
    csv_file, xlsx_file = (
        saved(tmp_path, "term,kind\n"),
        saved(tmp_path, workbook([["term", "kind"]]), "g.xlsx"),
    )
    Glossary(csv_file).apply(replace_file(XlsxFile(XLSX)))
    Glossary(xlsx_file).apply(replace_file(CsvFile(CLEAN.encode())))
    assert Glossary(csv_file).terms.rows == Glossary(xlsx_file).terms.rows == ROWS


def test_a_refused_change_loses_nothing(tmp_path: Path) -> None:
    file = saved(tmp_path, CLEAN)
    glossary = Glossary(file)
    with pytest.raises(ZeroDivisionError):
        glossary.apply(add_row(Row("Norvane", "customer", ())), record=lambda *_: 1 / 0)
    with pytest.raises(Unconfirmed):
        glossary.apply(remove_term("王小明"), [Loss("Norvane", "customer", None)])
    with pytest.raises(GlossaryError, match="no terms"):
        glossary.apply(replace_file(CsvFile(b"term,kind\n")))
    with pytest.raises(GlossaryError, match="the kind must be"):
        add(glossary, "Norvane", "friend")
    assert (file.read_text(encoding="utf-8"), glossary.terms.rows) == (CLEAN, ROWS)


def test_all_bad_rows_are_named_together_in_any_language() -> None:
    with pytest.raises(GlossaryError) as refused:
        CsvFile((CLEAN + "Norvane,friend,\n,customer,\nOrbit,foe,\n").encode())
    assert str(refused.value) == (
        "rows 4, 6: the kind must be customer, employee, project or allow; row 5: the term is empty"
    )
    assert "第 5 列：名稱是空的" in refused.value.in_language("zh-TW")


def test_a_stray_cell_in_a_far_corner_is_refused_without_taking_the_memory() -> None:
    book, output = openpyxl.load_workbook(io.BytesIO(XLSX)), io.BytesIO()
    book["Sheet1"]["XFD1000000"] = "x"
    book.save(output)
    with pytest.raises(GlossaryError, match="spans too many cells"):
        XlsxFile(output.getvalue())


def test_two_processes_that_edit_at_once_both_keep_their_terms(tmp_path: Path) -> None:
    file = saved(tmp_path, CLEAN)
    both = [Glossary(file), Glossary(file)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: add(both[number % 2], f"Firm{number}", "customer"), range(20)))
    assert len(Glossary(file)) == 22
    old = Row(*ROWS[1])
    both[0].apply(change_row(old, old._replace(aliases=("小明",))))
    with pytest.raises(GlossaryError, match="someone has changed"):
        both[1].apply(change_row(old, old._replace(aliases=("阿明",))))


def test_a_merge_lowers_nothing_and_its_undoing_spares_later_work(tmp_path: Path) -> None:
    glossary = Glossary(saved(tmp_path, CLEAN))
    names = [("宏远纸业", "allow"), ("HONGYUAN", "project"), ("王小明", "customer"), ("Orbit", "project")]
    merged = glossary.apply(merge_rows([Row(name, kind, ()) for name, kind in names]))
    assert glossary.terms.rows == [ROWS[0], ("王小明", "customer", ()), ("Orbit", "project", ())]
    add(glossary, "Norvane", "customer")
    assert confirmed(glossary, revert(merged)) == [
        ("王小明", "customer", "employee"),
        ("Orbit", "project", None),
    ]
    assert glossary.terms.rows == [*ROWS, ("Norvane", "customer", ())]
    assert not glossary.apply(revert(merged))
    add(glossary, "Orbit", "customer")
    with pytest.raises(GlossaryError, match="someone has changed"):
        glossary.apply(revert(merged))


def test_edits_need_a_configured_file() -> None:
    with pytest.raises(GlossaryError, match="No glossary is configured"):
        add(Glossary(None), "Norvane", "customer")


def test_a_hundred_thousand_terms(tmp_path: Path) -> None:
    rows = "".join(f"Firm {number} Works,customer\n" for number in range(100_000))
    glossary = Glossary(saved(tmp_path, "term,kind\n" + rows))
    assert terms_in(glossary, "請問firm 99999 works和Firm 100000 Works") == ["firm 99999 works"]


@pytest.mark.parametrize(
    ("name", "encoding"), [("宏遠", "big5"), ("台塑", "big5"), ("宏远", "gbk"), ("联发", "gbk")]
)
def test_a_lone_name_is_protected_whichever_encoding_is_guessed(
    tmp_path: Path, name: str, encoding: str
) -> None:
    (path := tmp_path / "g.csv").write_bytes(f"term,kind\n{name},customer\n".encode(encoding))
    assert Glossary(path).terms.search(Haystack(f"給{name}報價"))[0]
    book = saved(tmp_path, XLSX, "g.xlsx")
    confirmed(Glossary(book), replace_file(CsvFile(path.read_bytes())))
    add(Glossary(path), "Norvane", "customer")
    assert [terms_in(Glossary(file), f"給{name}報價") for file in (path, book)] == [[name], [name]]


@pytest.mark.parametrize("allowed", ["Orbit-Mills,allow,Maple", "Maple,allow,ORBIT MILLS"])
@pytest.mark.parametrize(
    "edit",
    [
        add_row(Row("Orbit Mills", "customer", ())),
        merge_rows([Row("Orbit", "customer", ("Orbit Mills",))]),
        change_row(Row(*ROWS[1]), Row("王小明", "employee", ("Orbit Mills",))),
    ],
    ids=["add", "merge", "change"],
)
def test_a_new_private_name_is_taken_off_the_allow_list(tmp_path: Path, allowed: str, edit) -> None:
    glossary = Glossary(saved(tmp_path, CLEAN + allowed))
    before, change = set(glossary.terms.rows), glossary.apply(edit)
    assert terms_in(glossary, "ask Orbit Mills") == ["Orbit Mills"]
    assert ("Maple", "allow", ()) in glossary.terms.rows
    confirmed(glossary, revert(change))
    assert set(glossary.terms.rows) == before


def test_an_upload_names_a_new_customer_that_the_allow_list_overrules(tmp_path: Path) -> None:
    glossary = Glossary(saved(tmp_path, before := CLEAN + "orbit-mills,allow,\n"))
    upload = CsvFile(f"{before}Orbit Mills,customer,\n".encode())
    assert confirmed(glossary, replace_file(upload)) == [("Orbit Mills", "customer", "allow")]


def test_a_merge_keeps_the_new_aliases_of_a_name_that_is_listed_as_an_alias(tmp_path: Path) -> None:
    glossary = Glossary(saved(tmp_path, CLEAN))
    assert not glossary.apply(merge_rows([Row("Hongyuan", "customer", ("宏遠紙業",))]))
    glossary.apply(merge_rows([Row("Hongyuan", "customer", ("HYP Group",))]))
    assert terms_in(glossary, "ask HYP Group") == ["HYP Group"]


def test_an_edit_does_not_overwrite_a_file_that_is_saved_meanwhile(tmp_path: Path) -> None:
    glossary = Glossary(saved(tmp_path, CLEAN))

    def slow_edit(rows):
        saved(tmp_path, CLEAN + "Orbit,customer,\n")
        return replace_file(CsvFile(f"{CLEAN}Maple,project,".encode()))(rows)

    with pytest.raises(GlossaryError, match="someone has changed"):
        glossary.apply(slow_edit)
    glossary.refresh()
    assert terms_in(glossary, "Orbit and Maple") == ["Orbit"]


def test_a_workbook_with_merged_cells_can_be_edited(tmp_path: Path) -> None:
    lines = [["term", "kind", "aliases", "owner"], ["Orbit", "project", "", "sales"], ["Maple", "project"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(lines)))
    for cells in ("C2:C3", "D2:D3"):
        book["Sheet1"].merge_cells(cells)
    book.save(file := tmp_path / "g.xlsx")
    add(Glossary(file), "Maple", "project", "楓葉")
    assert Glossary(file).terms.rows[1] == ("Maple", "project", ("楓葉",))
    confirmed(Glossary(file), remove_term("Maple"))
    assert Glossary(file).terms.rows == [("Orbit", "project", ())]


def test_a_large_glossary_finds_the_same_after_edits_as_after_a_restart(tmp_path: Path) -> None:
    firms = "".join(f"Firm {number} Works,customer\n" for number in range(200))
    glossary = Glossary(file := saved(tmp_path, f"term,kind\nQuillmere Labs Ltd,project\n{firms}"))
    text = "Quillmere, Orbit, Firm 7 Works and Firm 8 Works"
    for edit, found in (
        (add_row(Row("Quillmere Foods Ltd", "customer", ())), "Quillmere A,Firm 7 Works A,Firm 8 Works A"),
        (add_row(Row("Firm 7 Works and", "allow", ())), "Quillmere A,Firm 8 Works A"),
        (add_row(Row("Orbit", "project", ())), "Quillmere A,Orbit B,Firm 8 Works A"),
        (remove_term("Quillmere Foods Ltd"), "Quillmere B,Orbit B,Firm 8 Works A"),
        (remove_term("Firm 8 Works"), "Quillmere B,Orbit B"),
    ):
        try:
            glossary.apply(edit)
        except Unconfirmed as asked:
            glossary.apply(edit, asked.losses)
        for each in (glossary, Glossary(file)):
            findings = Scanner(GuardSettings(), each).scan(text)
            assert ",".join(f"{finding.value} {finding.level.name}" for finding in findings) == found
