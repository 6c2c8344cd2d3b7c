"""A formatted paste arrives as `rich_message`, with no `text`."""

import pytest

from tests.fakes.telegram_spec import type_faults
from tests.telegram.harness import ANNA, last_question

KEY = "ghp_" + "R7kQ2mXv9LpT4nWz8BcY3hJd6FsA1uEg5oKi"


def rich(*blocks):
    message = {"blocks": list(blocks)}
    assert type_faults("RichMessage", message) == []
    return {"rich_message": message}


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


def style(name, text, **fields):
    return {"type": name, "text": text, **fields}


def cell(text, **spans):
    return {"text": text, "align": "left", "valign": "top", **spans}


async def test_it_is_read_as_it_looks(bot, cloud):
    ticks = [
        {"label": "1.", "blocks": [paragraph("tea")], "has_checkbox": True, "is_checked": True},
        {"label": "2.", "blocks": [paragraph("milk")], "has_checkbox": True},
    ]
    cells = [[cell("Year", rowspan=2), cell("H1", colspan=2), cell("H2")], [cell("a"), cell("b"), cell("c")]]
    message = rich(
        {"type": "heading", "size": 1, "text": "Notes"},
        paragraph("10", style("superscript", "6"), " in ", style("strikethrough", "30"), "45 days"),
        {"type": "list", "items": ticks},
        {"type": "table", "cells": cells, "caption": style("bold", "Plan")},
        {"type": "details", "summary": "More", "blocks": [{"type": "pre", "text": "x = 1"}]},
        {"type": "photo", "photo": [], "caption": {"text": "A chart", "credit": "the press"}},
    )
    assert "were left out" in await bot.says(ANNA, **message)
    assert last_question(cloud.requests[0]).splitlines() == [
        "Notes",
        "10^(6) in ~~30~~45 days",
        "1. [x] tea",
        "2. [ ] milk",
        "| Year | H1 |  | H2 |",
        "|  | a | b | c |",
        "Plan",
        "More",
        "x = 1",
        "A chart",
        "the press",
    ]


@pytest.mark.parametrize(
    "block",
    [
        paragraph("Is ", style("bold", "Ac"), style("italic", style("code", "me Pum")), "ps late?"),
        paragraph(style("url", "Open this", url=f"https://example.com/?token={KEY}")),
        paragraph(style("phone_number", "Call me", phone_number="0937-184-265")),
        {"type": "blockquote", "blocks": [paragraph("It is late")], "credit": "Acme Pumps"},
    ],
    ids=["styles", "link", "phone", "credit"],
)
async def test_no_formatting_hides_anything_from_the_guard(bot, cloud, block):
    assert "A · local" in await bot.says(ANNA, **rich(block))
    assert not cloud.requests


async def test_it_can_hold_a_command_and_be_quoted(bot, telegram, cloud):
    assert "Is [PERSON_1] in?" in await bot.says(ANNA, **rich(paragraph("/check Is jonas in?")))
    assert not cloud.requests
    quoted = telegram.say(ANNA, **rich(paragraph("Explain DNS")))
    await bot.settle()
    await bot.ask(ANNA, "Translate", reply_to_message=quoted)
    assert "Explain DNS" in last_question(cloud.requests[-1])
