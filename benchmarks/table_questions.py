"""How many questions about a table the embedded model gets right, from the file to the reply.

The tables are generated, and each right answer is computed here in Python.
"""

import argparse
import asyncio
import csv
import io
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.pool import sluice_in
from pipeline.request import Attachment, Request

Rows = list[dict[str, Any]]
Question = tuple[Attachment, str, list[Any]]
"""The last is every value that the result must show."""


def generated(count: int, **columns: Callable[[random.Random], Any]) -> Rows:
    chance = random.Random(count)
    return [{title.replace("_", " "): make(chance) for title, make in columns.items()} for _ in range(count)]


def one_of(values: str) -> Callable[[random.Random], str]:
    return lambda chance: chance.choice(values.split())


def day(chance: random.Random) -> str:
    return str(date(2026, 1, 1) + timedelta(chance.randrange(270)))


def saved(name: str, rows: Rows, separator: str = ",") -> Attachment:
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows([[name], [], rows[0], *(row.values() for row in rows)])
    return Attachment(f"{name}.csv", output.getvalue().encode())


def where(rows: Rows, title: str, start: str) -> Rows:
    return [row for row in rows if row[title].startswith(start)]


def values(rows: Iterable[dict[str, Any]], title: str) -> list[Any]:
    return [row[title] for row in rows]


def sums(rows: Rows, group: str, title: str) -> Counter[str]:
    return Counter({key: sum(values(where(rows, group, key), title)) for key in set(values(rows, group))})


def questions() -> list[Question]:
    o = generated(
        300,
        Order_date=day,
        Region=one_of("North South East West"),
        Product=one_of("Valve Pump Gasket Hose Filter"),
        Status=one_of("paid paid open cancelled"),
        Quantity=lambda chance: chance.randint(1, 60),
        Amount=lambda chance: chance.randint(500, 900_000) / 100,
    )
    t = generated(
        200,
        Opened=day,
        Team=one_of("Network Desktop Database"),
        Priority=one_of("low normal urgent"),
        Hours=lambda chance: chance.randint(1, 160) / 4,
        Rating=lambda chance: chance.randint(1, 5),
    )
    z = generated(
        250,
        日期=day,
        部門=one_of("業務 研發 行政"),
        類別=one_of("交通 餐費 住宿 文具"),
        金額=lambda chance: chance.randint(50, 9000),
    )
    amounts, hours, paid = values(o, "Amount"), values(t, "Hours"), where(o, "Status", "paid")
    asked: dict[Attachment, list[tuple[str, Any]]] = {
        saved("orders", o): [
            ("What is the total amount?", sum(amounts)),
            ("How many orders are there?", len(o)),
            ("What's the average order amount?", fmean(amounts)),
            ("total amount for the North region", sum(values(where(o, "Region", "North"), "Amount"))),
            ("How many orders were cancelled?", len(where(o, "Status", "cancelled"))),
            ("Which region has the highest total amount?", sums(o, "Region", "Amount").most_common()[0][0]),
            ("Show total quantity by product", list(sums(o, "Product", "Quantity").values())),
            ("What was the largest single amount?", max(amounts)),
            ("How much did we sell in March 2026?", sum(values(where(o, "Order date", "2026-03"), "Amount"))),
            ("How many orders are over 8000?", sum(each > 8000 for each in amounts)),
            ("How many pumps did we sell in all?", sum(values(where(o, "Product", "Pump"), "Quantity"))),
            ("sum of paid orders in the West", sum(values(where(paid, "Region", "West"), "Amount"))),
            ("How many different products are there?", 5),
            ("What are the three largest amounts?", sorted(amounts)[-3:]),
            ("When was the last order?", max(values(o, "Order date"))),
            ("Count the orders in each status", list(Counter(values(o, "Status")).values())),
            ("Which product sold the fewest units?", sums(o, "Product", "Quantity").most_common()[-1][0]),
            ("What percentage of the orders are paid?", 100 * len(paid) / len(o)),
        ],
        saved("tickets", t, ";"): [
            ("how many hours in total", sum(hours)),
            ("How many urgent tickets do we have?", len(where(t, "Priority", "urgent"))),
            ("Average rating of the Network team?", fmean(values(where(t, "Team", "Network"), "Rating"))),
            ("Which team has the most tickets?", Counter(values(t, "Team")).most_common()[0][0]),
            ("hours per team please", list(sums(t, "Team", "Hours").values())),
            ("How many tickets were opened in June?", len(where(t, "Opened", "2026-06"))),
            ("How many tickets took between 10 and 20 hours?", sum(10 <= each <= 20 for each in hours)),
            ("How many tickets got a rating below 3?", sum(each < 3 for each in values(t, "Rating"))),
            ("What is the shortest time spent on a ticket?", min(hours)),
            ("How many tickets are not low priority?", len(t) - len(where(t, "Priority", "low"))),
            ("How many were opened before 1 April 2026?", sum(row["Opened"] < "2026-04" for row in t)),
            (
                "Which month had the most tickets?",
                Counter(row["Opened"][:7] for row in t).most_common()[0][0],
            ),
        ],
        saved("費用", z): [
            ("總金額是多少？", sum(values(z, "金額"))),
            ("一共有幾筆？", len(z)),
            ("研發部門花了多少錢？", sum(values(where(z, "部門", "研發"), "金額"))),
            ("各類別的金額合計", list(sums(z, "類別", "金額").values())),
            ("哪個部門花最多？", sums(z, "部門", "金額").most_common()[0][0]),
            ("住宿平均一筆多少？", fmean(values(where(z, "類別", "住宿"), "金額"))),
            ("五月的費用總共多少", sum(values(where(z, "日期", "2026-05"), "金額"))),
            ("金额超过5000的有几笔？", sum(each > 5000 for each in values(z, "金額"))),
            ("最大的一笔是多少钱？", max(values(z, "金額"))),
            (
                "業務部的交通費合計多少？",
                sum(values(where(where(z, "部門", "業務"), "類別", "交通"), "金額")),
            ),
        ],
    }
    return [(file, text, x if isinstance(x, list) else [x]) for file in asked for text, x in asked[file]]


