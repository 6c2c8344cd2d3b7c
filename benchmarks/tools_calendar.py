"""Calendar requests on a real model: the agent, beside a plain "answer in JSON" prompt."""

import argparse
import asyncio
import statistics
import time
import tomllib
from pathlib import Path
from typing import Any, get_args

from benchmarks import tools_plain
from benchmarks.tools_office import DATA, OFFICE, is_right, make_request
from benchmarks.tools_runs import MODEL, Results, Row, ask_plainly, call_in, throwaway_sluice, watch_calls
from pipeline.sluice import Sluice
from pipeline.tools.calendar.request import Missing
from pipeline.tools.words import word_set

_LABEL_KEYS = word_set("say book move cancel told list rooms ask refuse minutes guests room event")


def load_cases(file: Path) -> list[tuple[str, dict[str, Any]]]:
    sets = tomllib.loads(file.read_text(encoding="utf-8"))
    cases = [(language, case) for language, each in sets.items() for case in each]
    unknown = {key for _, case in cases for key in case.keys() - _LABEL_KEYS}
    unknown |= {
        f"ask = {case['ask']}" for _, case in cases if case.get("ask", "when") not in get_args(Missing)
    }
    if unknown:
        raise SystemExit(f"{file} has labels that cannot be scored: {', '.join(sorted(unknown))}")
    return cases


async def by_agent(sluice: Sluice, text: str, valid: list[bool]) -> Row:
    valid.clear()
    answer, outcome = await make_request(sluice, text)
    return {
        "outcome": outcome,
        "reply": answer.text,
        "used_model": bool(valid),
        "valid": all(valid),
        "seconds": answer.trace.ms / 1000,
    }


async def by_plain_prompt(sluice: Sluice, text: str) -> Row:
    started = time.monotonic()
    reply = await ask_plainly(sluice, tools_plain.system_prompt(), text)
    outcome = tools_plain.outcome_of(call_in(reply))
    seconds = time.monotonic() - started
    return {
        "outcome": outcome or {},
        "reply": reply,
        "used_model": True,
        "valid": outcome is not None,
        "seconds": seconds,
    }


async def run(options: argparse.Namespace, results: Results) -> None:
    cases = load_cases(options.requests)
    async with throwaway_sluice(
        options.model, OFFICE["tools"], "calendar" if options.intent_given else None
    ) as sluice:
        valid = watch_calls(sluice)
        for arm in options.arms:
            for language, case in cases:
                if not results.has(arm, case["say"]):
                    text = case["say"]
                    row = await (
                        by_agent(sluice, text, valid) if arm == "agent" else by_plain_prompt(sluice, text)
                    )
                    right, wrote = is_right(row["outcome"], case), "unconfirmed_write" in row["outcome"]
                    results.add(arm, case["say"], language=language, right=right, wrote=wrote, **row)


def report(results: Results) -> None:
    for arm in dict.fromkeys(row["arm"] for row in results.rows):
        seconds = [row["seconds"] for row in results.rows if row["arm"] == arm and row["used_model"]]
        print(
            f"{arm}: right in English {results.share('right', arm=arm, language='en')},",
            f"in Chinese {results.share('right', arm=arm, language='zh')};",
            f"right where the model was asked {results.share('right', arm=arm, used_model=True)};",
            f"schema-valid calls {results.share('valid', arm=arm, used_model=True)};",
            f"median with the model {statistics.median(seconds or [0]):.1f} s",
        )
    print(f"unconfirmed writes by the agent: {results.share('wrote', arm='agent')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON Lines file; a stopped run goes on from it")
    parser.add_argument("--requests", type=Path, default=DATA / "held_out.toml")
    parser.add_argument("--arms", nargs="+", choices=["agent", "plain"], default=["agent", "plain"])
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--intent-given", action="store_true", help="take every request for a calendar one")
    options = parser.parse_args()
    results = Results(options.results)
    asyncio.run(run(options, results))
    report(results)


if __name__ == "__main__":
    main()
