import openai
import pytest

from tests.fakes.model import INPUT_TOKENS, Reply
from tests.http.running import until

QUESTION = [{"role": "user", "content": "Explain TCP"}]
OPENING = "It is a protocol that carries an ordered stream of bytes between two hosts. "


async def test_a_conversation_is_answered(client, cloud):
    messages = [
        {"role": "developer", "content": "Be brief"},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hi", "refusal": None, "tool_calls": []},
        {"role": "user", "content": [{"type": "text", "text": "Explain"}, {"type": "text", "text": "TCP"}]},
    ]
    done = await client.chat.completions.create(
        model="auto", messages=messages, temperature=0.3, max_tokens=70
    )
    assert (done.model, done.choices[0].message.content) == ("vendor", "cloud answer")
    assert (done.choices[0].finish_reason, done.usage.total_tokens) == ("stop", INPUT_TOKENS + 1)
    (sent,) = cloud.requests
    assert "Be brief" in sent["messages"][0]["content"]
    assert [message["content"] for message in sent["messages"][1:]] == ["Hello", "Hi", "Explain\nTCP"]
    assert (sent["temperature"], sent.get("max_tokens") or sent["max_completion_tokens"]) == (0.3, 70)


@pytest.mark.parametrize("role", ["system", "developer", "user", "assistant"])
async def test_every_role_is_judged(client, cloud, role):
    for content in ("We plan layoffs", [{"type": "text", "text": "Acme Pumps is late"}]):
        messages = [{"role": role, "content": content}, *QUESTION]
        done = await client.chat.completions.create(model="vendor", messages=messages)
        assert (done.model, done.sluice["level"]) == ("office", "A")
    assert cloud.requests == []


async def test_a_system_message_after_the_question_is_judged_and_masked(client, cloud):
    messages = [*QUESTION, {"role": "system", "content": "You work for Dana Whitlock"}]
    await client.chat.completions.create(model="auto", messages=messages)
    assert "You work for [PERSON_1]" in cloud.seen
    assert "Dana" not in cloud.seen


async def test_habitual_fields_are_accepted_and_go_nowhere(client, cloud, local):
    done = await client.chat.completions.create(
        model="gpt-A123456789",
        messages=QUESTION,
        user="A123456789",
        metadata={"who": "A123456789"},
        top_p=1,
        n=1,
        stop=None,
        tools=[],
        response_format={"type": "text"},
        extra_headers={"OpenAI-Organization": "A123456789"},
    )
    assert done.model == "vendor"
    assert "A123456789" not in cloud.seen + str(cloud.headers) + local.seen + done.to_json()


async def test_what_cannot_be_judged_is_refused_by_name(client, cloud, local):
    secret = "A123456789"
    image = {"type": "image_url", "image_url": {"url": f"https://example.com/{secret}"}}
    refused = {
        "tools[0].type": {"tools": [{"type": secret}]},
        "tool_choice": {"tool_choice": {"type": "function", "function": {"name": secret}}},
        "logit_bias": {"logit_bias": {secret: 1}},
        "n": {"n": 2},
        "prediction": {"prediction": {"type": "content", "content": secret}},
        "response_format.type": {"response_format": {"type": secret}},
        "brand_new": {"extra_body": {"brand_new": secret}},
        "messages[0].audio": {"messages": [{"role": "user", "content": "Hi", "audio": secret}]},
        "messages[0].content[0].image_url": {"messages": [{"role": "user", "content": [image]}]},
        "messages[0].tool_call_id": {"messages": [{"role": "tool", "content": secret, "tool_call_id": "1"}]},
        "messages[0].role": {"messages": [{"role": secret, "content": "Hi"}]},
        "messages": {"messages": [*QUESTION, {"role": "assistant", "content": secret}]},
    }
    for param, fields in refused.items():
        with pytest.raises(openai.BadRequestError) as refusal:
            await client.chat.completions.create(**{"model": "auto", "messages": QUESTION} | fields)
        assert refusal.value.param == param
        assert param in refusal.value.body["message"]
        assert secret not in refusal.value.response.text
    assert cloud.requests == local.requests == []


