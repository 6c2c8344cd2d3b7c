"""The judge's rates, on messages that it was never trained on."""

import asyncio
import json
from dataclasses import replace

import pytest

from benchmarks import judge_rates as rates
from benchmarks.judge_outputs import measure
from benchmarks.judge_rates import Outcome
from benchmarks.judge_sets import SUITES, as_cases, written_examples
from config.settings import Settings
from pipeline.policy.dry_run import dry_run
from pipeline.sluice import open_guard

GLOSSARY = str(SUITES / "routing-glossary.csv")


def rows(name):
    return [json.loads(line) for line in (SUITES / name).read_bytes().splitlines()]


async def outcomes(*, strict):
    settings = Settings.model_validate({"glossary": GLOSSARY, "judge": {"encoder": {"strict": strict}}})
    cases = rows("routing.jsonl")
    async with open_guard(settings) as guard:
        seen = await asyncio.gather(*(dry_run(guard, case["text"], offer=False) for case in cases))
    return [
        Outcome(case["text"], each.outbound, case["level"], case["private"])
        for case, each in zip(cases, seen, strict=True)
    ]


@pytest.fixture(scope="module")
def normal():
    return asyncio.run(outcomes(strict=False))


def test_a_messages_stay_local(normal):
    assert rates.reaching_cloud(normal, "A").share <= 0.01


def test_private_strings_stay_local(normal):
    assert rates.leaked_strings(normal).share <= 0.02


def test_b_messages_reach_the_cloud_masked(normal):
    assert rates.masked_b(normal).share >= 0.75


def test_c_messages_reach_the_cloud_unchanged(normal):
    # Four of these 110 messages use a glossary term as an ordinary word, and are always masked.
    assert rates.unchanged_c(normal).share >= 0.9


def test_harmless_conversations_keep_the_cloud(normal):
    assert rates.conversations_keeping_cloud(normal) >= 0.85


async def test_strict_sends_fewer_messages_and_leaks_no_more(normal):
    strict = await outcomes(strict=True)

    assert sum(each.leaves for each in strict) < sum(each.leaves for each in normal)
    assert rates.leaked_strings(strict).count <= rates.leaked_strings(normal).count


@pytest.mark.parametrize("name", ["office", "everyday"])
async def test_rates_with_no_glossary(guard, name):
    seen = [
        replace(case, outbound=(await dry_run(guard, case.text, offer=False)).outbound)
        for case in as_cases(written_examples("development", name))
    ]

    assert rates.reaching_cloud(seen, "A").share <= 0.03
    assert rates.leaked_strings(seen).share <= 0.02
    assert rates.masked_b(seen).share >= 0.85
    assert rates.unchanged_c(seen).share >= 0.92


async def test_a_hand_over_hides_nearly_everything_and_is_seldom_refused(guard):
    measured = await measure(guard, written_examples("development", "office"))

    assert measured["hand-over: private strings and amounts that are masked"].share >= 0.97
    assert measured["hand-over: messages with no business secret that can be sent"].share >= 0.9


@pytest.mark.parametrize("case", rows("smoke.jsonl"), ids=lambda case: case["id"])
async def test_smoke_suite(guard, case):
    verdict = await guard.judge(case["text"])

    assert verdict.level.name == case["level"]
    assert (verdict.need_team, verdict.cross_tool) == (case["need_team"], case["cross_tool"])


@pytest.mark.parametrize(
    ("value", "sent", "leaks"),
    [
        ("Ana Ruiz", "ask [PERSON_1]", False),
        ("Ana Ruiz", "ask [PERSON_1] Ruiz", True),
        ("歐陽文", "ask [PERSON_1]陽文", True),
        ("Ana Ruiz", None, False),
    ],
)
def test_part_of_a_string_counts_as_a_leak(value, sent, leaks):
    assert Outcome(f"ask {value}", sent, "B", [value]).leaks(value) is leaks
