"""A table gives the same rows however it was saved."""

import csv
import io
from datetime import date

import openpyxl
import pytest

from pipeline.files.query import pack, run_query
from pipeline.files.values import read_date, read_number
from tests.files.samples import SAVED, new_reading, read_here, saved, workbook

TITLES = ["Region", "Product", "Date", "Amount"]
ROWS = [
    ["North", "Valve", "2026-03-01", 1234.5],
    ["North", "Hose", "2026-03-25", -20.25],
    ["South", "Valve", "2026-04-02", 1000.0],
    ["Total Energies", "Pump", "2026-11-30", 7.0],
]


def as_csv(rows, separator=",", encoding="utf-8"):
    csv.writer(output := io.StringIO(), delimiter=separator).writerows(rows)
    return "a.csv", output.getvalue().encode(encoding)


def typed(day=str, amount=str):
    return [TITLES, *([*row[:2], day(date.fromisoformat(row[2])), amount(row[3])] for row in ROWS)]


def merged():
    book = openpyxl.Workbook()
    for row in [["Sales"], [], *typed(lambda day: day, float), ["Total", None, None, "=SUM(D4:D7)"]]:
        book.active.append(row)
    for cells in ("A1:D1", "A4:A5", "A8:C8"):
        book.active.merge_cells(cells)
    return "a.xlsx", saved(book.save)


def german(amount):
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


def tables(name, data):
    read_here(name, data, reading := new_reading())
    return [
        ([each.title for each in table.columns], rows)
        for table, rows in zip(reading.tables, reading.rows, strict=True)
    ]


