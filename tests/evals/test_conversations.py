"""`sluice eval` on conversations. The judge here calls everything C, so only the glossary protects."""

import json

import pytest

from pipeline.evals.suite import shipped_suite
from tests.fakes.verdicts import verdict

COMPLAINT = {
    "id": "complaint",
    "turns": [
        {
            "text": "Acme Pumps wants $4,200 back",
            "level": "A",
            "private": ["Acme Pumps"],
            "amounts": ["$4,200"],
        },
        {"text": "shorter", "level": "C", "needs": [0]},
    ],
}
UNLISTED = {
    "id": "unlisted",
    "turns": [{"text": "Norvik owes $90", "level": "A", "private": ["Norvik"], "amounts": ["$90"]}],
}


def test_conversations_are_measured_at_both_positions_with_nothing_sent(
    command, write_suite, tmp_path, local, cloud
):
    local.reply = verdict("C")
    done = command("eval", str(write_suite(COMPLAINT, UNLISTED)), "--json", "out.json", "--max-leaks", "0")
    report = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
    ask, on = report["ask"]["overall"], report["on"]["overall"]
    assert (ask["cloud_answers"], ask["pressed"]) == ({"count": 3, "of": 3}, {"count": 1, "of": 3})
    assert on["cloud_answers"] == {"count": 1, "of": 3}
    assert ask["strings_leaked"] == ask["amounts_leaked"] == on["a_without_a_press"] == {"count": 1, "of": 2}
    assert ask["lacking_a_turn"] == {"count": 0, "of": 1}
    assert report["ask"]["turns"][0]["sent"] == "[ORG_1] wants [AMOUNT_1] back"
    assert (done.exit_code, "unlisted, turn 0: LEAK of Norvik" in done.output) == (3, True)
    assert (cloud.requests, (tmp_path / "state").exists()) == ([], False)


@pytest.mark.parametrize(
    ("cases", "complaint"),
    [
        ([COMPLAINT, {"text": "hi", "level": "C"}], "both single messages and conversations"),
        ([{"turns": [{"text": "hi", "level": "C", "needs": [0]}]}], "only earlier turns"),
        ([{"turns": [{"text": "hi", "level": "C", "privat": ["hi"]}]}], "write private"),
        ([{"turns": []}], "turns"),
    ],
)
def test_a_bad_conversation_is_named(command, write_suite, cases, complaint):
    done = command("eval", str(write_suite(*cases)))
    assert (done.exit_code, complaint in done.output) == (1, True)


def test_the_shipped_conversations_load():
    suites = [shipped_suite(name) for name in ("conversations", "conversations-blind")]
    assert all(suite.glossary for suite in suites)
    development, blind = (len(suite.conversations) for suite in suites)
    assert development + blind >= 150
    assert blind >= development / 2
