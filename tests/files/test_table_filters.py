"""Which filters a question accounts for. Those that it does not are in the style of a small model's."""

from datetime import date

import pytest

from pipeline.answering.table_filters import filters_in, ungrounded
from pipeline.answering.table_question import Question
from pipeline.files.query import pack, run_query

TITLES = {"Day": "date", "Region": "text", "Customer": "text", "Status": "text", "部門": "text"}
TITLES |= {"Shipped": "text", "Amount": "number"}
ROWS = [
    ["2024-06-03", "North", "Acme Pumps", "paid", "研發", "Yes", 10],
    ["2024-03-09", "East", "Birch", "open", "業務部", "No", 20],
    ["2024-04-01", "South", "Larch", "cancelled", "北區", "No", 30],
]


def invented(question, condition, by_cloud=False):
    sql = f"SELECT COUNT(*) FROM data WHERE {condition}"
    filters, table = filters_in(sql), {"name": "data", "columns": TITLES.items(), "rows": pack(ROWS)}
    result = run_query(sql, [table], 1000, [each.pattern for each in filters])
    asked = Question(question, date(2026, 10, 14), result["years"])
    return [each.value for each in ungrounded(filters, asked, result["absent"], by_cloud=by_cloud)]


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("northern sales", "Region = 'North'"),
        ("canceled orders", "LOWER(Status) LIKE '%cancelled%'"),
        ("unpaid orders", "Status <> 'paid' AND Status <> ''"),
        ("orders of acme", "Customer = 'Acme Pumps'"),
        ("the cities", "Region = 'City'"),
        ("orders of Zenith", "Customer = 'Zenith'"),
        ("研发花了多少", "部門 = '研發'"),
        ("北部的業績", "部門 = '北區'"),
        ("北區的總金額", "Region = 'North'"),
        ("R&D spending", "部門 = '研發'"),
        ("outstanding orders", "Status = 'open' /* outstanding */"),
        ("open orders", "Status IN ('open', 'pending')"),
        ("how many have shipped", "Shipped = 'Yes'"),
        ("large orders", "Amount > 1000 /* large */"),
        ("refunds", "Amount < 0"),
        ("more than 3", "Amount >= 4"),
        ("below -1,200.50", "Amount < -1200.5"),
        ("above 1.234,50 €", "Amount > 1234.5"),
        ("between 5k and 1.5 million", "Amount BETWEEN 5000 AND 1500000"),
        ("over two thousand five hundred", "Amount > 2500"),
        ("超過3.5萬", "Amount > 35000"),
        ("一萬五到兩百三十萬", "Amount BETWEEN 15000 AND 2300000"),
        ("一千零五元", "Amount = 1005"),
        ("over 12.5%", "Amount > 0.125"),
        ("twice the average", "Amount > 2 * (SELECT AVG(Amount) FROM data)"),
        ("in June", "Day LIKE '2024-06%'"),
        ("in June", "strftime('%m', Day) = '06' AND strftime('%Y', Day) = strftime('%Y', 'now')"),
        ("in Dec 2025", "Day >= '2025-12-01' AND Day < '2026-01-01'"),
        ("in February", "Day BETWEEN '2026-02-01' AND '2026-02-31 23:59:59'"),
        ("before 1 April 2026", "Day <= '2026-03-31'"),
        ("on 9/3/24", "Day = '2024-03-09'"),
        ("in Q2", "Day BETWEEN '2024-04-01' AND '2024-06-30'"),
        ("第三季", "month(Day) IN (7, 8, 9)"),
        ("113年十一月", "Day LIKE '2024-11-%'"),
        ("下半年", "Day >= '2026-07-01'"),
        ("last year", "Day >= '2025-01-01' AND Day < '2026-01-01' AND Day LIKE '2025%'"),
        ("去年三月", "Day LIKE '2025-03%'"),
        ("last month", "Day LIKE '2026-09%'"),
        ("上個月", "Day >= date('now', 'start of month', '-1 month')"),
        ("the past 30 days", "Day >= '2026-09-14'"),
        ("late orders", "Day < '2026-10-14' OR Day < date('now')"),
    ],
)
def test_a_right_filter_passes(question, condition):
    assert invented(question, condition) == []


@pytest.mark.parametrize(
    ("question", "condition", "values"),
    [
        ("Which product sold least?", "Region = 'East' AND Status = 'In stock'", ["East", "In stock"]),
        ("how many", "Status = 'Manual'", ["Manual"]),
        ("total by region", "Region = 'East' /* region */", ["East"]),
        ("total amount", "Region = 'East' /* eastern sales */", ["East"]),
        ("orders in the north", "Region IN ('North', 'South')", ["South"]),
        ("hours on a ticket", "Customer = 'A' AND Status LIKE '%A%'", ["A", "%A%"]),
        ("各部門的金額", "部門 = '業務部'", ["業務部"]),
        ("總金額", "Status = 'In stock'", ["In stock"]),
        ("outstanding orders", "Status = 'due' /* outstanding */", ["due"]),
        ("count in each status", "4 = 'status'", ["4"]),
        ("not low priority", "Amount < 3", ["3"]),
        ("超過三萬", "Amount > 3000", ["3000"]),
        ("total amount", "Day LIKE '2024-07%'", ["2024-07%"]),
        ("total amount", "Day LIKE '2026%'", ["2026%"]),
        ("total amount", "Day > date('now', '-1 month')", ["-1 month"]),
        ("in March 2024", "Day = '2024-03-01'", ["2024-03-01"]),
        ("in March 2026", "Day LIKE '2024-03%'", ["2024-03%"]),
        ("in June", "Day LIKE '2025-06%'", ["2025-06%"]),
        ("last year", "Day LIKE '2025-07%'", ["2025-07%"]),
        ("10 to 20 hours", "Day BETWEEN '2025-07-01' AND '2025-07-31'", ["2025-07-01", "2025-07-31"]),
    ],
)
def test_an_invented_filter_is_found(question, condition, values):
    assert sorted(invented(question, condition)) == sorted(values)


def test_a_clouds_synonym_passes_if_the_table_holds_it():
    assert invented("outstanding orders", "Status IN ('open', 'due')", by_cloud=True) == []
    assert invented("outstanding orders", "Status = 'due' AND Amount > 50", by_cloud=True) == ["due", "50"]


def test_a_case_that_labels_rows_is_no_filter_and_one_that_counts_them_is():
    sql = "SELECT CASE WHEN a < 30 THEN 'young' END, SUM(CASE WHEN b = 'x' THEN 2 END) FROM t LIMIT 5"
    assert [each.value for each in filters_in(sql)] == ["x"]
