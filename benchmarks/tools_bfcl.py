"""Berkeley Function Calling Leaderboard cases: the loop's first call, beside a plain JSON prompt."""

import argparse
import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.tools_runs import MODEL, Results, Row, ask_plainly, call_in, throwaway_sluice
from pipeline.messages import ToolCall, ToolOffer
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.store.traces import Trace
from pipeline.tools.loop import MissingArgument, ToolAction
from pipeline.tools.picker import NO_TOOL, listing
from pipeline.tools.schemas import loosened, problem_with
from pipeline.tools.tool import Tool

_PLAIN = 'Answer in JSON only: {"tool": name, "arguments": {...}}, or {"tool": "none"} if no tool fits.'
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_CATEGORIES = ("multiple", "irrelevance")
_MAY_BE_LEFT_OUT = ""


def read_lines(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def as_json_schema(node: Any) -> Any:
    """The leaderboard writes Python's types."""
    if not isinstance(node, dict):
        return node
    return {
        key: _JSON_TYPES.get(each, each) if key == "type" and isinstance(each, str) else as_json_schema(each)
        for key, each in node.items()
    }


def matches(given: Any, accepted: Any) -> bool:
    """`accepted` lists each argument's right values. Case, spaces and punctuation do not count."""
    if isinstance(accepted, dict):
        return (
            isinstance(given, Mapping)
            and given.keys() <= accepted.keys()
            and all(
                any(matches(given.get(name, _MAY_BE_LEFT_OUT), value) for value in values)
                for name, values in accepted.items()
            )
        )
    if isinstance(accepted, list):
        return isinstance(given, list) and len(given) == len(accepted) and all(map(matches, given, accepted))
    if isinstance(given, str) and isinstance(accepted, str):
        return len({re.sub(r"[ ,./_*^-]", "", each).casefold() for each in (given, accepted)}) == 1
    return bool(given == accepted)


async def _never_run(arguments: Mapping[str, Any], user: str) -> object:
    raise AssertionError("a tool ran without its confirmation")


async def by_agent(
    sluice: Sluice, question: str, offers: list[ToolOffer]
) -> ToolCall | MissingArgument | None:
    """Past the intent. No tool is read-only, so the loop stops at the call that it would have confirmed."""
    request = Request("benchmark", "asker", question, history=())
    asked = await sluice.responder.repeats.resolve(request)
    job = await sluice.responder.intake.judge(
        asked, Trace(request.trace, "benchmark", "asker"), lambda _: None
    )
    company = sluice.responder.planner.tools.company
    tools = await company.ranking.best(
        question, [Tool(each, False, _never_run) for each in offers], insist=False
    )
    wanted = (await company.loop.run(job, tools, datetime.now(UTC))).next if tools else None
    return ToolCall(wanted.tool, wanted.arguments) if isinstance(wanted, ToolAction) else wanted


async def by_plain_prompt(sluice: Sluice, question: str, offers: list[ToolOffer]) -> ToolCall | None:
    described = listing([replace(each, parameters=loosened(each.parameters)) for each in offers])
    call = call_in(await ask_plainly(sluice, f"{described}\n{_PLAIN}", question))
    return None if call is None or call.name == NO_TOOL else call


def scored(made: ToolCall | MissingArgument | None, offers: list[ToolOffer], truth: Row | None) -> Row:
    """Where no tool fits, making no call is right."""
    if not isinstance(made, ToolCall):
        return {"called": False, "asked": made is not None, "right": truth is None}
    schema = next((each.parameters for each in offers if each.name == made.name), None)
    return {
        "called": True,
        "asked": False,
        "call": [made.name, made.arguments],
        "valid": schema is not None and not problem_with(made.arguments, schema),
        "right": truth is not None and made.name in truth and matches(made.arguments, truth[made.name]),
    }


async def run(options: argparse.Namespace, results: Results) -> None:
    truths = {
        row["id"]: row["ground_truth"][0] for row in read_lines(options.data / "multiple.answers.jsonl")
    }
    async with throwaway_sluice(options.model, {"calendar": []}, None) as sluice:
        # In turns, so that a stopped run has as many of each.
        for pair in zip(*(read_lines(options.data / f"{each}.jsonl") for each in _CATEGORIES), strict=True):
            for category, case in zip(_CATEGORIES, pair, strict=True):
                question = case["question"][0][-1]["content"]
                offers = [
                    ToolOffer(each["name"], each["description"], as_json_schema(each["parameters"]))
                    for each in case["function"]
                ]
                # One after the other, so that the server reads the list of tools once.
                for arm, ask in (("agent", by_agent), ("plain", by_plain_prompt)):
                    if arm in options.arms and not results.has(arm, case["id"]):
                        row = scored(await ask(sluice, question, offers), offers, truths.get(case["id"]))
                        results.add(arm, case["id"], category=category, **row)


def report(results: Results) -> None:
    for arm in ("agent", "plain"):
        for category in _CATEGORIES:
            right, asked = (results.share(field, arm=arm, category=category) for field in ("right", "asked"))
            print(f"{arm}, {category}: right {right}; asked for a value {asked}")
        print(f"{arm}: schema-valid calls {results.share('valid', arm=arm, called=True)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds multiple, multiple.answers and irrelevance.jsonl")
    parser.add_argument("results", type=Path, help="a JSON Lines file; a stopped run goes on from it")
    parser.add_argument("--arms", nargs="+", choices=["agent", "plain"], default=["agent", "plain"])
    parser.add_argument("--model", default=MODEL)
    options = parser.parse_args()
    results = Results(options.results)
    asyncio.run(run(options, results))
    report(results)


if __name__ == "__main__":
    main()
