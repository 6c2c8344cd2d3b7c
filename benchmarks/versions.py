"""The time from update to reply in several checkouts, in one run. The first is the baseline.

python -m benchmarks.versions CHECKOUT[=PYTHON] CHECKOUT[=PYTHON] ...
"""

import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.overhead import through_telegram
from benchmarks.rig import Rig, open_rig, question

_WARM_UP, _COUNTED = 60, 180


def start(stack: ExitStack, version: str) -> Rig:
    checkout, _, python = version.partition("=")
    rig = stack.enter_context(open_rig(telegram="merge_wait_seconds = 0\nsends_per_second = 1000"))
    rig.command = lambda *words: [python or sys.executable, "-m", "bot", *words, "--config", str(rig.config)]
    rig.start(["env", "-C", checkout, f"PYTHONPATH={Path(checkout).absolute()}"])
    return rig


def main(versions: list[str]) -> None:
    times: dict[str, list[float]] = {version: [] for version in versions}
    with ExitStack() as stack:
        timers = {version: through_telegram(start(stack, version)) for version in versions}
        for number in range(_WARM_UP + _COUNTED):
            text, first = (
                question("ABC"[number % 3], number // _WARM_UP + number // 3),
                number % len(versions),
            )
            # They take turns on each message, so that a change in the machine's speed hits all.
            for version in versions[first:] + versions[:first]:
                time.sleep(0.01)
                times[version].append(timers[version](number, text))
    medians = {version: statistics.median(each[_WARM_UP:]) for version, each in times.items()}
    for version, median in medians.items():
        print(f"{median:6.1f} ms  {median / medians[versions[0]]:.2f}x  {version}")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
