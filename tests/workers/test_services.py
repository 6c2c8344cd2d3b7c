"""How model services really behave, played by fake servers against the whole pipeline."""

import json
from itertools import count

import pytest
from pydantic import ValidationError

from pipeline.events import Partial
from pipeline.tasks import Constraints
from pipeline.workers.doctor import examine_workers
from pipeline.workers.protocol import Usage
from tests.fakes.model import Reply
from tests.pipeline.chat import Chat
from tests.workers.support import served_by, settings_with

DONE = "data: [DONE]\n\n"
PRICED = {"input_price": 1, "output_price": 1}


@pytest.fixture
def open_chat(start):
    async def open_one(**changes):
        return Chat(await start(**changes))

    return open_one


def data(**event):
    return f"data: {json.dumps(event)}\n\n"


def delta(reason=None, **fields):
    return data(choices=[{"delta": fields, "finish_reason": reason}])


def limit_of(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


@pytest.mark.parametrize("opening", ["The user wants a greeting. ", "Greet them in a few words. "])
async def test_reasoning_with_no_opening_tag_is_not_shown(open_chat, cloud, opening):
    cloud.reply = Reply([opening, opening, "\n</th", "ink>\n\n", "Hello ", "there."], delay=0.1)
    chat = await open_chat()
    first, second = [await chat.events("explain TCP") for _ in range(2)]
    assert first[-1].text == second[-1].text == "Hello there."
    watched = second + (first if opening.startswith("The user") else [])
    assert all("Hello there.".startswith(event.text) for event in watched if isinstance(event, Partial))


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("why is there a closing tag", "Your template is wrong.\nRemove the stray </think> from line 3."),
        ("plan in <thinking> tags, then answer", "<thinking>A plan.</thinking> The answer."),
    ],
)
async def test_a_tag_that_is_part_of_the_answer_stays(open_chat, cloud, question, reply):
    cloud.reply = reply
    assert (await (await open_chat()).ask(question)).text == reply


async def test_one_stray_tag_does_not_empty_later_answers(open_chat, cloud):
    cloud.queue = ["Hm.\n</think>\nHello.", "A whole answer.", Reply("Half an", cut_short=True)]
    chat = await open_chat()
    answers = [(await chat.ask("explain TCP")).text for _ in range(3)]
    assert answers == ["Hello.", "A whole answer.", "Half an"]


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
async def test_a_model_that_is_reasoning_is_not_silent(open_chat, cloud, kind):
    raw = {
        "openai": [*[delta(reasoning_content="hm")] * 50, delta("stop", content="Thought out."), DONE],
        "anthropic": [
            data(type="content_block_start", content_block={"type": "thinking"}),
            *[data(type="ping")] * 50,
            data(type="content_block_delta", delta={"type": "text_delta", "text": "Thought out."}),
            data(type="message_delta", delta={"stop_reason": "end_turn"}),
            data(type="message_stop"),
        ],
    }
    cloud.reply = Reply(raw=raw[kind], delay=0.05)
    chat = await open_chat(workers={"vendor": {"kind": kind, "timeout_s": 2}})
    assert (await chat.ask("explain TCP")).text == "Thought out."


async def test_reasoning_that_breaks_off_is_billed(open_chat, cloud):
    cloud.reply = Reply(raw=[delta(reasoning_content="word " * 600)])
    answer = await (await open_chat(workers={"vendor": PRICED})).ask("explain TCP")
    assert answer.trace.steps[0].output_tokens == 1000


async def test_a_model_that_reasons_gets_room_for_it(open_chat, cloud):
    cloud.reply = lambda body: "Thought out." if limit_of(body) > 25_000 else Reply(cut_short=True)
    chat = await open_chat()
    answers = [await chat.ask("explain TCP") for _ in range(2)]
    assert [(answer.text, answer.degraded) for answer in answers] == [("Thought out.", False)] * 2
    assert list(map(limit_of, cloud.requests)) == [4096, 29_096, 29_096]
    await chat.ask("explain TCP", max_tokens=50)
    assert list(map(limit_of, cloud.requests[3:])) == [50]


