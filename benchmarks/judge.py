"""Measures the guard through `sluice check --jsonl`, beside Presidio and another checkout. Needs Linux.

python -m benchmarks.judge --data FOLDER --presidio PYTHON --baseline CHECKOUT
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import judge_rates as rates
from benchmarks import judge_sets as sets
from benchmarks.judge_rates import Outcome

_LONG_CHARACTERS, _LONG_TEXTS = 20_000, 3
_TIMED_MESSAGES = 150


class Checker:
    """A process that answers each line of JSON with one."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.ask("Waits until the process is ready.")

    def ask(self, text: str) -> tuple[str | None, float]:
        assert self._process.stdin and self._process.stdout
        print(json.dumps({"id": 0, "text": text}), file=self._process.stdin, flush=True)
        row = json.loads(self._process.stdout.readline())
        return row["outbound"], row["ms"]

    def peak_megabytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 // 10**6


Checkers = dict[str, Checker]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"any of {', '.join(_PARTS)}; default: all")
    add("--data", type=Path, help="a folder with real/, arena-hard-half.jsonl and presidio-synth.json")
    add("--presidio", help="a Python with Presidio and its spaCy models")
    add("--baseline", type=Path, help="another checkout of Sluice")
    add("--strict", action="store_true", help="measure the strict thresholds too")
    add("--adapter", type=Path, help="measure this adapter instead of the shipped one")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(_PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with _checkers(options) as checkers:
        _print_row("", list(checkers))
        _print_row("---", ["---"] * len(checkers))
        for part in options.parts or _PARTS:
            _PARTS[part](checkers, options.data)


def _print_written(checkers: Checkers, _: Path | None) -> None:
    for name in ("office", "everyday"):
        outcomes, _ = _run(checkers, sets.as_cases(sets.written_examples("blind", f"{name}*")))
        _print_row(
            f"{name}: A messages that reach the cloud", [rates.reaching_cloud(o, "A") for o in outcomes]
        )
        _print_row(f"{name}: private strings that reach it", map(rates.leaked_strings, outcomes))
        _print_row(f"{name}: B messages that reach it, fully masked", map(rates.masked_b, outcomes))
        _print_row(f"{name}: C messages that reach it unchanged", map(rates.unchanged_c, outcomes))


def _print_real(checkers: Checkers, data: Path | None) -> None:
    for source, cases in sets.real_cases(data / "real").items() if data else ():
        outcomes, _ = _run(checkers, cases)
        if cases[0].level == "C":
            _print_row(f"{source}: harmless texts that are unchanged", map(rates.unchanged_c, outcomes))
        elif cases[0].level == "B":
            _print_row(f"{source}: names that reach the cloud", map(rates.leaked_strings, outcomes))
        else:
            _print_row(
                f"{source}: facts that reach the cloud", [rates.reaching_cloud(o, "A") for o in outcomes]
            )


def _print_source(checkers: Checkers, _: Path | None) -> None:
    outcomes, _ = _run(checkers, sets.source_cases())
    _print_row("source files that reach the cloud", [rates.reaching_cloud(o, "C") for o in outcomes])


def _print_public(checkers: Checkers, data: Path | None) -> None:
    if data:
        arena, _ = _run(checkers, sets.arena_cases(data / "arena-hard-half.jsonl"))
        _print_row("arena-hard: prompts that are unchanged", map(rates.unchanged_c, arena))
        synth, _ = _run(checkers, sets.synth_cases(data / "presidio-synth.json"))
        _print_row("presidio-synth: values that reach the cloud", map(rates.leaked_strings, synth))


def _print_costs(checkers: Checkers, _: Path | None) -> None:
    """No text comes twice, since the judge remembers its last readings."""
    random, messages = Random(1), sets.routing_cases()
    harmless = [each.text for each in messages if each.level == "C"]
    code = "\n".join(each.text for each in reversed(sets.source_cases()))
    mixed = ("\n".join(random.choices(harmless, k=_LONG_CHARACTERS // 10)) for _ in range(_LONG_TEXTS))
    for label, texts in {
        "a short message": [each.text for each in random.sample(messages, _TIMED_MESSAGES)],
        "20,000 characters of code": [code[at * _LONG_CHARACTERS :] for at in range(_LONG_TEXTS)],
        "20,000 characters of harmless messages": mixed,
    }.items():
        _, times = _run(checkers, [Outcome(text[:_LONG_CHARACTERS], None) for text in texts])
        medians = list(map(median, times))
        _print_row(f"median time for {label}", [f"{ms:.0f} ms ({ms / medians[0]:.2f})" for ms in medians])
    _print_row("peak memory", [f"{checker.peak_megabytes()} MB" for checker in checkers.values()])


_PARTS = {
    "written": _print_written,
    "real": _print_real,
    "source": _print_source,
    "public": _print_public,
    "costs": _print_costs,
}


@contextmanager
def _checkers(options: argparse.Namespace) -> Iterator[Checkers]:
    with TemporaryDirectory() as folder, ExitStack() as stack:

        def start(command: list[Any], **where: Any) -> Checker:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            return Checker(stack.enter_context(subprocess.Popen(command, **pipes, **where)))

        def sluice(checkout: Path, *settings: str) -> Checker:
            config = Path(folder) / "sluice.toml"
            config.write_text("\n".join(["[judge.encoder]", *settings]))
            command = [sys.executable, "-m", "bot", "check", "--jsonl", "--config", config]
            return start(command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout.absolute())})

        here = Path(__file__).parent.parent
        adapter = [f"adapter = {json.dumps(str(options.adapter.absolute()))}"] if options.adapter else []
        checkers = {"Baseline": sluice(options.baseline)} if options.baseline else {}
        checkers["Sluice"] = sluice(here, *adapter)
        if options.strict:
            checkers["Sluice, strict"] = sluice(here, "strict = true", *adapter)
        if options.presidio:
            checkers["Presidio"] = start([options.presidio, Path(__file__).with_name("judge_presidio.py")])
        yield checkers


def _run(checkers: Checkers, cases: Sequence[Outcome]) -> tuple[list[list[Outcome]], list[list[float]]]:
    """Takes turns message by message, so that all meet the same load on the machine."""
    by_case = [[checker.ask(case.text) for checker in checkers.values()] for case in cases]
    by_checker = list(zip(*by_case, strict=True))
    outcomes = [
        [replace(case, outbound=outbound) for case, (outbound, _) in zip(cases, answers, strict=True)]
        for answers in by_checker
    ]
    return outcomes, [[ms for _, ms in answers] for answers in by_checker]


def _print_row(label: str, cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, [label, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
