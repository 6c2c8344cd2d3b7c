"""Each protocol, through its vendor's package, reaches each kind of worker."""

import json
import sys
from types import SimpleNamespace

import anthropic
import httpx
import openai
import pytest

from bot.http.api import conversation
from config.workers import WorkerSettings
from pipeline.messages import Thinking, ToolCall
from pipeline.sluice import open_sluice
from pipeline.workers.embedded.runtime import EmbeddedBackend
from pipeline.workers.embedded.server import free_address
from pipeline.workers.embedded.source import DEFAULT
from pipeline.workers.endpoint import Endpoint
from pipeline.workers.worker import Worker, profile_of
from tests.fakes.model import INPUT_TOKENS, Reply
from tests.http.clients import CLIENTS, STRING, TOOLS, ChatClient, MessagesClient, ResponsesClient
from tests.http.gateway import add_key, placeholders
from tests.http.running import KEY, Fronts

ANTHROPIC = {"vendor": {"kind": "anthropic"}}
SIGNED = Thinking(
    "The user wants a file, so I read it.", "EqQBCkgIBxABGAIiQK3xZk48Q7bLmTqeXWnC3Hyr5aPUJd+BV9/w=="
)
READ = ToolCall("read_file", {"path": "a.txt"}, "toolu_01A09q90qw90lq917835lq9")
PERSON = {"type": "object", "properties": {"name": STRING}, "required": ["name"]}
every_protocol = pytest.mark.parametrize("protocol", CLIENTS)


@pytest.mark.parametrize("kind", ["openai", "anthropic", "ollama"])
async def test_parallel_calls_and_their_results_make_the_round_trip(serve, cloud, kind):
    front = await serve(workers={"vendor": {"kind": kind}})

    def two_calls(body):
        (person,) = placeholders(body["messages"], "PERSON")
        calls = [ToolCall("read_file", {"path": f"{person}/{name}"}, f"call_{name}") for name in "ab"]
        return Reply("I will read both.", tool_calls=calls)

    for make in CLIENTS.values():
        for stream in (False, True):
            client = make(front.url, KEY, stream, "Be brief.", TOOLS)
            cloud.queue = [two_calls, lambda body: f"{placeholders(body['messages'])[0]} has two files."]
            first = await client.ask("List the files of jonas")
            assert first.text == "I will read both."
            assert first.calls == [ToolCall("read_file", {"path": f"jonas/{x}"}, f"call_{x}") for x in "ab"]
            assert first.ending in ("tool_calls", "tool_use", "completed")
            second = await client.give({"call_a": "alpha by jonas", "call_b": "beta"})
            assert (second.text, second.calls) == ("jonas has two files.", [])
            sent = json.dumps(cloud.requests[-1])
            assert all(
                each in sent for each in ("Be brief.", "write_file", "alpha by [PERSON_", "beta", "]/b")
            )
    assert "jonas" not in cloud.seen


@every_protocol
async def test_a_private_request_is_answered_by_the_local_ollama(serve, cloud, local, protocol):
    front = await serve(workers={"office": {"kind": "ollama"}})
    client = CLIENTS[protocol](front.url, KEY, True, tools=TOOLS)
    local.queue = [Reply(tool_calls=[ToolCall("read_file", {"path": "Acme Pumps.txt"})])]
    (call,) = (await client.ask("Read the notes on Acme Pumps")).calls
    assert (await client.give({call.id: "They are late."})).text == "local answer"
    assert local.requests[-1]["messages"][-1] == {
        "role": "tool",
        "content": "They are late.",
        "tool_name": "read_file",
    }
    assert (call.arguments, cloud.requests) == ({"path": "Acme Pumps.txt"}, [])


