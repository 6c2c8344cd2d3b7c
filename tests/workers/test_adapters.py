import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from pipeline.messages import Message, ToolCall, ToolOffer, ToolResult
from pipeline.workers.openai import token_limit_field
from pipeline.workers.protocol import Prompt, PromptTooLong, ToolsUnsupported, Usage, WorkerBusy, WorkerError
from tests.fakes.model import INPUT_TOKENS, FakeModel, Reply
from tests.workers.support import HELLO, backend_of, chunks_of, served_by, text_of, until

SCHEMA = {"type": "object", "properties": {"day": {"type": "string"}}}
CALL = ToolCall("agenda", {"day": "明天"}, "call_1")


@pytest.fixture(params=["ollama", "openai", "anthropic"])
async def backend(request, model):
    async with backend_of(served_by(model, request.param)) as backend:
        yield backend


async def test_streams_text_then_usage(model, backend):
    model.reply = Reply(["你好", "\u2028\x85world"], cut_short=True)
    assert await chunks_of(backend) == ["你好", "\u2028\x85world", Usage(INPUT_TOKENS, 2, cut_short=True)]


async def test_reasoning_is_never_streamed(model, backend):
    model.reply = ["<thi", "nk>private</th", "ink>\n\n", "Answer"]
    assert await text_of(backend) == "Answer"


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Reply("half", cut=True), WorkerError),
        (Reply("half", garbage=True), WorkerError),
        (Reply("half", error="choked on A123456789"), WorkerError),
        (Reply("half", error="overloaded_error"), WorkerBusy),
        (Reply("choked on A123456789", status=500), WorkerError),
        (Reply("insufficient_quota", status=429), WorkerError),
        (Reply(status=429), WorkerBusy),
        (Reply("A123456789 exceeds the context length", status=400), PromptTooLong),
        (Reply("prompt is too long: 9 tokens > 8 maximum", status=400), PromptTooLong),
        (Reply("small does not support tools", status=400), ToolsUnsupported),
    ],
)
async def test_failures_become_ours_without_their_text_or_a_retry(model, backend, reply, error):
    model.reply = reply
    with pytest.raises(error) as raised:
        await chunks_of(backend)
    assert isinstance(raised.value, WorkerBusy) == (error is WorkerBusy)
    assert "A123456789" not in str(raised.value)
    assert len(model.requests) == 1


async def test_retry_after_is_seconds_or_a_date(model, backend):
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    for header, seconds in (("7", 7), (tomorrow, pytest.approx(86_400, rel=0.1)), ("nan", 1)):
        model.reply = Reply(status=503, headers={"Retry-After": header})
        with pytest.raises(WorkerBusy) as raised:
            await chunks_of(backend)
        assert raised.value.retry_after == seconds


async def test_closing_the_stream_drops_the_connection(model, backend):
    model.reply = Reply("first", hang=True)
    stream = backend.stream(HELLO)
    assert await anext(stream) == "first"
    await stream.aclose()
    await until(model.abandoned.is_set)


async def test_cancelling_drops_the_connection(model, backend):
    model.reply = Reply(hang=True)
    call = asyncio.create_task(chunks_of(backend))
    await until(lambda: model.requests)
    call.cancel()
    await until(model.abandoned.is_set)
    with pytest.raises(asyncio.CancelledError):
        await call


async def test_a_redirect_is_not_followed(model, backend):
    with FakeModel() as elsewhere:
        model.reply = Reply(status=307, headers={"Location": elsewhere.url + "/api/chat"})
        with pytest.raises(WorkerError, match="307"):
            await chunks_of(backend)
        assert not elsewhere.requests


@pytest.mark.parametrize("kind", ["ollama", "openai"])
async def test_a_tool_call_and_its_result_make_the_round_trip(model, kind):
    model.reply = Reply(tool_calls=[CALL])
    turns = (*HELLO.messages, Message("assistant", [CALL]), Message("tool", [ToolResult(CALL, "free")]))
    async with backend_of(served_by(model, kind)) as backend:
        chunks = await chunks_of(backend, Prompt(turns, tools=(ToolOffer("agenda", "A day", SCHEMA),)))
    assert [chunk for chunk in chunks if isinstance(chunk, ToolCall)] == [CALL]
    sent = model.requests[0]
    assert sent["tools"][0]["function"]["parameters"] == SCHEMA
    assert sent["messages"][1]["tool_calls"][0]["function"]["name"] == "agenda"
    link = {"ollama": {"tool_name": "agenda"}, "openai": {"tool_call_id": "call_1"}}[kind]
    assert sent["messages"][2] == {"role": "tool", "content": "free", **link}


