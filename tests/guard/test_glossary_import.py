import io
from pathlib import Path

import openpyxl
import pytest

from pipeline.guard.glossary_import import everyday_words, likely_header, read_names, select_by_titles
from pipeline.guard.glossary_rows import GlossaryError, describe
from pipeline.guard.tables import read_tables

ENGLISH = (Path(__file__).parent / "crm-en.csv").read_text(encoding="utf-8-sig")
FIRMS = ["Quillmere Foods Pte. Ltd.", "Apple Valley Packaging, Inc."]


def read(data: bytes | str, *titles: str, workbook: bool = False):
    tables = read_tables(data.encode() if isinstance(data, str) else data, workbook=workbook)
    return read_names(select_by_titles(tables, titles), "customer")


def terms(*arguments, **options) -> list[str]:
    return [row.term for row in read(*arguments, **options).rows]


@pytest.mark.parametrize(
    "data",
    [
        ENGLISH,
        ENGLISH.encode("utf-16"),
        "Company name\nExported 2026-03-01,by Dara\n\n" + ENGLISH + ENGLISH,
        f"id;Company name\n1;{FIRMS[0]}\n2;{FIRMS[1]}\n3;N/A\n4;-\n",
        f" COMPANY NAME \n{FIRMS[0]}\n{FIRMS[1]}\n",
    ],
    ids=["clean", "utf-16", "title-rows-and-repeats", "semicolons-and-blanks", "one-column"],
)
def test_an_export_reads_the_same_however_it_was_saved(data: bytes | str) -> None:
    assert terms(data, "Company name") == FIRMS


def test_several_columns_of_a_big5_export() -> None:
    data = (Path(__file__).parent / "crm-zh-big5.csv").read_bytes()
    assert terms(data, "客户名称", "客戶簡稱") == ["嶸曜精密工業股份有限公司", "澄禾生技有限公司", "澄禾"]


def test_every_sheet_with_the_column_is_read() -> None:
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    for name, lines in (("North", [["Name"], ["Norvane"]]), ("South", [[], ["No", "Name"], [1, 3600]])):
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(output)
    assert terms(output.getvalue(), "name", workbook=True) == ["Norvane", "3600"]


def test_a_cell_may_hold_several_names() -> None:
    names = read('Contact\n蘇品岑、方以諾\n"Quillmere\nFoods"\n"Ana Voss\nIb Kroll"\n', "Contact")
    assert [row.names for row in names.rows] == [
        ("蘇品岑",),
        ("方以諾",),
        ("Quillmere Foods", "Quillmere"),
        ("Ana Voss Ib Kroll", "Ana Voss", "Ib Kroll"),
    ]


def test_markup_from_a_web_page_is_no_part_of_a_name() -> None:
    assert terms("Name\n<b>Fenwright &amp; Sons</b>&nbsp;\nR&copy Ltd\n", "Name") == [
        "Fenwright & Sons",
        "R&copy Ltd",
    ]


def test_bad_cells_are_named_together_and_the_rest_is_read() -> None:
    names = read("id,Name\n1,苏州?骐\n2,Norvane, Ltd\n3,????\n4,Test\n", "Name")
    assert [line.partition(":")[0] for line in describe(names.problems, "en")] == ["row 3", "rows 2, 4"]
    assert everyday_words(names.rows) == ["Test"]


def test_a_missing_column_is_named_beside_those_that_exist() -> None:
    with pytest.raises(
        GlossaryError, match="no column is titled Firm; the titles are: Record ID, Company name"
    ):
        read(ENGLISH, "Company name", "Firm")


def test_the_titles_are_found_below_a_reports_heading() -> None:
    (table,) = read_tables(f"Customers\nExported,2026-03-01\n\n{ENGLISH}".encode(), workbook=False)
    assert likely_header(table) == 3