async def test_a_local_model_without_tool_calls_writes_them_as_json(serve, local):
    front = await serve(workers={"office": {"kind": "ollama"}})
    written = ['{"tool": "read_file", "arguments": {"path": "a.txt"}}', '{"answer": "It says hello."}']
    local.reply = lambda body: (
        Reply("small does not support tools", 400) if "tools" in body else written.pop(0)
    )
    client = MessagesClient(front.url, KEY, True, tools=TOOLS)
    (call,) = (await client.ask("Read the notes on Acme Pumps")).calls
    assert (call.name, call.arguments) == ("read_file", {"path": "a.txt"})
    assert (await client.give({call.id: "hello"})).text == "It says hello."
    *_, made, result = local.requests[-1]["messages"]
    assert ("a.txt" in made["content"], result["role"], "hello" in result["content"]) == (True, "user", True)


async def test_a_required_tool_binds_every_kind_of_worker(serve, cloud, local):
    front = await serve(workers={"office": {"kind": "ollama"}, **ANTHROPIC})
    cloud.reply = Reply(tool_calls=[READ, READ])
    local.reply = '{"tool": "read_file", "arguments": {"path": "a.txt"}}'
    choice = {"type": "function", "function": {"name": "read_file"}}
    for text in ("Explain TCP", "We plan layoffs"):
        client = ChatClient(front.url, KEY, tools=TOOLS)
        said = await client.ask(text, tool_choice=choice, parallel_tool_calls=False)
        assert [call.arguments for call in said.calls] == [READ.arguments]
    assert cloud.requests[0]["tool_choice"] == {
        "type": "tool",
        "name": "read_file",
        "disable_parallel_tool_use": True,
    }
    assert [form["properties"]["tool"] for form in local.requests[0]["format"]["anyOf"]] == [
        {"const": "read_file"}
    ]


@pytest.mark.parametrize("stream", [False, True])
async def test_an_answer_in_json_is_restored_as_valid_json(front, cloud, judge, stream):
    judge.names = ['Jo "JJ" Lee']
    cloud.reply = lambda body: f'```json\n{{"name": "{placeholders(body["messages"])[0]}"}}\n```'
    described = {"name": "person", "schema": PERSON, "strict": True}
    asks = [
        (ChatClient, {"response_format": {"type": "json_schema", "json_schema": described}}),
        (ResponsesClient, {"text": {"format": {"type": "json_schema", **described}}}),
        (MessagesClient, {"output_config": {"format": {"type": "json_schema", "schema": PERSON}}}),
        (ChatClient, {"response_format": {"type": "json_object"}}),
    ]
    for make, fields in asks:
        said = await make(front.url, KEY, stream).ask('As JSON, who is Jo "JJ" Lee?', **fields)
        assert json.loads(said.text) == {"name": 'Jo "JJ" Lee'}
    formats = [each["response_format"] for each in cloud.requests]
    assert formats[0] == formats[1] == {"type": "json_schema", "json_schema": described}
    assert (formats[2]["json_schema"]["schema"], formats[3]) == (PERSON, {"type": "json_object"})


async def test_settings_reach_the_worker_in_its_own_words(serve, cloud, local):
    front = await serve(workers={"office": {"kind": "ollama"}})
    tuning = {"top_p": 0.5, "seed": 4155550123, "frequency_penalty": 0.3, "presence_penalty": -1}
    for text in ("Explain TCP", "We plan layoffs"):
        said = await ChatClient(front.url, KEY).ask(text, stop="END", reasoning_effort="high", **tuning)
        assert said.raw.sluice["ignored"] == []
    assert cloud.requests[0].items() >= (tuning | {"stop": ["END"], "reasoning_effort": "high"}).items()
    assert local.requests[0]["options"].items() >= (tuning | {"stop": ["END"]}).items()
    assert local.requests[0]["think"] is True


