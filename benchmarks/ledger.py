"""Times the commands, the admin pages and expiry on a small and a large ledger, with as many traces.

python -m benchmarks.ledger [ROWS ROWS]
python -m benchmarks.ledger --pages 1000000
"""

import argparse
import asyncio
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from typing import NamedTuple

import httpx

from benchmarks.ledger_filling import CHATS, DAY, RARE, fill
from benchmarks.rig import USERS, Rig, open_rig, question
from config.settings import Settings, load_settings
from pipeline.store.store import open_store
from pipeline.workers.embedded.server import free_address

MIDWAY = str(datetime.now(UTC).date() - timedelta(14))
LISTINGS = (
    "",
    f"--chat {RARE} --kind cloud_call",
    f"--worker {RARE}",
    f"--since {MIDWAY}",
    f"--until {MIDWAY}",
    f"--since {MIDWAY} --until {MIDWAY}T23:00:00",
    "--traces",
    f"--traces --user {RARE}",
    f"--traces --worker {RARE}",
)
WHOLE_READS = (f"--search {RARE}", "--format csv", "--traces --format jsonl", "verify")
PAGES = (
    "?days=90",
    "/chats",
    "/glossary",
    "/reports",
    "/audit",
    "/ledger",
    "/ledger/entry?id=1",
    f"/ledger?user={RARE}&kind=cloud_call",
    f"/ledger?worker={RARE}",
    f"/ledger?until={MIDWAY}",
    f"/ledger?since={MIDWAY}",
)
_REFRESH_SECONDS = 2
# A child's rusage counts its parent's memory too; its own high-water mark does not.
_REPORTING_MEMORY = (
    "import atexit, runpy, sys;"
    "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()));"
    "runpy.run_module('bot', run_name='__main__')"
)


class Figure(NamedTuple):
    title: str
    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s" + (f", {self.megabytes:.0f} MB" if self.megabytes else "")


def timed(action: Callable[[], object], runs: int = 1) -> float:
    def once() -> float:
        started = time.monotonic()
        action()
        return time.monotonic() - started

    return median(once() for _ in range(runs))


def childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def audit(rig: Rig, options: str) -> Figure:
    """In CPU time, which other work on the machine disturbs less."""
    command = [sys.executable, "-c", _REPORTING_MEMORY, "audit", *options.split(), f"--config={rig.config}"]
    before = childrens_cpu_seconds()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    kilobytes = int(done.stderr.split("VmHWM:")[1].split()[0])
    return Figure(f"sluice audit {options}", childrens_cpu_seconds() - before, kilobytes / 1024)


def admin_pages(rig: Rig, pages_only: bool) -> Iterator[Figure]:
    link = httpx.URL(subprocess.check_output(rig.command("dashboard"), text=True).strip())
    with httpx.Client(
        base_url=link.join("/"),
        follow_redirects=True,
        trust_env=False,
        timeout=600,
        event_hooks={"response": [lambda response: response.is_error and response.raise_for_status()]},
    ) as web:
        page = web.post("/admin/login", data={"token": link.params["token"]})
        form = {"csrf": re.findall(r'name="csrf" value="([^"]+)"', page.text)[0], "words": RARE}
        for path in PAGES:
            yield Figure(f"GET /admin{path}", timed(partial(web.get, f"/admin{path}"), runs=3))
        yield Figure("one press of Search", timed(partial(web.post, "/admin/ledger/search", data=form), 3))
        for person in (f"Employee {CHATS[7]}", "Employee"):
            search = partial(web.post, "/admin/ledger/search", data={"csrf": form["csrf"], "person": person})
            yield Figure(f"the ledger of {person}", timed(search, 3))
        yield from audit_page(rig, web, form["csrf"])
        if pages_only:
            return  # The audit has verified the chain.
        with ThreadPoolExecutor(1) as admin:
            verifying = admin.submit(timed, partial(web.post, "/admin/ledger/verify", data=form))
            meanwhile = answer_seconds(rig, USERS[-1])
        yield Figure("Verify; the bot's peak memory", verifying.result(), rig.megabytes("VmHWM"))
        yield Figure("a message during Verify", meanwhile)


