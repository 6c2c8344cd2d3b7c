"""Tool results and definitions in the forms that agents really send."""

import json
import re

import pytest

from pipeline.messages import ToolCall
from tests.fakes.model import Reply
from tests.http.clients import TOOLS, MessagesClient, ResponsesClient
from tests.http.gateway import SECRET, add_key, result_in
from tests.http.running import KEY

PEM = (
    "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAx7Zk3vQ9mB2nL8pR4tY6wE1uI0oP5aS7dF9gH2jK4lZ6xC8v\n"
    "Qm4xTail==\n-----END RSA PRIVATE KEY-----"
)


def numbered(text, form="{:6}\t{}\n"):
    return "".join(form.format(number, line) for number, line in enumerate(text.splitlines(), 1))


async def sluice_says(front, messages, **fields):
    reply = await front.api.post("/v1/chat/completions", json={"messages": messages, **fields})
    return reply.json()["sluice"]


async def after_a_call(front, arguments, result):
    call = {"id": "c1", "function": {"name": "bash", "arguments": json.dumps(arguments)}}
    messages = [
        {"role": "user", "content": "Why does the app not connect?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
    ]
    return await sluice_says(front, messages)


@pytest.mark.parametrize("form", ["{:6}\t{}\n", "{}→{}\n", "{} | {}\n", "{}: {}\n", "app/x.csv:{}:{}\n"])
@pytest.mark.parametrize(
    "text",
    [
        f"user,password\nbob,{SECRET}",
        f"| user | password |\n|---|---|\n| bob | {SECRET} |",
        f"- name: DB_PASSWORD\n  value: {SECRET}",
    ],
)
async def test_line_numbers_hide_nothing(front, cloud, form, text):
    said = await after_a_call(front, {"command": "cat -n x"}, numbered(text, form))
    assert (said["level"], cloud.requests) == ("A", [])


async def test_a_tables_own_first_column_is_not_taken_for_line_numbers(front, cloud):
    client = MessagesClient(front.url, await add_key(front, switch="mask"), tools=TOOLS)
    cloud.queue = [Reply(tool_calls=[ToolCall("read_file", {"path": "x"}, "c1")])]
    await client.ask("Read it")
    await client.give({"c1": f"id\tpassword\trole\n1\t{SECRET}\tadmin#1\n2\t{SECRET}\tguest#2\n"})
    assert re.findall(r"\w+#\d|kx9", result_in(cloud.requests[-1])) == ["admin#1", "guest#2"]


async def test_a_numbered_key_is_hidden_whole_and_comes_back_without_numbers(front, cloud):
    client = MessagesClient(front.url, await add_key(front, switch="mask"), tools=TOOLS)

    def copy(body):
        text = re.sub(r"(?m)^ *\d+\t", "", result_in(body))
        return Reply(tool_calls=[ToolCall("write_file", {"text": text}, "c2")])

    cloud.queue = [Reply(tool_calls=[ToolCall("read_file", {"path": "key"}, "c1")]), copy]
    await client.ask("Copy it")
    (call,) = (await client.give({"c1": numbered(PEM)})).calls
    assert (call.arguments["text"], "Qm4x" in cloud.seen) == (f"{PEM}\n", False)


async def test_a_bare_value_is_read_after_its_call(front, cloud):
    assert (await after_a_call(front, {"command": "printenv DB_PASSWORD"}, f"{SECRET}\n"))["level"] == "A"
    assert not cloud.requests
    assert (await after_a_call(front, {"command": "printenv LANG"}, "en_US.UTF-8\n"))["level"] == "C"


@pytest.mark.parametrize(
    "value",
    [
        {"env": [{"name": "DB_PASSWORD", "value": SECRET}]},
        {"password": {"sensitive": True, "type": "string", "value": SECRET}},
    ],
)
async def test_a_value_is_read_with_the_key_that_names_it(front, cloud, value):
    results = (json.dumps(value), json.dumps(value, indent=2), json.dumps(value | {"note": "café"}))
    for arguments, result in (*(({}, each) for each in results), (value, "ok")):
        assert (await after_a_call(front, arguments, result))["level"] == "A"
    assert not cloud.requests


@pytest.mark.parametrize(
    ("schema", "level"),
    [({"maxLength": 1024}, "C"), ({"pattern": "^[A-Za-z0-9]{8,64}$"}, "C"), ({"default": SECRET}, "A")],
)
async def test_a_passwords_bounds_are_no_password(front, schema, level):
    function = {"name": "log_in", "parameters": {"properties": {"password": schema}}}
    question = [{"role": "user", "content": "Explain TCP"}]
    said = await sluice_says(front, question, tools=[{"type": "function", "function": function}])
    assert said["level"] == level


async def test_a_private_answer_does_not_close_the_callers_own_examples(front, local):
    local.reply = "negative"
    examples = [{"role": "user", "content": "It broke"}, {"role": "assistant", "content": "negative"}]
    zones = [
        (await sluice_says(front, [*examples, {"role": "user", "content": review}]))["zone"]
        for review in ("Acme Pumps hates it", "Nice colour")
    ]
    assert zones == ["local", "cloud"]


async def test_a_caller_who_sets_no_limit_has_room_for_a_long_call(front, cloud):
    await ResponsesClient(front.url, KEY, tools=TOOLS).ask("Write a long file")
    assert cloud.requests[0]["max_tokens"] > 16_000


async def test_a_failed_result_says_so_in_any_protocol(front, cloud):
    call = {"type": "tool_use", "id": "c1", "name": "remove", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c1", "is_error": True, "content": "a.txt"}
    turns = (("user", "Tidy up"), ("assistant", [call]), ("user", [result]))
    messages = [{"role": role, "content": content} for role, content in turns]
    await front.api.post("/v1/messages", json={"max_tokens": 50, "messages": messages})
    assert result_in(cloud.requests[0]) == "Error: a.txt"