async def test_ollama_may_neither_cut_the_prompt_nor_think(model):
    async with backend_of(served_by(model, "ollama", context_tokens=4000)) as backend:
        await chunks_of(backend, replace(HELLO, schema=SCHEMA, temperature=0, max_tokens=9))
    sent = model.requests[0]
    assert (sent["truncate"], sent["shift"], sent["think"], sent["format"]) == (False, False, False, SCHEMA)
    assert sent["options"] == {"num_ctx": 4000, "num_predict": 9, "temperature": 0}


async def test_openai_gets_the_nested_schema_and_the_key(model, monkeypatch):
    monkeypatch.setenv("OFFICE_KEY", "k-1")
    async with backend_of(served_by(model, api_key_env="OFFICE_KEY")) as backend:
        await chunks_of(backend, replace(HELLO, schema=SCHEMA))
    assert model.requests[0]["response_format"]["json_schema"]["schema"] == SCHEMA
    assert model.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert model.headers[0]["authorization"] == "Bearer k-1"


def test_only_openai_itself_gets_the_new_token_limit_field():
    assert token_limit_field("https://api.openai.com/v1") == "max_completion_tokens"
    assert token_limit_field("https://api.example.com/v1") == "max_tokens"


async def test_anthropic_gets_the_system_text_apart_and_no_blank_turn(model, monkeypatch):
    monkeypatch.setenv("OFFICE_KEY", "k-1")
    turns = (Message("system", "Be brief."), Message("assistant", " "), *HELLO.messages)
    async with backend_of(served_by(model, "anthropic", api_key_env="OFFICE_KEY")) as backend:
        await chunks_of(backend, Prompt(turns, schema=SCHEMA))
    sent = model.requests[0]
    assert sent["system"].startswith("Be brief.")
    assert '"day"' in sent["system"]
    assert sent["messages"] == [{"role": "user", "content": "hello"}]
    assert model.headers[0]["x-api-key"] == "k-1"


@pytest.mark.parametrize(
    ("kind", "status", "complaint", "field"),
    [
        ("anthropic", 400, "`temperature` is deprecated for this model.", "temperature"),
        ("openai", 400, "Unsupported value: 'temperature' does not support 0", "temperature"),
        ("openai", 422, "body.stream_options: Extra inputs are not permitted", "stream_options"),
    ],
)
async def test_a_field_that_the_server_refuses_is_left_out_next_time(model, kind, status, complaint, field):
    model.queue.append(Reply(complaint, status=status))
    prompt = replace(HELLO, temperature=0)
    async with backend_of(served_by(model, kind)) as backend:
        with pytest.raises(WorkerBusy):
            await chunks_of(backend, prompt)
        assert await text_of(backend, prompt) == "ok"
    assert [field in request for request in model.requests] == [True, False]


async def test_one_bad_temperature_does_not_drop_the_next(model):
    model.queue.append(Reply("temperature must be at most 2", status=400))
    async with backend_of(served_by(model)) as backend:
        with pytest.raises(WorkerError, match="400"):
            await chunks_of(backend, replace(HELLO, temperature=5))
        await chunks_of(backend, replace(HELLO, temperature=0))
    assert model.requests[-1]["temperature"] == 0


async def test_a_temperature_is_fitted_to_anthropics_scale(model):
    async with backend_of(served_by(model, "anthropic")) as backend:
        await chunks_of(backend, replace(HELLO, temperature=1.5))
    assert model.requests[0]["temperature"] == 1


@pytest.mark.parametrize(("kind", "reason"), [("openai", "content_filter"), ("anthropic", "refusal")])
async def test_an_answer_that_a_vendors_filter_ends_is_cut_short(model, kind, reason):
    model.reply = Reply("Half an", reason=reason)
    async with backend_of(served_by(model, kind)) as backend:
        assert (await chunks_of(backend))[-1].cut_short


@pytest.mark.parametrize("reason", ["abort", "error"])
async def test_an_answer_that_the_server_gave_up_is_no_answer(model, reason):
    model.reply = Reply("Half an", reason=reason)
    async with backend_of(served_by(model)) as backend:
        with pytest.raises(WorkerError, match="mid-answer"):
            await chunks_of(backend)
