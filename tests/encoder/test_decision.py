"""From given probabilities to an opinion, with no model."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.guard.encoder.adapter import INTENTS, TAGGED_KINDS, Thresholds
from pipeline.guard.encoder.decision import decide, in_context
from pipeline.guard.encoder.reading import Reading, join_windows
from pipeline.guard.encoder.tokens import WINDOW, Tokens, windows
from pipeline.guard.verdict import Kind, Level, Reason

THRESHOLDS = Thresholds(local=0.2, local_with_span=0.2, span=0.4, person=0.4, span_if_private=0.1)


def reading(kinds, *, a=0.0, b=0.0, intents=(1, 0, 0, 0, 0), reasons=(1, 0, 0, 0, 0), **others):
    none = np.zeros(len(kinds))
    levels, overhangs = np.array([1, a + b, a]), np.zeros((len(kinds), 2))
    plain = Reading(levels, a * np.array(reasons), np.array(intents), 0, 0, 0, kinds, none, none, overhangs)
    return replace(plain, **others)


def read(pieces, *, kind=Kind.PERSON, sure=0.9, **message):
    """`pieces` has a `|` between tokens, and a `*` in each private one."""
    tokens = pieces.split("|")
    ends = np.cumsum([len(token.replace("*", "")) for token in tokens]).tolist()
    kinds, marked = np.zeros((len(tokens), len(TAGGED_KINDS))), [sure * ("*" in token) for token in tokens]
    if kind is Kind.AMOUNT:
        message["amounts"] = np.array(marked)
    else:
        kinds[:, TAGGED_KINDS.index(kind)] = marked
    offsets, zeros = list(zip([0, *ends], ends, strict=False)), [0] * len(tokens)
    return re.sub("[|*]", "", pieces), Tokens(zeros, offsets, zeros), reading(kinds, **message)


def opinion(pieces, *, sensitive=False, **given):
    return decide(*read(pieces, **given), THRESHOLDS, sensitive=sensitive)


def values(findings):
    return [finding.value for finding in findings]


@pytest.mark.parametrize(
    ("pieces", "kind", "value"),
    [
        ("ask| Bar|*tho|lomew| now", Kind.PERSON, "Bartholomew"),
        ("*Jean|-|Luc|,| hi", Kind.PERSON, "Jean-Luc"),
        ("*Ines|*'|*s| desk", Kind.PERSON, "Ines"),
        ("請|*林|*怡君|看", Kind.PERSON, "林怡君"),
        ("on| *db|-|7|.|lan|.", Kind.HOST, "db-7.lan"),
        ("Project| *Heron| is late", Kind.PROJECT, "Project Heron"),
        ("ask| Dr|.| *Osei", Kind.PERSON, "Dr. Osei"),
        ("*藍鯨|專案|延期", Kind.PROJECT, "藍鯨專案"),
    ],
)
def test_a_span_is_the_whole_name(pieces, kind, value):
    assert [finding.value for finding in opinion(pieces, kind=kind, b=0.9).findings] == [value]


def test_a_doubtful_word_is_masked_only_in_a_text_that_reads_as_private():
    assert opinion("ask| *Robin", sure=0.2, b=0.8).level is Level.B
    assert opinion("ask| *Robin", sure=0.2).level is Level.C


@pytest.mark.parametrize("pieces", ["Marie| *Curie| said", "*居礼夫人|说", "*協理|是什麼"])
def test_a_well_known_name_is_not_masked(pieces):
    assert opinion(pieces, b=0.95).level is Level.C


@pytest.mark.parametrize(
    ("kind", "sure", "masked"), [(Kind.PERSON, 0.95, ["Lexus"]), (Kind.PERSON, 0.6, []), (Kind.ORG, 0.9, [])]
)
def test_a_brand_is_masked_where_it_surely_names_a_person(kind, sure, masked):
    assert values(opinion("ask| *Lexus", kind=kind, sure=sure, b=0.6).findings) == masked


@pytest.mark.parametrize(
    ("pieces", "value"), [("*李白|*薇|說", "李白薇"), ("*蘇|*協理|說", "蘇協理"), ("*Marie| said", "Marie")]
)
def test_a_name_that_only_resembles_a_well_known_one_is_masked(pieces, value):
    assert [finding.value for finding in opinion(pieces, b=0.95).findings] == [value]


@pytest.mark.parametrize(
    ("pieces", "masked"),
    [
        ("*Ana| *Ruiz| left|.| Ask| Ruiz", ["Ana Ruiz", "Ruiz"]),
        ("*Ana|,| Bao| and| Cyrus| agree", ["Ana", "Bao", "Cyrus"]),
        ("*ana| m|.| ruiz| agrees", ["ana m. ruiz"]),
        ("ask| Ana| *Ruiz", ["Ana Ruiz"]),
        ("ask| *Ana| Monday", ["Ana"]),
        ("*Ana| got| a| *413", ["Ana"]),
    ],
)
def test_what_is_masked_beside_a_name(pieces, masked):
    assert values(opinion(pieces, b=0.9).findings) == masked


@pytest.mark.parametrize(
    ("pieces", "overhangs", "name"),
    [
        ("請|*小|*明明|天", [(0, 0), (0, 0), (0, 1), (0, 0)], "小明"),
        ("*提高|*志遠|的", [(1, 0), (0, 0), (0, 0)], "高志遠"),
        ("請|*林|*怡君", [(0, 0), (1, 1), (0, 0)], "林怡君"),
    ],
)
def test_a_chinese_name_may_begin_or_end_inside_a_token(pieces, overhangs, name):
    assert values(opinion(pieces, b=0.9, overhangs=np.array(overhangs)).findings) == [name]


@pytest.mark.parametrize(("pieces", "level"), [("*guide-v2.pdf", Level.C), ("*nas2/guide.pdf", Level.B)])
def test_a_file_name_is_no_host(pieces, level):
    assert opinion(pieces, kind=Kind.HOST, b=0.9).level is level


@pytest.mark.parametrize(("leans", "intent"), [(0.1, "calendar"), (0.95, "query")])
def test_a_follow_up_needs_more_evidence_to_be_acted_on(leans, intent):
    continued = read("make| it| friday", intents=(0.35, 0, 0, 0.65, 0), leans=leans)

    assert in_context(opinion("make| it| friday"), *continued).intent == intent


@pytest.mark.parametrize(
    ("word", "sure", "level"),
    [("ThreadPool", 0.6, Level.C), ("HMI", 0.6, Level.C), ("MacKay", 0.6, Level.B), ("IVO", 0.9, Level.B)],
)
def test_a_doubtful_name_that_is_spelled_like_code_is_not_masked(word, sure, level):
    assert opinion(f"ask| *{word}", sure=sure, b=0.6).level is level


def test_a_span_ends_with_its_clause():
    assert values(opinion("*王明|*，|*李華|來", b=0.9).findings) == ["王明", "李華"]
    assert values(opinion("*520|*元|*，|*500|件", kind=Kind.AMOUNT).amounts) == ["520元", "500"]


@pytest.mark.parametrize("pieces", ["*乙方|違約", "the| *Buyer| pays"])
def test_a_role_in_a_contract_is_not_masked_even_in_a_hand_over(pieces):
    assert not opinion(pieces, kind=Kind.ORG, a=0.9, sensitive=True).findings


def test_a_placeholder_is_never_masked_again():
    assert values(opinion("ask| *[|*PERSON|*_1|*]|*王小明", b=0.9).findings) == ["王小明"]


@pytest.mark.parametrize(
    ("pieces", "amounts"),
    [
        ("pay| *NT$|*1|.|2|M|.", ["NT$1.2M"]),
        ("up| *12|*%|,| so", ["12%"]),
        ("折讓|*三|*萬元|吧", ["三萬元"]),
        ("*410|*\t|*385", ["410", "385"]),
        ("pay| *[|*AMOUNT|*_1|*]", []),
    ],
)
def test_an_amount_keeps_its_unit_and_raises_no_level(pieces, amounts):
    found = opinion(pieces, kind=Kind.AMOUNT)

    assert (values(found.amounts), found.findings, found.level) == (amounts, (), Level.C)


def test_a_hand_over_masks_what_is_only_suspected():
    assert not opinion("*Robin| owes| us", sure=0.05, a=0.9).findings
    assert values(opinion("*Robin| owes| us", sure=0.05, a=0.9, sensitive=True).findings) == ["Robin"]


def test_only_a_text_that_stays_local_has_reasons():
    shares = (0.9, 0, 0, 0.1, 0.8)

    assert opinion("a| bid", a=0.9, reasons=shares).reasons == {Reason.PARTY, Reason.BUSINESS}
    assert not opinion("a| bid", a=0.1, reasons=shares).reasons


def test_one_doubtful_window_does_not_hold_a_long_text():
    assert opinion("sales| fell", a=0.4).unsure
    assert not opinion("sales| fell", a=0.4, windows=50).unsure
    assert opinion("sales| fell", a=0.95, windows=5000).level is Level.A


def test_an_earlier_message_can_reveal_a_secret():
    seen = in_context(opinion("kx9!Vq"), *read("*kx9!Vq", kind=Kind.SECRET, a=0.95, reasons=(0, 0, 1, 0, 0)))

    assert (seen.level, seen.reasons, values(seen.findings)) == (Level.A, {Reason.CREDENTIAL}, ["kx9!Vq"])


@pytest.mark.parametrize("alone", [{"a": 0.9}, {"a": 0.3}, {"b": 0.9}])
def test_an_earlier_message_lowers_nothing(alone):
    first = opinion("ask| *Robin", **alone)
    seen = in_context(first, *read("ask| Robin"))

    assert (seen.level, seen.unsure, seen.findings) == (first.level, first.unsure, first.findings)


def test_doubt_does_not_spread_from_an_earlier_message_but_makes_a_text_lean():
    seen = in_context(opinion("shorter"), *read("*shorter", sure=0.3, a=0.4, leans=0.3))

    assert (seen.level, seen.unsure, seen.leans) == (Level.C, False, True)
    assert not opinion("shorter", leans=0.9).leans


@pytest.mark.parametrize(("sure", "is_unsure"), [(0.1, False), (0.7, True)])
def test_a_doubt_about_a_credential_needs_a_string(sure, is_unsure):
    seen = opinion("key| is| *q7Lm2", kind=Kind.SECRET, sure=sure, a=0.45, reasons=(0, 0, 1, 0, 0))

    assert seen.unsure is is_unsure


@pytest.mark.parametrize(
    ("label", "is_masked"),
    [
        ("commit", False),
        ("buildId:", False),
        ("key", True),
        ("session_id:", True),
        ("secret_id:", True),
        ("authId:", True),
    ],
)
def test_a_labelled_hash_is_no_secret(label, is_masked):
    assert bool(opinion(f"{label}| *7be0c41d9a52", kind=Kind.SECRET, b=0.6).findings) is is_masked


def test_a_well_known_customer_stays_local():
    assert opinion("*Siemens| owes| us", kind=Kind.ORG, a=0.9).level is Level.A


def test_a_doubtful_message_is_unsure_rather_than_a():
    doubtful, secret = opinion("sales| fell", a=0.3), opinion("sales| fell", a=0.9)

    assert doubtful.unsure and doubtful.level is not Level.A
    assert secret.level is Level.A and not secret.unsure


@pytest.mark.parametrize(
    ("shares", "intent"),
    [
        ({"query": 0.4, "calendar": 0.35, "tool": 0.25}, "calendar"),
        ({"query": 0.35, "longform": 0.25, "calendar": 0.4}, "query"),
    ],
)
def test_whether_to_act_is_decided_before_how(shares, intent):
    assert opinion("friday", intents=[shares.get(each, 0) for each in INTENTS]).intent == intent


@given(st.integers(0, 5000))
def test_windows_read_each_token_once(length):
    positions = np.arange(length)[:, None]
    parts = [positions[window] for window in windows(length)]

    assert max(map(len, parts)) <= WINDOW
    assert join_windows([reading(part) for part in parts]).kinds.tolist() == positions.tolist()