async def test_the_room_to_reason_yields_to_the_servers_limit_and_to_the_budget(open_chat, cloud):
    too_high = Reply("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", status=400)
    cloud.reply = lambda body: too_high if limit_of(body) > 8192 else "fits"
    vendor = {"reasoning_effort": "low", "output_price": 100}
    chat = await open_chat(workers={"vendor": vendor}, budget={"chat_daily": 3})
    assert (await chat.ask("explain TCP")).text == "fits"
    assert [(limit_of(body), body["reasoning_effort"]) for body in cloud.requests] == [
        (29_096, "low"),
        (8192, "low"),
    ]
    cloud.queue.append(
        Reply(raw=[delta("stop", content="dear"), data(usage={"completion_tokens": 8000}), DONE])
    )
    assert [(await chat.ask("explain TCP")).text for _ in range(2)] == ["dear", "fits"]
    assert limit_of(cloud.requests[-1]) == 4096


async def test_empty_answers_do_not_take_a_worker_from_everyone(open_chat, cloud):
    cloud.queue += [Reply()] * 3
    chat = await open_chat()
    assert [(await chat.ask("explain TCP")).text for _ in range(4)] == [*["local answer"] * 3, "cloud answer"]


async def test_an_empty_local_answer_is_not_reported_as_a_dead_worker(open_chat, local):
    local.reply = Reply()
    assert "empty answer" in (await (await open_chat(workers={"vendor": None})).ask("explain TCP")).text


async def test_every_refused_field_is_learnt_within_one_message(open_chat, cloud):
    def strict(body):
        for name in ("max_tokens", "temperature", "stream_options"):
            if name in body:
                return Reply(f"Unsupported parameter: '{name}' is not supported with this model.", status=400)
        return "accepted"

    cloud.reply = strict
    answer = await (await open_chat()).ask("explain TCP", temperature=0)
    assert (answer.text, answer.degraded) == ("accepted", False)
    assert cloud.requests[-1]["max_completion_tokens"] == 4096


def test_a_classic_azure_address_is_answered_with_the_one_that_works(model):
    with pytest.raises(ValidationError, match="/openai/v1"):
        settings_with(azure=served_by(model, url=f"{model.url}/openai/deployments/x?api-version=2024-10-21"))


@pytest.mark.parametrize(
    "ending",
    [
        delta("insufficient_system_resource"),
        delta("aborted"),
        delta("never_heard_of"),
        'event: error\ndata: {"message": "failed"}\n\n' + delta("stop"),
        data(object="error", message="failed") + delta("stop"),
        "",
    ],
)
async def test_only_a_known_good_ending_makes_an_answer(open_chat, cloud, ending):
    cloud.reply = Reply("Half an", raw=[ending, DONE])
    assert (await (await open_chat()).ask("explain TCP")).text == "local answer"


async def test_an_answer_that_geminis_filter_ends_is_not_whole(open_chat, cloud):
    cloud.reply = Reply("Half an", reason="content_filter: RECITATION")
    assert (await (await open_chat()).ask("explain TCP")).cut_short


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 915}, 905),
        ({"prompt_tokens": None, "completion_tokens": None}, 4),
        ({"prompt_tokens": -7, "completion_tokens": -7}, 4),
        ({"prompt_tokens": 10**12, "completion_tokens": 10**12}, 4),
        ({"prompt_tokens": "many", "completion_tokens": float("nan")}, 4),
    ],
)
async def test_reported_usage_is_completed_or_replaced_by_an_estimate(open_chat, cloud, usage, written):
    cloud.reply = Reply("Twelve chars", raw=[delta("stop"), data(choices=[], usage=usage), DONE])
    (step,) = (await (await open_chat(workers={"vendor": PRICED})).ask("explain TCP")).trace.steps
    assert (step.worker, step.output_tokens) == ("vendor", written)
    assert 0 < step.input_tokens < 1000


async def test_a_server_that_refuses_schemas_can_arbitrate(open_chat, cloud):
    def deepseek(body):
        if "response_format" in body:
            return Reply("This response_format type is unavailable now", status=400)
        ruling = {"winner": 1, "confidence": 0.9, "agree": True, "notes": "", "final_answer": "ruled"}
        return json.dumps(ruling) if '"required"' in body["messages"][0]["content"] else "a candidate"

    cloud.reply = deepseek
    answer = await (await open_chat()).ask("explain TCP", mode="compare")
    assert (answer.text, answer.trace.arbitration["arbiter"]) == ("ruled", "vendor")