SAVINGS = {
    "plain": as_csv(typed()),
    "tabs in UTF-16": as_csv(typed(), "\t", "utf-16"),
    "German": as_csv(typed(lambda day: f"{day:%d.%m.%Y}", german), ";", "cp1252"),
    "American": as_csv(
        typed(lambda d: f"{d.month}/{d.day}/{d:%y}", lambda x: f"${x:,}" if x > 0 else f"(${-x})")
    ),
    "Taiwanese": as_csv(typed(lambda d: f"{d.year - 1911}/{d:%m/%d}", lambda x: f"{x:,}元")),
    "month names": as_csv(typed(lambda day: f"{day:%d-%b-%Y}")),
    "titles above": as_csv([["Sales, all regions"], ["Exported", "2026-12-01"], [], *typed()], ";"),
    "empty rows and columns": as_csv([each for row in typed() for each in (["", *row, ""], [""] * 6)]),
    "totals and a note": as_csv(
        [
            *typed()[:3],
            ["North Total", "", "", 1214.25],
            *typed()[3:],
            ["合計", "", "", 2221.25],
            ["Source: ERP"],
        ]
    ),
    "a total on top": as_csv([TITLES, ["Total", "", "", 2221.25], *typed()[1:]]),
    "merged cells in a page named .xls": (
        "a.xls",
        ("<table>" + "".join("<tr><td>" + "<td>".join(row) for row in typed()) + "</table>")
        .replace("<td>North<td>Valve", "<td rowspan=2>North<td>Valve")
        .replace("<td>North<td>Hose", "<td>Hose")
        .encode(),
    ),
    "a total with no label": as_csv([*typed(), ["", "", "", 2221.25]]),
    "a header on each page": as_csv([*typed()[:3], [], TITLES, *typed()[3:]]),
    "dates as counts of days": as_csv(typed(lambda day: (day - date(1899, 12, 30)).days)),
    "odd spaces and letters": as_csv([*typed()[:4], ["Total\xa0Energies ", "Ｐump\0", *typed()[4][2:]]]),
    "merged cells": merged(),
    "a page named .xls": (
        "a.xls",
        ("<table>" + "".join("<tr><td>" + "<td>".join(row) for row in typed()) + "</table>").encode(),
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_rows_are_the_same(saving):
    assert tables(*SAVINGS[saving]) == [(TITLES, ROWS)]


@pytest.mark.parametrize("name", ["orders.xls", "orders.ods"])
def test_other_workbooks_keep_dates_shares_and_codes(name):
    [(titles, rows)] = tables(name, (SAVED / name).read_bytes())
    assert (titles[0], len(rows), rows[0]) == (
        "Customer",
        3,
        ["Acme Pumps", "2026-03-01", 1234.5, 0.125, "00042"],
    )


@pytest.mark.parametrize(
    ("header", "titles"),
    [
        ([["Shop", "Q1", "", "Q2", ""], ["", "Units", "Sales", "Units", "Sales"]], None),
        ([["Report"], ["", "Q1", "", "Q2", ""], ["Shop", "Units", "Sales", "Units", "Sales"]], None),
        ([["Shop", 2023, 2024, 2025, 2026]], ["Shop", "2023", "2024", "2025", "2026"]),
        ([["", "a", "a", 'b"', "c"]], ["Column 1", "a", "a 3", "b'", "c"]),
        ([["Shop", *"abcd"], ["", "kg", "", "(m)", "%"]], ["Shop", "a kg", "b", "c (m)", "d %"]),
        ([], [f"Column {number}" for number in range(1, 6)]),
    ],
)
def test_headers_of_several_shapes(header, titles):
    rows = [["East", 1, 20, 3, 40], ["West", 5, 60, 7, 80]]
    expected = titles or ["Shop", "Q1 Units", "Q1 Sales", "Q2 Units", "Q2 Sales"]
    assert (
        tables(*as_csv([*header, *rows]))
        == tables("a.xlsx", workbook(a=[*header, *rows]))
        == [(expected, rows)]
    )


@pytest.mark.parametrize(
    "rows",
    [
        [["Birch", 2026, 5], ["Total Energies", 2026, 9], ["Larch", 2026, 4]],
        [["Birch", "02134", 5], ["Larch", "94103", 9], ["Alder", "10001", 4]],
    ],
    ids=["a firm that is no total", "postal codes"],
)
def test_no_row_or_cell_of_data_is_lost(rows):
    assert tables(*as_csv([["Name", "Key", "Units"], *rows])) == [(["Name", "Key", "Units"], rows)]


def test_a_second_table_on_a_sheet_is_its_own():
    other = [["Shop", "Staff", "Floors", "Rent"], ["East", 4, 1, 900]]
    assert tables(*as_csv([*typed(), [], *other])) == [(TITLES, ROWS), (other[0], other[1:])]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[
            ("1 234", 1234),
            ("1'234.5", 1234.5),
            ("12,34,567", 1234567),
            ("NT$ 1,200", 1200),
            ("−5", -5),
            ("5-", -5),
        ],
        *[("１２３", 123), ("3.5萬", 35000), ("1.2E+3", 1200), ("12.5%", 0.125), ("40 kg", 40)],
        *[
            ("00042", None),
            ("10⁶", None),
            ("1.2.3", None),
            ("+886912345678", None),
            ("12A", None),
            ("1" * 16, None),
        ],
    ],
)
def test_numbers_as_people_type_them(text, value):
    readings = read_number(text)
    assert (readings and readings.first) == value


@pytest.mark.parametrize(
    "text", ["2026年3月1日", "民國115年3月1日", "March 1st, 2026", "2026/3/1 (日)", "2026-03-01T00:00:00Z"]
)
def test_dates_as_people_type_them(text):
    assert read_date(text).first == "2026-03-01"


def query(sql, rows=(("a", 0.1),) * 3):
    return run_query(
        sql, [{"name": "data", "columns": [("k", "text"), ("n", "number")], "rows": pack(rows)}], 10_000
    )


def test_a_sum_is_exact_and_never_counts_text_as_nothing():
    assert query("SELECT SUM(n) FROM data", [("a", 0.1)] * 1000)["rows"] == [[100]]
    assert "need a column of numbers" in query("SELECT SUM(k) FROM data")["error"]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM data",
        "WITH a AS (SELECT 1) INSERT INTO data SELECT * FROM data",
        "ATTACH '{}' AS other",
        "VACUUM INTO '{}'",
        "SELECT * FROM data, pragma_database_list",
        "SELECT load_extension('{}') FROM data",
        "SELECT 1 FROM data; SELECT 2",
        "SELECT zeroblob(2000000) FROM data",
        "SELECT 42",
    ],
)
def test_a_query_can_only_read_the_table(sql, tmp_path):
    assert query(sql.format(tmp_path / "other.db")).keys() == {"error"}
    assert not list(tmp_path.iterdir())
