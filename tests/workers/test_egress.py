"""The egress gate reads every field of a prompt. Each test looks at what the cloud server received."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import pipeline
from pipeline.answering import single
from pipeline.messages import File, Message, Quote, Reasoning, Text, ToolCall, ToolOffer, ToolResult
from pipeline.routing import dispatcher
from pipeline.routing.call import Call
from pipeline.store.ledger import CLOUD_CALL, Filter
from pipeline.workers.protocol import Prompt
from tests.pipeline.chat import Chat, last_message

CALL = ToolCall("look_up", {"city": "Paris"})


@pytest.fixture
def ask(start, monkeypatch):
    """Asks a public question, whose call to a worker is changed after it was judged."""

    async def ask_with(**changes):
        answer = single.Answerer.answer

        async def changed(self, job, call: Call, *more, **named):
            return await answer(self, job, replace(call, **changes), *more, **named)

        monkeypatch.setattr(single.Answerer, "answer", changed)
        chat = Chat(await start())
        return chat.sluice, await chat.ask("explain TCP")

    return ask_with


def user(*parts):
    return (Message("user", parts),)


async def test_each_part_is_masked_and_recorded_as_it_was_sent(ask, cloud):
    parts = (Reasoning("hm"), Quote("ask Dana"), File("Bluefin plan.txt", "Dana leads"), Text("summarise"))
    schema = {"type": "object", "description": "A summary"}
    sluice, _ = await ask(messages=user(*parts), schema=schema)
    assert last_message(cloud.requests[0]) == (
        'Quoted message:\n"""\nask [PERSON_1]\n"""\n\n'
        'File [PROJECT_1] plan.txt:\n"""\n[PERSON_1] leads\n"""\n\nsummarise'
    )
    (row,) = await sluice.store.ledger.search(Filter(kind=CLOUD_CALL), 5)
    assert row.payload == [*cloud.requests[0]["messages"], {"role": "schema", "content": json.dumps(schema)}]


@dataclass(frozen=True)
class CaptionedText(Text):
    caption: str = ""


@pytest.mark.parametrize(
    "changes",
    [
        {"schema": {"description": "for Acme Pumps"}},
        {"schema": {"properties": {"Dana Whitlock": {}}}},
        {"schema": {"anyOf": [{"enum": ["id:\nA123456789"]}]}},
        {"schema": {"default": {"password": "kx9!Vq2mZp"}}},
        {"messages": user(File("Acme Pumps.txt", "hello"))},
        {"messages": user(Text("ask Acme"), Text("Pumps"))},
        {"messages": user(CaptionedText("hello", "unread"))},
        {"messages": (Message("narrator", "hello"),)},
        {"messages": (Message("assistant", [CALL]), Message("tool", [ToolResult(CALL, "sunny")]))},
        {"tools": (ToolOffer("look_up", "A city", {}),)},
        {"temperature": "Acme Pumps"},
    ],
)
async def test_what_is_private_or_unknown_in_any_field_stays_local(ask, cloud, changes):
    _, answer = await ask(**changes)
    assert (answer.text, cloud.requests) == ("local answer", [])


async def test_a_field_added_to_the_prompt_is_refused(ask, cloud, monkeypatch):
    @dataclass(frozen=True)
    class Wider(Prompt):
        metadata: str = "unread"

    monkeypatch.setattr(dispatcher, "Prompt", Wider)
    _, answer = await ask()
    assert (answer.trace.local_because, cloud.requests) == ("unknown_field", [])


def test_only_the_gate_can_clear_a_prompt():
    files = Path(pipeline.__file__).parent.rglob("*.py")
    assert {file.name for file in files if "ISSUED_BY_THE_GATE" in file.read_text()} == {
        "cloud.py",
        "egress.py",
    }