def audit_page(rig: Rig, web: httpx.Client, csrf: str) -> Iterator[Figure]:
    started, pages, answers = time.monotonic(), [], []
    page = web.post("/admin/audit", data={"csrf": csrf})
    while progress := re.search(r'<progress max="(\d+)" value="(\d+)"', page.text):
        at = time.monotonic() - started
        answers.append(answer_seconds(rig, USERS[-10 - len(answers) % 100]))
        print(
            f"    {at:4.0f} s: {int(progress[2]):,} of {int(progress[1]):,} read;"
            f" a message took {answers[-1]:.3f} s",
            flush=True,
        )
        time.sleep(_REFRESH_SECONDS)
        page = web.get("/admin/audit")
        pages.append(page.elapsed.total_seconds())
    assert "The ledger is whole" in page.text, "The audit did not reach its end."
    yield Figure("the audit, with the chain's check", time.monotonic() - started, rig.megabytes("VmHWM"))
    if pages:
        yield Figure("its page meanwhile", median(pages))
        yield Figure("a message during the audit", median(answers))
        yield Figure("the slowest of those", max(answers))


def answer_seconds(rig: Rig, user: int) -> float:
    asked = rig.ask(user, question("C", 0))
    rig.wait_for_all()
    return asked.wait


def in_telegram(rig: Rig) -> Iterator[Figure]:
    def send(command: str, user: int) -> None:
        rig.telegram.say(user, command)
        assert rig.wait(lambda: rig.other_texts[user])

    yield Figure("a message", median(answer_seconds(rig, user) for user in USERS[-4:-1]))
    yield Figure("/usage", timed(partial(send, "/usage", int(CHATS[0]))))


async def erasing(settings: Settings) -> list[Figure]:
    async with open_store(settings) as store:
        started = time.monotonic()
        await store.erasure.forget(CHATS[1], by=CHATS[1])
        forgotten = time.monotonic()
        expiry = asyncio.create_task(store.erasure.expire(time.time() + 15 * DAY))
        waits = []
        while not expiry.done():
            asked = time.monotonic()
            await store.policy.of(CHATS[0])
            waits.append(time.monotonic() - asked)
        await expiry
        return [
            Figure("forgetting one chat", forgotten - started),
            Figure("expiring half of the payloads", time.monotonic() - forgotten),
            Figure("the longest wait for the database meanwhile", max(waits)),
        ]


async def filled(settings: Settings, rows: int, pages_only: bool) -> None:
    started = time.process_time()
    async with open_store(settings) as store:
        # The pages read the totals and not the traces, so a few of those will do.
        await fill(store, rows, calls_per_trace=100 if pages_only else 1)
    megabytes, seconds = store.database.file.stat().st_size / 1e6, time.process_time() - started
    print(f"{rows:,} rows take {megabytes:,.0f} MB, and took {seconds:.1f} s of CPU to write.", flush=True)


def measure(rows: int, pages_only: bool) -> Iterator[Figure]:
    with open_rig(tables=f'[http]\nlisten = "{free_address()}"') as rig:
        settings = load_settings(rig.config)
        asyncio.run(filled(settings, rows, pages_only))
        commands = ("verify",) if pages_only else (*LISTINGS, *WHOLE_READS)
        yield from (audit(rig, options) for options in commands)
        rig.start()
        yield from in_telegram(rig)
        yield from admin_pages(rig, pages_only)
        rig.stop()
        if not pages_only:
            yield from asyncio.run(erasing(settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--pages", action="store_true", help="only the pages, and the audit to its end")
    first: dict[str, float] = {}
    arguments = parser.parse_args()
    for rows in arguments.rows:
        for figure in measure(rows, arguments.pages):
            growth = figure.seconds / first.setdefault(figure.title, figure.seconds)
            print(f"  {figure.title:62}{figure!s:>20}{growth:6.1f}x", flush=True)


if __name__ == "__main__":
    main()
