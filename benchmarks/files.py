"""How reading grows with pages and rows, and how long a voice note takes beside its own length."""

import argparse
import asyncio
import csv
import io
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from datetime import date, timedelta
from pathlib import Path

import openpyxl
from PIL import Image, ImageDraw, ImageFont

from config.settings import Settings
from pipeline.files.reader import FileReader
from pipeline.files.speech import decode
from pipeline.request import Attachment
from tests.files import samples

LINE = "A lookup reads one page for each level, 1,250 in all"


def rows(count: int) -> list[list[object]]:
    chance = random.Random(0)
    return [["Order", "Date", "Region", "Quantity", "Amount"]] + [
        [
            f"SO-{n}",
            date(2026, 1, 1) + timedelta(n % 365),
            chance.choice("NSEW"),
            n % 40,
            n * 7 % 99_991 / 100,
        ]
        for n in range(count)
    ]


def as_csv(count: int) -> Attachment:
    csv.writer(output := io.StringIO()).writerows(rows(count))
    return Attachment("a.csv", output.getvalue().encode())


def as_xlsx(count: int) -> Attachment:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows(count):
        sheet.append(row)
    return Attachment("a.xlsx", samples.saved(book.save))


def as_pdf(count: int) -> Attachment:
    page = f"BT /F1 9 Tf 50 700 Td {f'({LINE}) Tj 0 -14 Td ' * 20} ET".encode()
    return Attachment("a.pdf", samples.pdf(*[page] * count))


def as_scan(count: int) -> Attachment:
    page = Image.new("L", (1240, 1754), "white")
    ImageDraw.Draw(page).text((90, 90), f"{LINE}\n" * 8, "black", ImageFont.load_default(28), spacing=16)
    more = [page] * (count - 1)
    return Attachment(
        "a.pdf", samples.saved(lambda out: page.save(out, "PDF", save_all=True, append_images=more))
    )


CASES: dict[str, tuple[Callable[[int], Attachment], int]] = {
    "CSV rows": (as_csv, 10_000),
    "xlsx rows": (as_xlsx, 10_000),
    "PDF pages": (as_pdf, 20),
    "scanned pages": (as_scan, 1),
}


async def seconds(reader: FileReader, attachment: Attachment) -> float:
    """To read it and, if it is a table, to run one query."""
    started = time.perf_counter()
    file = await reader.read(attachment)
    for table, packed in zip(file.tables, file.rows, strict=True):
        await reader.query(f'SELECT Region, SUM(Amount) FROM "{table.name}" GROUP BY 1', [(table, packed)])
    return time.perf_counter() - started


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path, default=sorted(samples.SAVED.glob("*.ogg")))
    recordings = [Attachment(path.name, path.read_bytes()) for path in parser.parse_args().recordings]
    async with aclosing(FileReader(Settings())) as reader:
        for name, (make, count) in CASES.items():
            small, large = make(count), make(10 * count)
            await seconds(reader, small)
            short, long = await seconds(reader, small), await seconds(reader, large)
            print(
                f"{name}: {count:,} in {short:.2f} s, ten times as many in {long:.2f} s ({long / short:.1f}x)"
            )
        for number, recording in enumerate([recordings[0], *recordings]):
            lasts, took = len(decode(recording.data, 60)) / 16_000, await seconds(reader, recording)
            print(
                f"{recording.name}: {lasts:.1f} s of speech in {took:.1f} s ({took / lasts:.2f}x)",
                "" if number else "first",
            )


if __name__ == "__main__":
    asyncio.run(main())
