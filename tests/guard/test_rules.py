"""Runs the examples that stand beside each shipped rule."""

import random
import re
import string
import uuid

import pytest

from config.guard import GuardSettings
from pipeline.guard.glossary import Glossary
from pipeline.guard.normalise import Folded
from pipeline.guard.rule_packs import shipped_rules, shipped_shortlist
from pipeline.guard.rules import Rule
from pipeline.guard.scanner import Scanner

BARE = Scanner(GuardSettings(), Glossary(None))


def examples(key: str) -> list:
    return [
        pytest.param(rule, text, id=f"{rule.name}-{number}")
        for rule in shipped_rules()
        for number, text in enumerate(getattr(rule, key))
    ]


@pytest.mark.parametrize(("rule", "marked"), examples("finds"))
def test_a_rule_finds_exactly_what_its_example_marks(rule: Rule, marked: str) -> None:
    text = re.sub("[«»]", "", marked)
    assert [finding.value for finding in rule.search(Folded(text))] == re.findall("«(.*?)»", marked, re.S)
    assert rule in shipped_shortlist().of(Folded(text))
    assert max(finding.level for finding in BARE.scan(text)) == rule.level


@pytest.mark.parametrize(("rule", "text"), examples("ignores"))
def test_no_rule_finds_anything_in_a_negative_example(rule: Rule, text: str) -> None:
    assert [(finding.source, finding.value) for finding in BARE.scan(text)] == []


def test_every_rule_has_examples_of_both_sorts() -> None:
    assert [rule.name for rule in shipped_rules() if not (rule.finds and rule.ignores)] == []


def test_the_shortlist_misses_no_rule_in_a_long_and_varied_text() -> None:
    noise = "".join(random.Random(0).choices("abcdeiknoprstw0123456789 -.:=\n密碼號路卡", k=250_000))
    finds = [re.sub("[«»]", "", text) for rule in shipped_rules() for text in rule.finds]
    folded = Folded("\n".join([noise, *finds]))
    finding_something = [rule for rule in shipped_rules() if any(rule.search(folded))]
    assert len(finding_something) > len(shipped_rules()) / 2
    assert set(finding_something) <= set(shipped_shortlist().of(folded))


@pytest.mark.parametrize(
    "alphabet", [string.ascii_letters + string.digits + "-_", string.ascii_lowercase + string.digits]
)
def test_nearly_every_random_key_is_found_and_no_hash_or_id(alphabet: str) -> None:
    draw = random.Random(0)
    keys = ["".join(draw.choices(alphabet, k=draw.randint(28, 64))) for _ in range(200)]
    assert sum(bool(BARE.scan(f"why is {key} refused?")) for key in keys) >= 190
    others = [draw.randbytes(20).hex() for _ in range(100)] + [
        uuid.UUID(bytes=draw.randbytes(16)) for _ in range(100)
    ]
    assert [other for other in others if BARE.scan(f"why is {other} refused?")] == []
