"""Has a worker answer an API caller's judged request."""

from dataclasses import replace

from pipeline.answering.plan import Planner
from pipeline.gateway.intake import Exchange
from pipeline.gateway.outline import Assembled
from pipeline.gateway.restoring import parse_json_answer
from pipeline.messages import CacheMark, Message, Picture, Thinking
from pipeline.options import NO_OPTIONS
from pipeline.routing.call import Call, Completion, NoAnswer

_MOST_PICTURES = 4


async def complete(exchange: Exchange, planner: Planner) -> Completion:
    """Raises Refusal or NoAnswer."""
    job, prompt = exchange.job, exchange.prompt
    planner.require_known_worker(job)
    planner.note_a_closed_choice(job)
    call = _call(exchange)
    if (pictures := _pictures(exchange)) and (workers := planner.settings.vision_workers):
        messages = _with_pictures(prompt.messages, pictures)
        call = replace(call, messages=messages, with_history=False, only=workers[0])
    elif call.with_history and _is_plain(prompt):
        # As in a chat, a team or a comparison may answer, and a long text is split.
        if not planner.wants_several_workers(job):
            return await planner.answerer.answer(job, call)
        if (draft := await planner.answer(job)).worker is None:
            raise NoAnswer
        return Completion(draft.text, draft.worker)
    return await planner.dispatcher.run(job, call)


def _call(exchange: Exchange) -> Call:
    job, prompt = exchange.job, exchange.prompt
    # A call must not be parted from its result, so a history with tools is never trimmed.
    uses_tools = bool(prompt.tools) or any(message.role == "tool" for message in prompt.messages)
    parts = (part for message in reversed(prompt.messages) for part in message.parts)
    reasoned_last = next((part.worker for part in parts if type(part) is Thinking and part.worker), None)
    return Call(
        "answer",
        job.system,
        prompt.messages if uses_tools else prompt.messages[-1:],
        with_history=not uses_tools,
        # JSON is restored value by value, once it is whole.
        shown=not prompt.schema,
        prefer=job.request.worker or reasoned_last,
        schema=prompt.schema,
        tools=prompt.tools,
        options=prompt.options,
        temperature=job.request.temperature,
        max_tokens=job.request.max_tokens,
        accept=parse_json_answer if prompt.schema else None,
    )


def _is_plain(prompt: Assembled) -> bool:
    question = prompt.messages[-1]
    has_mark = any(isinstance(part, CacheMark) for part in question.parts)
    return prompt.options == NO_OPTIONS and not (prompt.schema or has_mark) and question.role == "user"


def _pictures(exchange: Exchange) -> list[Picture]:
    """Those with no text in them, which only a local model that can see is shown."""
    read = (each.read for each in exchange.history.items if each.read and not exchange.view.for_cloud)
    return [Picture(each.picture) for each in read if each.picture][-_MOST_PICTURES:]


def _with_pictures(messages: tuple[Message, ...], pictures: list[Picture]) -> tuple[Message, ...]:
    *earlier, last = messages
    if last.role != "user":
        return (*messages, Message("user", pictures))
    return (*earlier, Message("user", [*pictures, *last.parts]))