async def test_a_setting_goes_to_a_worker_that_has_it_or_is_named_as_ignored(serve, cloud):
    other = {"kind": "openai", "zone": "cloud", "url": cloud.url + "/v1", "model": "other", "input_price": 9}
    front = await serve(workers={**ANTHROPIC, "other": other})
    assert (await ChatClient(front.url, KEY).ask("Explain TCP")).raw.model == "vendor"
    assert (await ChatClient(front.url, KEY).ask("Explain TCP", seed=7)).raw.model == "other"
    chosen = (await ChatClient(front.url, KEY).ask("Explain TCP", seed=7, model="vendor")).raw
    assert (chosen.sluice["ignored"], "seed" in chosen.sluice["notices"][0]) == (["seed"], True)
    cloud.queue = [Reply("Unsupported parameter: 'top_p' is not supported with this model.", 400)]
    refused = (await ChatClient(front.url, KEY).ask("Explain TCP", top_p=0.5, model="other")).raw
    assert (refused.model, refused.sluice["ignored"], "top_p" in cloud.requests[-1]) == (
        "other",
        ["top_p"],
        False,
    )


async def test_what_no_worker_can_do_is_refused_by_name(serve, local):
    agent = {"kind": "cli", "zone": "local", "command": [sys.executable, "-c", "print(1)"], "sandbox": False}
    front = await serve(workers={"office": None, "vendor": None, "agent": agent})
    for fields, tools, name in (({}, TOOLS, "tools"), ({"stop": "END"}, {}, "stop")):
        with pytest.raises(openai.BadRequestError) as refusal:
            await ChatClient(front.url, KEY, tools=tools).ask("Explain TCP", **fields)
        assert (refusal.value.code, refusal.value.param) == ("unsupported_parameter", name)


async def test_a_worker_without_tools_does_not_hide_that_the_prompt_is_too_long(serve):
    agent = {"kind": "cli", "zone": "local", "command": [sys.executable, "-c", "print(1)"], "sandbox": False}
    front = await serve(workers={"vendor": None, "agent": agent})
    with pytest.raises(openai.BadRequestError) as refusal:
        await ChatClient(front.url, KEY, tools=TOOLS).ask("word " * 5500)
    assert refusal.value.code == "context_length_exceeded"


async def test_one_callers_bad_requests_do_not_take_a_worker_out_of_service(front, cloud, local):
    cloud.reply = local.reply = Reply("Invalid schema for function 'read_file'", 400)
    for _ in range(4):
        with pytest.raises(openai.BadRequestError, match="tools"):
            await ChatClient(front.url, KEY, tools=TOOLS).ask("Explain TCP")
    assert all(pool.available for pool in front.sluice.pools.values())


@every_protocol
@pytest.mark.parametrize("stream", [False, True])
async def test_signed_reasoning_returns_to_its_vendor_untouched(serve, cloud, protocol, stream):
    front = await serve(workers=ANTHROPIC)
    client, hidden = (
        CLIENTS[protocol](front.url, KEY, stream, tools=TOOLS),
        Thinking("", "c2VjcmV0", redacted=True),
    )

    def thinks(body):
        thinks.text = f"{placeholders(body['messages'])[0]} may use password=Tr0ub4dor&3x"
        return Reply(thinking=[Thinking(thinks.text, SIGNED.signature), hidden], tool_calls=[READ])

    cloud.queue = [thinks]
    first = await client.ask("Read the file of jonas")
    assert thinks.text in first.raw.model_dump_json()
    assert (await client.give({READ.id: "hello"})).text == "cloud answer"
    assert cloud.requests[1]["messages"][1]["content"] == [
        {"type": "thinking", "thinking": thinks.text, "signature": SIGNED.signature},
        {"type": "redacted_thinking", "data": "c2VjcmV0"},
        {"type": "tool_use", "id": READ.id, "name": "read_file", "input": READ.arguments},
    ]


