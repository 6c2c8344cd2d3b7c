"""Messages arrive before, during and after each fault: python -m benchmarks.faults [NAME ...]"""

import math
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from benchmarks.rig import USERS, Rig, everyday_traffic, open_rig, question
from tests.fakes.model import Reply

_CHATS = 12
_METHODS = ("getUpdates", "sendMessage", "editMessageText")


@contextmanager
def telegram_fails(status: int, rig: Rig, **parameters: int) -> Iterator[None]:
    for method in _METHODS[:1] if status == 409 else _METHODS:
        rig.telegram.fail(method, status, times=math.inf, **parameters)
    yield
    rig.telegram.mend()


@contextmanager
def telegram_stalls(rig: Rig) -> Iterator[None]:
    for method in _METHODS:
        rig.telegram.stall(method, times=3)
    yield
    rig.telegram.mend()


@contextmanager
def telegram_confirms_late(rig: Rig) -> Iterator[None]:
    """Each send takes effect at once, and returns after twice the timeout."""
    note = rig.telegram.on_call
    rig.telegram.on_call = lambda call: (note(call), call.method == "sendMessage" and time.sleep(4))
    yield
    rig.telegram.on_call = note


@contextmanager
def another_user_blocks_the_bot(rig: Rig) -> Iterator[None]:
    rig.telegram.blocked.add(USERS[-1])
    for number in range(5):
        rig.telegram.say(USERS[-1], question("C", number))
    yield


@contextmanager
def worker_fails(zone: str, rig: Rig, **fault: bool) -> Iterator[None]:
    server = getattr(rig, zone)
    sound = server.reply

    def broken(body: dict[str, object]) -> Reply:
        sound(body)
        return Reply("Half an ans", **fault)

    server.reply = broken
    yield
    server.reply = sound


def database(rig: Rig) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(rig.folder / "state" / "sluice.db", isolation_level=None))


@contextmanager
def database_locked(rig: Rig) -> Iterator[None]:
    with database(rig) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield
        # Past SQLite's own patience, so that Sluice meets the error.
        rig.wait(lambda: False, 6)


@contextmanager
def vault_damaged(rig: Rig) -> Iterator[None]:
    with database(rig) as connection:
        connection.execute("UPDATE conversations SET vault = randomblob(64) WHERE chat = ?", (USERS[0],))
    yield


@contextmanager
def disk_full(rig: Rig) -> Iterator[None]:
    filler = Path(f"/proc/{rig.process.pid}/root", *rig.folder.parts[1:], "state", "filler")
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    yield
    filler.unlink()


def on_small_disk(rig: Rig) -> list[str]:
    """Puts the state on 16 MB, in a mount namespace that only this Sluice is in."""
    (state := rig.folder / "state").mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
    return ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, str(state)]


FAULTS: dict[str, Callable[[Rig], AbstractContextManager[None]]] = {
    "429": partial(telegram_fails, 429, retry_after=1),
    "409": partial(telegram_fails, 409),
    "502": partial(telegram_fails, 502),
    "stall": telegram_stalls,
    "slow": telegram_confirms_late,
    "blocked": another_user_blocks_the_bot,
    **{
        f"{zone}-{fault}": partial(worker_fails, zone, **{fault: True})
        for zone in ("cloud", "local")
        for fault in ("hang", "cut", "garbage")
    },
    "locked": database_locked,
    "full": disk_full,
    "damaged": vault_damaged,
}


def run(name: str) -> None:
    timeouts = "timeout_seconds = 2\npoll_seconds = 1\nmerge_wait_seconds = 0"
    with open_rig(telegram=timeouts, workers="timeout_s = 1") as rig:
        rig.start(on_small_disk(rig) if name == "full" else ())
        everyday_traffic(rig, _CHATS, 30, _CHATS)
        rig.wait_for_all()

        def told() -> int:
            return sum(len(rig.other_texts[user]) for user in USERS[:_CHATS])

        with FAULTS[name](rig):
            everyday_traffic(rig, _CHATS, 6, 2 * _CHATS)
        after = everyday_traffic(rig, _CHATS, 30, _CHATS)
        rig.wait(lambda: sum(bool(each.replies) for each in rig.asked) + told() >= len(rig.asked), 90)
        recovered = rig.process.poll() is None and all(each.replies for each in after)
        print(f"{name:14} {rig.tally()}; {told()} told why; recovered: {recovered}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or FAULTS:
        run(chosen)
