"""How the glossary and the rules scale: load time, memory and scan time.

python -m benchmarks.glossary [terms|imports|texts|threads]
"""

import csv
import multiprocessing
import random
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from string import ascii_lowercase

import openpyxl

from config.guard import GuardSettings
from pipeline.guard.glossary import Glossary
from pipeline.guard.glossary_file import format_of
from pipeline.guard.glossary_rows import Row
from pipeline.guard.scanner import Scanner
from pipeline.guard.tables import MAX_ROWS

MESSAGE = (
    "請幫我把這段改得客氣一點：The March shipment is two weeks late, and we need a new date by Friday.\n"
)
GLOSSARIES = [  # The file's name, its rows, and the names in each row.
    ("empty.csv", 0, 1),
    ("small.csv", 10_000, 1),
    ("large.csv", 100_000, 1),
    ("largest.csv", MAX_ROWS - 1, 5),
    ("small.xlsx", 10_000, 1),
    ("large.xlsx", 100_000, 1),
]
REPEATED = {
    "prose": MESSAGE,
    "code": "def load(user_id: int) -> Row:\n    return db.get(f'user:{user_id}', *args)  # `cached`\n",
    "log": "2026-03-14 09:12:45,123 INFO 203.0.113.7 GET /orders/81723 200 1532 ms\n",
    "table of phones": "name,phone\nAnn,0933-221-100\n",
    "one letter": "a",
    "one digit": "1",
    "groups of digits": "1234 ",
    "password labels": "password: ",
    "Chinese password labels": "密碼是",
    "token labels": "token=",
    "street words": "中山路1",
    "host labels": "a.",
    "Markdown marks": "*a_[`",
    "digit words": "one ",
    "accents": "é",
}
LENGTHS = (20_000, 200_000)


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    """The processor time of the quickest run."""

    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(runs))


def invented_rows(count: int, names_a_row: int) -> Iterator[Row]:
    """Half of the names are Chinese and half Latin."""
    chance = random.Random(0)

    def name() -> str:
        if chance.random() < 0.5:
            return "".join(chr(chance.randrange(0x4E00, 0x5A00)) for _ in range(4))
        return " ".join("".join(chance.choices(ascii_lowercase, k=6)).title() for _ in range(2))

    for _ in range(count):
        yield Row(name(), "customer", tuple(name() for _ in range(names_a_row - 1)))


def write(path: Path, count: int, names_a_row: int) -> None:
    path.write_bytes(format_of(path.name).holding(invented_rows(count, names_a_row)))


def measure(path: Path) -> str:
    Scanner(GuardSettings(), Glossary(None)).scan(MESSAGE)
    started = time.process_time()
    glossary = Glossary(path)
    load = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    scan = seconds(partial(Scanner(GuardSettings(), glossary).scan, MESSAGE), runs=200)
    return f"{load:.2f} | {peak:.0f} | {scan * 1000:.2f}"


def terms() -> None:
    print("| Format | Names | Load, s | Peak memory, MB | Scan, ms |\n|---|--:|--:|--:|--:|")
    # A process for each step, so that each has its own peak.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        for name, count, names_a_row in GLOSSARIES:
            path = Path(folder, name)
            pool.submit(write, path, count, names_a_row).result()
            print(f"| {path.suffix[1:]} | {count * names_a_row:,} | {pool.submit(measure, path).result()} |")


def crm_export(count: int) -> Iterator[list[object]]:
    """Six columns. Every firm has a legal name, and so short forms."""
    yield ["Record ID", "Company name", "Company owner", "Phone Number", "City", "Industry"]
    for number, row in enumerate(invented_rows(count, 1)):
        name = row.term + (" Trading Pte. Ltd." if row.term.isascii() else "工業股份有限公司")
        yield [number, name, f"Owner {number % 50}", f"+65 6{number:07}", "Singapore", "Food"]


def imports(count: int = 100_000) -> None:
    """The whole command, with its start-up; then what the running bot takes to load the result."""
    print(f"| {count:,} rows | The command, s | Loading the result, s | Scan, ms |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder, book = Path(name), openpyxl.Workbook(write_only=True)
        (folder / "sluice.toml").write_text('state_dir = "db"\nkey_file = "key"\nglossary = "glossary.csv"\n')
        with (folder / "crm.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(crm_export(count))
        sheet = book.create_sheet()
        for line in crm_export(count):
            sheet.append(line)
        book.save(folder / "crm.xlsx")
        for export in ("crm.csv", "crm.xlsx"):
            (folder / "glossary.csv").write_text("term,kind,aliases\n")
            options = ["--kind=customer", "--column=Company name", "--yes", f"--config={folder}/sluice.toml"]
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [sys.executable, "-m", "bot", "glossary", "import", str(folder / export), *options]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            load, _, scan = measure(folder / "glossary.csv").split(" | ")
            print(f"| {export} | {spent:.1f} | {load} | {scan} |", flush=True)


def texts() -> None:
    print(f"| Text | {LENGTHS[0]:,} characters, ms | {LENGTHS[1]:,}, ms | Ratio |\n|---|--:|--:|--:|")
    scanner = Scanner(GuardSettings(), Glossary(None))
    for name, unit in REPEATED.items():
        short, long = (seconds(partial(scanner.scan, (unit * size)[:size]), runs=2) for size in LENGTHS)
        print(f"| {name} | {short * 1000:.0f} | {long * 1000:.0f} | {long / short:.1f} |", flush=True)


def threads() -> None:
    """How long a short scan takes while another thread scans long texts."""
    scan, done = Scanner(GuardSettings(), Glossary(None)).scan, threading.Event()

    def scan_long_texts() -> None:
        while not done.is_set():
            scan(REPEATED["code"] * 250 + MESSAGE)

    threading.Thread(target=scan_long_texts).start()
    waits = []
    for _ in range(400):
        time.sleep(0.007)
        started = time.perf_counter()
        scan(MESSAGE)
        waits.append(time.perf_counter() - started)
    done.set()
    print(f"A short scan beside a long one, 95th percentile: {sorted(waits)[380] * 1000:.1f} ms")


if __name__ == "__main__":
    parts = {"terms": terms, "imports": imports, "texts": texts, "threads": threads}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for part in sys.argv[1:] or parts:
        parts[part]()
