"""The terminal chat driven from a keyboard."""

import asyncio
import io
import sys
from contextlib import nullcontext

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from bot.terminal.chat import run_chat

COMPLAINT = "Marlowe at Acme Pumps wants $4,200 back for the Taichung job."


@pytest.fixture
async def chat(start, monkeypatch, capsys):
    """`await chat(*lines)` types the lines at the prompt, and returns what was printed."""
    sluice = await start()
    monkeypatch.setattr("bot.terminal.chat.open_in_terminal", lambda settings: nullcontext(sluice))
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setattr(sys, "stdin", type("Keyboard", (io.StringIO,), {"isatty": lambda self: True})())

    async def type_lines(*lines):
        with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
            keyboard.send_text("".join(f"{line}\r" for line in (*lines, "/quit")))
            await asyncio.wait_for(run_chat(sluice.settings, "cli:pat"), 60)
        return capsys.readouterr().out

    return type_lines


async def test_a_hand_over_with_a_hidden_word_and_the_figures_kept(chat, cloud):
    cloud.reply = "Dear [PERSON_1] of [TERM_1]"
    shown = await chat("/cloud ask", COMPLAINT, "/3", "Taichung", "/yes", "/no")
    assert "/1 Send to the cloud" in shown and "/3 Keep the figures" in shown
    assert "Dear Marlowe of Taichung" in shown and "no such button" in shown
    (sent,) = [body["messages"][-1]["content"] for body in cloud.requests]
    assert sent == "[PERSON_1] at [ORG_1] wants $4,200 back for the [TERM_1] job." and sent in shown


async def test_no_keeps_it_here(chat, cloud):
    assert "local answer" in await chat("/cloud ask", COMPLAINT, "/no", "/9")
    assert not cloud.requests


async def test_a_paste_of_many_lines_is_one_message(chat, local, cloud):
    shown = await chat("/check \x1b[200~Is jonas in?\rExplain DNS\r\x1b[201~")
    assert "Is [PERSON_1] in?\nExplain DNS" in shown and not cloud.requests and not local.requests


async def test_it_has_the_same_commands_but_leaves_access_alone(chat, cloud):
    shown = await chat("/help", "/deny 1002", "／local", "Explain DNS", "/language zh-tw", "/new")
    assert "/glossary" in shown and "/deny" not in shown and "do not know that command" in shown
    assert "local (/local)" in shown and "已開始新對話" in shown and not cloud.requests
