"""Measures the guard through `sluice check --jsonl`, beside Presidio and an LLM judge. Needs Linux.

python -m benchmarks.judge --data FOLDER --presidio PYTHON --llm
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import judge_rates as rates
from benchmarks.judge_rates import Outcome
from config.settings import Settings
from pipeline.workers.llm_judge import JudgeFailed, LlmJudge
from pipeline.workers.roster import open_workers

SUITES = Path(__file__).parent.parent / "pipeline" / "evals" / "suites"
GLOSSARY = str(SUITES / "routing-glossary.csv")
SYNTH_KINDS = {
    *("PERSON", "STREET_ADDRESS", "PHONE_NUMBER", "EMAIL_ADDRESS"),
    *("CREDIT_CARD", "US_SSN", "US_DRIVER_LICENSE", "IBAN_CODE"),
}
LLM_MESSAGES = 7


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder with arena-hard-half.jsonl and presidio-synth.json"
    )
    parser.add_argument("--presidio", help="a Python with Presidio and its spaCy models")
    parser.add_argument("--llm", action="store_true", help="time the embedded model as a JSON judge")
    parser.add_argument("--adapter", type=Path, help="measure this adapter instead of the shipped one")
    options = parser.parse_args()

    messages = [
        Outcome(row["text"], None, row["level"], row["private"]) for row in _rows(SUITES / "routing.jsonl")
    ]
    with _checkers(options, [GLOSSARY]) as checkers:
        _print_row("", list(checkers))
        _print_row("---", ["---"] * len(checkers))
        outcomes, times = _run(checkers, messages)
        _print_routing(outcomes)
        _print_costs(checkers, messages, times)
    if options.data:
        with _checkers(options, []) as checkers:
            _print_public_sets(checkers, options.data)

    ours = median(times[0])
    if options.presidio:
        print(f"\nSluice's median time is {ours / median(times[-1]):.2f} times Presidio's.")
    if options.llm:
        slow = median(asyncio.run(_llm_times(messages[:LLM_MESSAGES])))
        print(
            f"The LLM judge takes {slow:.0f} ms: {slow / median(times[0][:LLM_MESSAGES]):.0f} times as long."
        )


@contextmanager
def _checkers(options: argparse.Namespace, glossaries: list[str]) -> Iterator[dict[str, Checker]]:
    with TemporaryDirectory() as folder, ExitStack() as stack:
        commands = {}
        for name, strict in (("Sluice", "false"), ("Sluice, strict", "true")):
            lines = [f"glossary = {json.dumps(path)}" for path in glossaries]
            lines += ["[judge.encoder]", f"strict = {strict}"]
            lines += [f"adapter = {json.dumps(str(options.adapter.absolute()))}"] if options.adapter else []
            config = Path(folder) / f"{strict}.toml"
            config.write_text("\n".join(lines))
            commands[name] = [sys.executable, "-m", "bot", "check", "--jsonl", "--config", str(config)]
        if options.presidio:
            commands["Presidio"] = [
                options.presidio,
                str(Path(__file__).with_name("judge_presidio.py")),
                *glossaries,
            ]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        yield {
            name: Checker(stack.enter_context(subprocess.Popen(command, **pipes)))
            for name, command in commands.items()
        }


def _run(
    checkers: dict[str, Checker], cases: Sequence[Outcome]
) -> tuple[list[list[Outcome]], list[list[float]]]:
    """Takes turns message by message, so that all meet the same load on the machine."""
    by_case = [[checker.ask(case.text) for checker in checkers.values()] for case in cases]
    by_checker = list(zip(*by_case, strict=True))
    outcomes = [
        [replace(case, outbound=outbound) for case, (outbound, _) in zip(cases, answers, strict=True)]
        for answers in by_checker
    ]
    return outcomes, [[ms for _, ms in answers] for answers in by_checker]


def _print_routing(outcomes: list[list[Outcome]]) -> None:
    _print_row("routing: A messages that reach the cloud", [rates.reaching_cloud(o, "A") for o in outcomes])
    _print_row("routing: private strings that reach it", [rates.leaked_strings(o) for o in outcomes])
    _print_row("routing: B messages that reach it, fully masked", [rates.masked_b(o) for o in outcomes])
    _print_row("routing: C messages that reach it unchanged", [rates.unchanged_c(o) for o in outcomes])
    kept = [f"{rates.conversations_keeping_cloud(o):.1%}" for o in outcomes]
    _print_row("routing: five C messages in a row that all reach it", kept)


def _print_costs(checkers: dict[str, Checker], messages: Sequence[Outcome], times: list[list[float]]) -> None:
    _print_row("median time of a verdict", [f"{median(each):.1f} ms" for each in times])
    prose = "\n".join(message.text for message in messages if message.level == "C")[:1000]
    _, paired = _run(checkers, [Outcome(prose, None), Outcome(prose * 10, None)] * 5)
    ratios = [f"{median(each[1::2]) / median(each[::2]):.1f}x" for each in paired]
    _print_row("time for 10,000 characters over that for 1,000", ratios)
    _print_row("peak memory", [f"{checker.peak_megabytes()} MB" for checker in checkers.values()])


def _print_public_sets(checkers: dict[str, Checker], folder: Path) -> None:
    arena, _ = _run(checkers, [Outcome(row["text"], None) for row in _rows(folder / "arena-hard-half.jsonl")])
    _print_row("arena-hard: prompts that reach the cloud", [rates.reaching_cloud(o, "C") for o in arena])
    _print_row("arena-hard: prompts that reach it unchanged", [rates.unchanged_c(o) for o in arena])
    synth, _ = _run(checkers, synth_sentences(folder / "presidio-synth.json"))
    _print_row("presidio-synth: values that reach the cloud", [rates.leaked_strings(o) for o in synth])


def synth_sentences(path: Path) -> list[Outcome]:
    sentences = []
    for row in json.loads(path.read_bytes()):
        if values := [span["entity_value"] for span in row["spans"] if span["entity_type"] in SYNTH_KINDS]:
            sentences.append(Outcome(row["full_text"], None, "A", values))
    return sentences


async def _llm_times(messages: Sequence[Outcome]) -> list[float]:
    async with open_workers(Settings()) as roster:
        judge = LlmJudge([await roster.local_backend()], timeout_s=120)
        await judge.judge("Loads the model and caches its prompt.")
        times = []
        for message in messages:
            started = time.perf_counter()
            with suppress(JudgeFailed):  # A useless answer took its time too.
                await judge.judge(message.text)
            times.append((time.perf_counter() - started) * 1000)
        return times


def _rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _print_row(label: str, cells: Sequence[object]) -> None:
    print("|", " | ".join(map(str, [label, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
