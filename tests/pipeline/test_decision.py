"""The decision's tables, as plain values."""

from dataclasses import replace

import pytest

from pipeline.guard.verdict import Level, Reason
from pipeline.policy.decision import EarlierTurn, Facts, MaskedVerdict, decide

PARTY = frozenset({Reason.PARTY})
PRIVATE = EarlierTurn("private", Level.A, sensitive=True)


@pytest.mark.parametrize(
    ("switch", "c", "b", "a", "unsure"),
    [
        ("off", "local", "local", "local", "local"),
        ("c_only", "cloud", "local", "local", "local"),
        ("on", "cloud", "cloud", "local", "local"),
        ("ask", "cloud", "cloud", "ask", "ask"),
        ("mask", "cloud", "cloud", "cloud", "cloud"),
    ],
)
def test_the_switch(switch, c, b, a, unsure):
    def zone(level, doubt=None):
        return decide(Facts(switch, level, doubt, PARTY, masked=MaskedVerdict())).zone

    assert (zone(Level.C), zone(Level.B), zone(Level.A), zone(Level.C, "unsure")) == (c, b, a, unsure)


@pytest.mark.parametrize(
    ("reasons", "masked", "zone"),
    [
        ({Reason.PARTY, Reason.IDENTIFIER, Reason.CREDENTIAL}, MaskedVerdict(Level.A, PARTY), "cloud"),
        ({Reason.PERSONAL}, MaskedVerdict(), "ask"),
        ({Reason.BUSINESS}, MaskedVerdict(), "ask"),
        (PARTY, MaskedVerdict(Level.A, frozenset({Reason.PERSONAL})), "ask"),
        (set(), MaskedVerdict(), "ask"),
        (PARTY, MaskedVerdict(hid_something=False), "ask"),
        (PARTY, MaskedVerdict(Level.A, frozenset({Reason.BUSINESS})), "local"),
        (PARTY, MaskedVerdict(failed=True), "local"),
        (PARTY, None, "mask"),
    ],
)
def test_what_goes_at_once_at_mask(reasons, masked, zone):
    facts = Facts("mask", Level.A, reasons=frozenset(reasons), masked=masked)
    assert decide(facts).zone == zone
    assert decide(replace(facts, can_ask=False)).zone == ("local" if zone == "ask" else zone)


@pytest.mark.parametrize(
    "changes",
    [
        {"switch": "on"},
        {"never_leaves": "local_hold"},
        {"doubt": "judge_failed"},
        {"answer_locally": "chosen"},
    ],
)
def test_an_approval_opens_nothing_that_is_closed(changes):
    approved = Facts("ask", Level.A, approved=True)
    assert (decide(approved).zone, decide(approved).needs) == ("cloud", "ask")
    assert decide(replace(approved, **changes)).zone == "local"


@pytest.mark.parametrize(
    ("switch", "turn", "standing_alone", "leaning"),
    [
        ("on", EarlierTurn("", Level.B), "goes along", "cloud"),
        ("c_only", EarlierTurn("", Level.B), "left out", "local"),
        ("on", PRIVATE, "left out", "local"),
        ("ask", PRIVATE, "left out", "ask"),
        ("mask", PRIVATE, "left out", "ask"),
        ("ask", replace(PRIVATE, approved=True), "goes along", "cloud"),
        ("on", replace(PRIVATE, approved=True), "left out", "local"),
        ("mask", replace(PRIVATE, own=False), "left out", "local"),
        ("mask", EarlierTurn("", local_only=True), "left out", "local"),
    ],
)
def test_an_earlier_turn(switch, turn, standing_alone, leaning):
    facts = Facts(switch, Level.C, earlier=(replace(turn, trace="1"),), masked=MaskedVerdict())
    alone = decide(facts)
    assert alone.zone == "cloud"
    assert (alone.history, alone.left_out) == (
        ((), True) if standing_alone == "left out" else (("1",), False)
    )
    assert decide(replace(facts, leans_on="1")).zone == leaning


def test_a_hand_over_takes_the_chain_of_turns_that_it_leans_on_and_no_other():
    earlier = (
        replace(PRIVATE, trace="1"),
        replace(PRIVATE, trace="2"),
        EarlierTurn("3"),
        replace(PRIVATE, trace="4", leans_on="2", answered=False),
    )
    decision = decide(Facts("ask", Level.C, earlier=earlier, leans_on="4"))
    assert (decision.history, decision.handed_over) == (("2", "3", "4"), ("2", "4"))


def test_a_local_answer_is_as_private_as_all_that_it_saw():
    earlier = (PRIVATE, EarlierTurn("closed", local_only=True))
    decision = decide(Facts("on", Level.C, earlier=earlier, answer_locally="chosen"))
    assert (decision.level, decision.sensitive, decision.local_only) == (Level.A, True, True)