async def test_reasoning_from_elsewhere_leaves_only_if_it_is_harmless(serve, cloud):
    front = await serve(workers=ANTHROPIC)
    blocks = [
        SIGNED,
        Thinking("Acme Pumps is late", "c2ln"),
        Thinking("ask jonas", "c2ln"),
        Thinking("hm", "A123456789"),
    ]
    content = [{"type": "thinking", "thinking": each.text, "signature": each.signature} for each in blocks]
    history = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [*content, {"type": "text", "text": "Hi"}]},
    ]
    said = await MessagesClient(front.url, KEY, history=history).ask("Explain TCP")
    assert cloud.requests[0]["messages"][1]["content"] == [content[0], {"type": "text", "text": "Hi"}]
    assert said.raw.sluice["ignored"] == ["earlier_reasoning"]


async def test_a_local_models_reasoning_never_reaches_a_cloud(front, cloud, local):
    local.queue = [Reply("Paris", thinking=[Thinking("only I thought this")])]
    client = ChatClient(front.url, KEY)
    first = await client.ask("The capital of France?", model="office")
    assert first.raw.choices[0].message.reasoning_content == "only I thought this"
    assert ((await client.ask("And of Peru?")).text, "only I" in cloud.seen) == ("cloud answer", False)


async def test_a_coding_agents_request_keeps_its_cache_marks_and_settings(serve, cloud):
    front, mark = await serve(workers=ANTHROPIC), {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    settings = {
        "max_tokens": 32000,
        "thinking": {"type": "enabled", "budget_tokens": 16000},
        "output_config": {"effort": "high"},
        "stop_sequences": ["END"],
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "tools": [{"name": "read_file", "description": "Reads", "input_schema": TOOLS["read_file"], **mark}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Explain TCP", **mark}]}],
    }
    system, betas = (
        [{"type": "text", "text": "Be brief.", **mark}],
        ["claude-code-20250219", "effort-2025-11-24"],
    )
    cloud.reply = Reply("Half", stop_sequence="END", cached_tokens=7)
    async with MessagesClient(front.url, KEY).anthropic() as client:
        done = await client.beta.messages.create(
            model="claude-x",
            system=system,
            betas=betas,
            metadata={"user_id": "jonas"},
            timeout=60,
            **settings,
        )
    assert cloud.requests[0].items() >= settings.items()
    assert (cloud.requests[0]["system"][1:], cloud.headers[0]["anthropic-beta"]) == (system, ",".join(betas))
    assert (done.stop_reason, done.stop_sequence) == ("stop_sequence", "END")
    assert (done.usage.input_tokens, done.usage.cache_read_input_tokens) == (INPUT_TOKENS, 7)
    assert "jonas" not in cloud.seen and KEY not in str(cloud.headers)


@pytest.mark.parametrize("stream", [False, True])
async def test_free_text_tools_and_namespaces_become_functions_and_come_back(front, cloud, stream):
    patch = {
        "type": "custom",
        "name": "apply_patch",
        "format": {"type": "grammar", "syntax": "lark", "definition": "x"},
    }
    spaced = {"type": "namespace", "name": "files", "description": "Files", "tools": [patch]}
    client = ResponsesClient(
        front.url, KEY, stream, history=[{"type": "additional_tools", "role": "developer", "tools": [spaced]}]
    )
    cloud.queue = [Reply(tool_calls=[ToolCall("files__apply_patch", {"input": "+line\n"}, "call_1")])]
    extras = {"store": False, "include": ["reasoning.encrypted_content"], "prompt_cache_key": "k"}
    (item,) = (await client.ask("Add a line", **extras)).raw.output
    assert (item.type, item.namespace, item.name, item.input) == (
        "custom_tool_call",
        "files",
        "apply_patch",
        "+line\n",
    )
    client.history.append({"type": "custom_tool_call_output", "call_id": "call_1", "output": "Done"})
    assert (await client.send()).text == "cloud answer"
    assert cloud.requests[1]["messages"][-2]["tool_calls"][0]["function"]["name"] == "files__apply_patch"


@every_protocol
async def test_an_answer_cut_before_its_first_word_says_so(front, cloud, local, protocol):
    cloud.reply = Reply(tool_calls=[READ], cut_short=True)
    said = await CLIENTS[protocol](front.url, KEY, True, tools=TOOLS).ask("Read a.txt", max_tokens=5)
    assert (said.ending in ("length", "incomplete", "max_tokens"), said.calls, local.requests) == (
        True,
        [],
        [],
    )


@every_protocol
async def test_a_silent_stream_is_kept_open_and_a_broken_one_ends_in_an_error(
    serve, cloud, local, protocol, monkeypatch
):
    monkeypatch.setattr(conversation, "PING_SECONDS", 0.01)
    front = await serve()
    cloud.queue = [Reply(["Slow ", "answer"], delay=0.1)]
    assert (await CLIENTS[protocol](front.url, KEY, True).ask("Explain TCP")).text == "Slow answer"
    cloud.reply = local.reply = Reply(["x"], delay=0.1, cut=True)
    with pytest.raises((openai.APIError, anthropic.APIError), match=r"answer|worker|model"):
        await CLIENTS[protocol](front.url, KEY, True).ask("Explain TCP")


async def test_tokens_are_counted_here_and_models_are_listed(front, cloud, local):
    async with MessagesClient(front.url, KEY).anthropic() as client:
        short = {"model": "auto", "messages": [{"role": "user", "content": "Acme Pumps " * 100}]}
        tools = [{"name": "read_file", "input_schema": TOOLS["read_file"]}]
        counts = [await client.messages.count_tokens(**short, tools=each) for each in ([], tools)]
        assert [model.id async for model in client.models.list()] == ["auto", "office", "vendor"]
    assert 200 < counts[0].input_tokens < counts[1].input_tokens < 600
    assert cloud.requests == local.requests == []


async def test_each_protocol_has_its_own_errors(serve):
    front = await serve(limits={"history_characters": 30_000}, workers={"vendor": None})
    hosted = [{"type": "web_search_20250305", "name": "web_search"}]
    for key, text, fields, error, kind in [
        ("wrong", "Hi", {}, anthropic.AuthenticationError, "authentication_error"),
        (KEY, "Hi", {"tools": hosted}, anthropic.BadRequestError, "invalid_request_error"),
        (KEY, "word " * 7000, {}, anthropic.APIStatusError, "request_too_large"),
        (KEY, "Hi", {"model": "ofice"}, anthropic.NotFoundError, "not_found_error"),
    ]:
        with pytest.raises(error) as refusal:
            await MessagesClient(front.url, key, True).ask(text, **fields)
        assert (refusal.value.body["type"], refusal.value.body["error"]["type"]) == ("error", kind)
    for text, fields, code, param in [
        ("Hi", {"previous_response_id": "resp_1"}, "unsupported_parameter", "previous_response_id"),
        ("Hi", {"tools": [{"type": "web_search"}]}, "unsupported_parameter", "tools[0].type"),
        ("word " * 5500, {}, "context_length_exceeded", None),
    ]:
        with pytest.raises(openai.BadRequestError) as refusal:
            await ResponsesClient(front.url, KEY, tools=TOOLS).ask(text, **fields)
        assert (refusal.value.code, refusal.value.param) == (code, param)


async def test_an_outage_is_not_reported_as_a_prompt_that_is_too_long(front, cloud):
    cloud.stop()
    with pytest.raises(openai.InternalServerError) as refusal:
        await ChatClient(front.url, KEY, tools=TOOLS).ask("word " * 6000)
    assert refusal.value.code == "no_worker"


async def test_an_empty_answer_passes_only_after_a_tools_result(front, cloud):
    client, cloud.queue = (
        MessagesClient(front.url, KEY, tools=TOOLS),
        [Reply(), Reply(tool_calls=[READ]), Reply()],
    )
    assert (await client.ask("Explain TCP")).text == "local answer"
    await client.ask("Read a.txt")
    said = await client.give({READ.id: "done"})
    assert (said.raw.model, said.raw.content, said.ending) == ("vendor", [], "end_turn")


async def test_a_billing_line_that_changes_with_each_request_goes_nowhere(serve, cloud):
    client = MessagesClient((await serve(workers=ANTHROPIC)).url, KEY)
    for hash in ("97bd6", "24c2d"):
        line = f"x-anthropic-billing-header: cc_version=2.1.117.48f; cc_entrypoint=sdk-cli; cch={hash};"
        client.system = [{"type": "text", "text": text} for text in (line, "Be brief.")]
        await client.ask("Explain TCP")
    first, second = (each["system"] for each in cloud.requests)
    assert (first, first.endswith("Be brief."), "cc_" in first) == (second, True, False)


async def test_what_clients_add_to_their_history_is_accepted(front, cloud):
    hello = {"role": "user", "content": "Hello"}
    noted = {"internal_chat_message_metadata_passthrough": {"turn_id": "jonas"}}
    added = {"reasoning": "jonas greets", "provider_specific_fields": {"refusal": None}}
    for client in (
        ResponsesClient(front.url, KEY, history=[hello | noted]),
        ChatClient(front.url, KEY, history=[hello, {"role": "assistant", "content": "Hi", **added}, hello]),
        ChatClient(front.url, KEY, system="Explain TCP"),
    ):
        assert (await client.send()).text == "cloud answer"
    assert cloud.requests[-1]["messages"][-1] == {"role": "user", "content": "Explain TCP"}
    assert "jonas" not in cloud.seen


@pytest.mark.parametrize("stream", [False, True])
async def test_code_keeps_the_indentation_of_its_first_line(front, cloud, stream):
    cloud.queue = [["\n  ", "  if x:\n", "        go()"], " Hello", "<think>hm</think>\n\n\tgo()"]
    texts = [(await ChatClient(front.url, KEY, stream).ask("Rewrite it")).text for _ in range(3)]
    assert texts == ["    if x:\n        go()", "Hello", "\tgo()"]


@pytest.mark.parametrize("place", [{}, {"index": 0}])
async def test_parallel_calls_with_one_index_or_none_stay_apart(front, cloud, place):
    pieces = [
        {"id": "a", "function": {"name": "read_file", "arguments": '{"path": '}},
        {"function": {"arguments": '"a"}'}},
        {"id": "b", "function": {"name": "write_file", "arguments": "null"}},
    ]
    choices = [*({"delta": {"tool_calls": [each | place]}} for each in pieces), {"finish_reason": "stop"}]
    cloud.reply = Reply(raw=[f"data: {json.dumps({'choices': [each]})}\n\n" for each in choices])
    said = await ChatClient(front.url, KEY, tools=TOOLS).ask("Do both")
    assert said.calls == [ToolCall("read_file", {"path": "a"}, "a"), ToolCall("write_file", {}, "b")]


async def test_the_embedded_model_answers_without_the_thinking_that_it_lacks(make_settings, local, judge):
    local.reply = lambda body: Reply('"small" does not support thinking', 400) if body["think"] else "Hello"
    profile = profile_of("embedded", WorkerSettings(kind="ollama", zone="local", model="small"))
    async with httpx.AsyncClient(verify=False, trust_env=False) as http:

        async def endpoint():
            return Endpoint(http, local.url)

        worker = Worker(
            profile, (EmbeddedBackend(SimpleNamespace(endpoint=endpoint), DEFAULT, profile, "x"),)
        )
        settings = make_settings(http={"listen": free_address()})
        async with open_sluice(settings, judge, [worker]) as sluice, Fronts(None) as fronts:
            front = await fronts.serve(sluice)
            client = MessagesClient(front.url, await add_key(front))
            said = await client.ask("We plan layoffs", thinking={"type": "adaptive"})
    assert (said.text, said.raw.sluice["ignored"]) == ("Hello", ["thinking"])