def is_right(reply: str, wanted: list[Any]) -> bool:
    """The result has a row for each value, and no more."""
    if "```sql" not in reply or not reply.startswith("```"):
        return False
    rows = reply.split("```")[1].strip().splitlines()[1:]
    numbers = [float(each) for each in re.findall(r"\d+\.?\d*", "\n".join(rows).replace(",", ""))]
    return len(rows) == len(wanted) and all(
        each in "\n".join(rows) if isinstance(each, str) else any(abs(each - n) < 0.006 for n in numbers)
        for each in wanted
    )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ollama", nargs=2, metavar=("URL", "MODEL"), help="in place of the embedded model")
    parser.add_argument("--first", type=int, default=1)
    parser.add_argument("--last", type=int)
    options = parser.parse_args()
    chosen = list(enumerate(questions(), 1))
    url, model = options.ollama or (None, None)
    workers = {"local": {"kind": "ollama", "zone": "local", "url": url, "model": model}} if url else {}
    outcomes = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        async with sluice_in(Path(folder), workers=workers, limits={"ask_first_seconds": 1}) as sluice:
            for number, (file, text, wanted) in chosen[options.first - 1 : options.last]:
                started = time.monotonic()
                answer = await sluice.responder.answer(Request(str(number), "me", text, attachments=(file,)))
                query = answer.text.partition("```sql")[2].strip("`\n")
                outcome = "right" if is_right(answer.text, wanted) else "wrong" if query else "no query"
                outcomes[outcome] += 1
                print(
                    f"{number:2} {outcome:8} {time.monotonic() - started:3.0f} s  {text}  {query}", flush=True
                )
    print(dict(outcomes))


if __name__ == "__main__":
    asyncio.run(main())