@pytest.mark.parametrize(
    ("name", "listed", "ready"),
    [
        ("larg", {"id": "large"}, False),
        ("large", {"id": "models/large"}, True),
        ("alias", {"id": "large"}, True),
        ("anything", {"id": "file.gguf", "owned_by": "llamacpp"}, True),
    ],
)
async def test_the_doctor_checks_the_models_name(model, name, listed, ready):
    model.pages = {"/v1/models": {"data": [listed]}, "/v1/models/alias": {"id": "large"}}
    ((ok, line),) = await examine_workers(settings_with(office=served_by(model, model=name)))
    assert ok == ready
    assert ready or "lists large" in line


async def test_a_call_to_an_unknown_model_says_so(open_chat, cloud):
    cloud.reply = Reply("The model `large` does not exist or you do not have access to it.", status=404)
    assert "no model of that name" in (await (await open_chat()).ask("explain TCP")).trace.steps[0].reason


async def test_ollama_is_told_not_to_cut_a_prompt_whatever_its_kind(open_chat, local):
    local.pages["/api/version"] = {"version": "0.20.7"}
    assert (await (await open_chat(workers={"vendor": None})).ask("explain TCP")).text == "local answer"
    assert (local.requests[0]["truncate"], local.requests[0]["options"]["num_ctx"]) == (False, 8192)


async def test_a_slow_local_model_is_given_time_to_read_a_long_prompt(open_chat, local):
    local.reply = Reply("read it all", delay=1.2)
    chat = await open_chat(workers={"vendor": None, "office": {"timeout_s": 1}})
    assert [(await chat.ask("word " * 1800, history=())).text for _ in range(2)] == ["read it all"] * 2


async def test_the_wait_follows_the_slowest_measured_speed(open_chat):
    pool = (await open_chat()).sluice.pools["office"]
    (host,) = pool.hosts
    assert pool.first_word_timeout(host, 7000) > 7000 / 3
    pool.observe(Usage(1000, 10, read_seconds=1), 1, 1, host)
    assert pool.first_word_timeout(host, 7000) < 400
    pool.observe(Usage(1000, 10, read_seconds=1000), 1000, 1, host)
    assert pool.status().read_rate == pytest.approx(1)
    pool.observe(Usage(1000, 10, read_seconds=0.1), 0.1, 1, host)  # The server had it cached.
    assert pool.first_word_timeout(host, 7000) > 7000


@pytest.mark.parametrize(("prices", "calls"), [({}, 1), ({"input_price": 0, "output_price": 0}, 3)])
async def test_a_budget_stops_a_cloud_worker_that_has_no_prices(open_chat, cloud, prices, calls):
    cloud.reply = Reply(
        "Long", raw=[delta("stop"), data(usage={"prompt_tokens": 9, "completion_tokens": 4000}), DONE]
    )
    chat = await open_chat(workers={"vendor": {"model": "large", **prices}}, budget={"company_daily": 0.15})
    for _ in range(3):
        await chat.ask("explain TCP")
    assert len(cloud.requests) == calls
    assert any("no prices" in notice for notice in chat.sluice.notices) == (not prices)


async def test_a_tasks_cost_limit_stops_a_cloud_worker_that_has_no_prices(open_chat, cloud):
    answer = await (await open_chat()).ask("explain TCP", constraints=Constraints(max_cost_usd=0))
    assert (answer.text, cloud.requests) == ("local answer", [])


@pytest.mark.parametrize("computing", [True, False])
async def test_a_model_on_this_machine_is_waited_for_while_it_computes(open_chat, local, computing):
    local.reply = Reply("at last", delay=3) if computing else Reply(hang=True)
    chat = await open_chat(workers={"vendor": None, "office": {"timeout_s": 1.5}})
    chat.sluice.pools["office"].hosts[0].backend.cpu_seconds = count(1, step=int(computing)).__next__
    assert (await chat.ask("explain TCP")).refusal == (None if computing else "no_worker")