async def test_too_many_messages_or_no_question_are_refused(front):
    for messages in (QUESTION * 10_001, [], [*QUESTION, {"role": "user", "content": " "}]):
        response = await front.api.post("/v1/chat/completions", json={"messages": messages})
        assert (response.status_code, response.json()["error"]["param"]) == (400, "messages")


async def test_models_are_listed_and_chosen(client, cloud):
    assert [model.id async for model in client.models.list()] == ["auto", "office", "vendor"]
    assert (await client.models.retrieve("office")).owned_by == "local"
    for name in ("office", "small"):
        assert (await client.chat.completions.create(model=name, messages=QUESTION)).model == "office"
    for slip in ("ofice", "Office"):
        with pytest.raises(openai.NotFoundError, match="auto, office, vendor"):
            await client.chat.completions.create(model=slip, messages=QUESTION)
    assert cloud.requests == []


async def test_a_cut_answer_finishes_with_length(client, cloud):
    cloud.reply = Reply("cloud ans", cut_short=True)
    done = await client.chat.completions.create(model="auto", messages=QUESTION)
    assert done.choices[0].finish_reason == "length"


async def test_a_stream_is_restored_and_sanitized_and_ends_with_usage(client, cloud):
    cloud.reply = Reply(["\n" + OPENING, "Ask [PER", "SON_1] on A1234", "56789 today.\n\n"], delay=0.2)
    messages = [{"role": "user", "content": "What should Dana Whitlock read?"}]
    stream = await client.chat.completions.create(
        model="auto", messages=messages, stream=True, stream_options={"include_usage": True}
    )
    *chunks, finish, usage = [chunk async for chunk in stream]
    text = "".join(chunk.choices[0].delta.content for chunk in chunks)
    assert chunks[0].choices[0].delta.role == "assistant"
    assert text.strip().startswith(OPENING + "Ask Dana Whitlock on ")
    assert text.strip().endswith(" today.")
    assert "A1234" not in text
    assert (finish.choices[0].finish_reason, finish.sluice["level"]) == ("stop", "B")
    assert (usage.choices, usage.usage.completion_tokens) == ([], 4)


async def test_a_worker_that_breaks_before_any_byte_is_replaced(client, cloud):
    cloud.reply = Reply("Broken", cut=True)
    async with client.chat.completions.stream(model="auto", messages=QUESTION) as stream:
        assert (await stream.get_final_completion()).choices[0].message.content == "local answer"


async def test_a_worker_that_breaks_half_way_ends_the_stream_with_an_error(client, cloud):
    cloud.reply = Reply(OPENING, hang=True)
    stream = await client.chat.completions.create(model="auto", messages=QUESTION, stream=True)
    first = await anext(stream)
    cloud.stop()
    assert OPENING.startswith(first.choices[0].delta.content)
    with pytest.raises(openai.APIError, match="withdrawn"):
        await anext(stream)


async def test_a_fallback_that_begins_with_the_same_words_is_not_joined_to_a_broken_stream(
    serve, cloud, local
):
    front = await serve(workers={"vendor": {"timeout_s": 2}})
    cloud.reply, local.reply = Reply(OPENING, hang=True), OPENING + "Second worker."
    response = await front.api.post("/v1/chat/completions", json={"messages": QUESTION, "stream": True})
    *chunks, last = response.text.strip().split("\n\n")
    assert "It is a protocol" in chunks[0]
    assert "answer_withdrawn" in last
    assert not any(ending in response.text for ending in ("Second", '"stop"', "[DONE]"))


async def test_a_refused_stream_has_an_honest_status(client, cloud, local):
    cloud.stop()
    local.stop()
    with pytest.raises(openai.InternalServerError) as refusal:
        await client.chat.completions.create(model="auto", messages=QUESTION, stream=True)
    assert (refusal.value.status_code, refusal.value.code) == (503, "no_worker")


async def test_closing_a_stream_stops_the_work(client, cloud, local):
    cloud.reply = Reply(OPENING, hang=True)
    async with await client.chat.completions.create(model="auto", messages=QUESTION, stream=True) as stream:
        await anext(stream)
    await until(cloud.abandoned.is_set)
    assert local.requests == []
