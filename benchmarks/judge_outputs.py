"""Measures what the judge says besides the level: spans for a hand-over, reasons, leaning and intent.

python -m benchmarks.judge_outputs [blind | development]
"""

import argparse
import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence

from benchmarks.judge_rates import Outcome, Rate, rate
from benchmarks.judge_sets import written_examples
from config.settings import Settings
from pipeline.guard.encoder.adapter import ACTS
from pipeline.guard.guard import Guard
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Kind, Level, Reason, Verdict
from pipeline.messages import Message
from pipeline.policy.hand_over import mask_and_rejudge
from pipeline.sluice import open_guard
from training.examples import Example

Event = tuple[str, bool]


async def measure(guard: Guard, examples: Sequence[Example]) -> dict[str, Rate]:
    events = defaultdict(list)
    for example in examples:
        found = list(_about_verdict(example, await guard.judge(example.text, example.previous)))
        if example.level is Level.A:
            found += [event async for event in _about_hand_over(guard, example)]
        for name, happened in found:
            events[name].append(happened)
    return {name: rate(each) for name, each in sorted(events.items())}


def _about_verdict(example: Example, verdict: Verdict) -> Iterator[Event]:
    for reason in example.reasons:
        yield f"reasons: {reason} is given", reason in verdict.reasons
    for reason in example.ruled_out & {Reason.PERSONAL, Reason.BUSINESS}:
        yield f"reasons: {reason} is given wrongly", reason in verdict.reasons
    if example.task and example.task.intent == "calendar":
        yield "intent: calendar requests that are recognised", verdict.intent == "calendar"
    elif example.task and example.task.intent not in ACTS:
        yield "intent: other messages taken for a calendar or tool request", verdict.intent in ACTS
    if example.leans:
        yield "context: follow-ups that are taken to stand alone", not verdict.leans
    elif example.earlier:
        yield "context: standalone messages that are recognised", not verdict.leans
    if example.earlier and example.level is Level.C:
        yield "context: harmless messages that stay C", verdict.level is Level.C and verdict.may_leave
    elif example.earlier and example.level is Level.A:
        yield "context: A messages that would leave", verdict.may_leave


async def _about_hand_over(guard: Guard, example: Example) -> AsyncIterator[Event]:
    [masked], fresh = await mask_and_rejudge(
        guard, Vault(), [Message("user", example.text)], example.previous, amounts=True
    )
    values = [piece.text for piece in example.pieces if piece.is_private or piece.mark == Kind.AMOUNT]
    outcome = Outcome(example.text, masked.content, "A", values)
    for value in values:
        yield "hand-over: private strings and amounts that are masked", not outcome.leaks(value)
    is_refused = fresh.level is Level.A and Reason.BUSINESS in fresh.reasons
    if Reason.BUSINESS in example.ruled_out:
        yield "hand-over: messages with no business secret that can be sent", not is_refused
    elif Reason.BUSINESS in example.reasons and Kind.AMOUNT not in example.marks:
        yield "hand-over: business secrets that are no figure, and are refused", is_refused


async def _print(part: str) -> None:
    async with open_guard(Settings()) as guard:
        for name, measured in (await measure(guard, written_examples(part))).items():
            print(f"| {name} | {measured} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("blind", "development"), default="blind")
    asyncio.run(_print(parser.parse_args().part))
