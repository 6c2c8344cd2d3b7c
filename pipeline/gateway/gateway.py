"""Answers an API caller, and notes what it was given, since all of that comes back in its next request."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from config.settings import Settings
from pipeline.answering.plan import Planner
from pipeline.events import Answer, Event, Relayed
from pipeline.files.reader import FileReader
from pipeline.gateway.fair_share import LONG, FairShare
from pipeline.gateway.history import Histories
from pipeline.gateway.intake import CallerIntake, Exchange
from pipeline.gateway.masking import Masking
from pipeline.gateway.relayed import RelayedAnswers, RelayedPart
from pipeline.gateway.restoring import Restorer, parse_json_answer
from pipeline.gateway.uploads import Uploads
from pipeline.gateway.verdicts import Verdicts
from pipeline.guard import placeholders
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Kind, Level, Reason
from pipeline.messages import CacheMark, Message, Picture, Text, Thinking, ToolCall
from pipeline.options import NO_OPTIONS
from pipeline.policy.fields import Item, layout_of
from pipeline.policy.job import Draft
from pipeline.policy.relay import RelayGate
from pipeline.policy.replies import Replies
from pipeline.request import Refusal, Request
from pipeline.routing.call import Call, Completion, NoAnswer
from pipeline.store.store import Store
from pipeline.store.traces import Trace
from pipeline.text import off_loop_if_long

_MOST_PICTURES = 4
# Reasons for staying local that no verdict accounts for.
_UNJUDGED = ("final_scan", "unknown_field", "picture", "unclear")


class Gateway:
    def __init__(
        self,
        settings: Settings,
        guard: Guard,
        store: Store,
        files: FileReader,
        planner: Planner,
        replies: Replies,
        relay: RelayGate,
    ) -> None:
        known, scanner = store.known_parts, guard.scanner
        self._planner, self._replies, self._relay = planner, replies, relay
        self._share, self._answers = FairShare(), RelayedAnswers(known)
        verdicts = Verdicts(guard, known, self._share, settings)
        histories = Histories(
            verdicts, self._answers, Uploads(files, known, self._share), guard, self._share, settings.limits
        )
        self._masking = Masking(verdicts, known, scanner, self._share)
        self._intake = CallerIntake(
            histories, verdicts, self._masking, store, planner.dispatcher.pools, settings
        )

    def turn_for(self, request: Request) -> AbstractAsyncContextManager[None]:
        """For a request that is judged like a chat's: a program's long one waits for its share."""
        is_heavy = request.history is not None and len(request.text) >= LONG
        return self._share.turn(request.chat, is_long=True) if is_heavy else nullcontext()

    async def judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Exchange:
        return await self._intake.judge(request, trace, emit)

    async def answer(self, exchange: Exchange) -> Answer:
        """Raises Refusal or NoAnswer."""
        job = exchange.job
        try:
            completion = await self._complete(exchange)
        except NoAnswer as failure:
            if failure.refused:
                raise Refusal("gateway.unsupported_parameter", field=failure.refused) from None
            # Told that, an agent shortens its history, which is needless if a larger worker is only down.
            if failure.too_long_for and not job.trace.fallback_from:
                raise Refusal("gateway.context_length_exceeded", worker=failure.too_long_for.name) from None
            raise
        finally:
            if job.cleared:
                await self._masking.note_sent(exchange.history, exchange.view, job.cleared)
        restorer = Restorer(exchange.view.vault, exchange.view.names, exchange.history.items)
        answer = await self._relayed(exchange, completion, restorer)
        length = len(answer.text) + sum(len(str(call.arguments)) for call in answer.tool_calls)
        parts = await self._share.run(
            job.request.chat, length, lambda: list(_parts(exchange, completion, answer, restorer.numbers))
        )
        await self._answers.add(job.request.chat, parts)
        return answer

    async def _complete(self, exchange: Exchange) -> Completion:
        job, prompt = exchange.job, exchange.prompt
        parts = [part for message in prompt.messages for part in message.parts]
        uses_tools = bool(prompt.tools) or any(message.role == "tool" for message in prompt.messages)
        asks_plainly = prompt.options == NO_OPTIONS and not any(
            type(part) in (Thinking, CacheMark) for part in parts
        )
        # As in a chat, a team or a comparison may answer it, and a long text is split.
        is_plain = asks_plainly and not (uses_tools or prompt.schema) and job.message.role == "user"
        self._planner.require_known_worker(job)
        self._planner.note_a_closed_choice(job)
        if is_plain and self._planner.wants_several_workers(job):
            draft = await self._planner.answer(job)
            if draft.worker is None:
                raise NoAnswer
            return Completion(draft.text, draft.worker)
        if (pictures := _pictures(exchange)) and (workers := self._planner.settings.vision_workers):
            prompt = replace(prompt, messages=_with_pictures(prompt.messages, pictures))
            is_plain, only = False, workers[0]
        else:
            only = None
        authors = (part.worker for part in reversed(parts) if isinstance(part, Thinking) and part.worker)
        call = Call(
            "answer",
            job.system,
            # A call must not be parted from its result, so a history with tools is never trimmed.
            prompt.messages if uses_tools or only else prompt.messages[-1:],
            with_history=not (uses_tools or only),
            # JSON is restored value by value, once it is whole.
            shown=not prompt.schema,
            prefer=job.request.worker or next(authors, None),
            only=only,
            schema=prompt.schema,
            tools=prompt.tools,
            options=prompt.options,
            temperature=job.request.temperature,
            max_tokens=job.request.max_tokens,
            accept=parse_json_answer if prompt.schema else None,
        )
        return await (self._planner.answerer.answer if is_plain else self._planner.dispatcher.run)(job, call)

    async def _relayed(self, exchange: Exchange, completion: Completion, restorer: Restorer) -> Answer:
        job, request = exchange.job, exchange.job.request
        made = completion.tool_calls[: None if request.options.parallel_tool_calls else 1]
        calls = await self._share.run(
            request.chat,
            sum(len(str(call.arguments)) for call in made),
            lambda: tuple(_with_id(restorer.call(call, request.tools)) for call in made),
        )
        if restorer.held_back:
            job.notice("gateway.credential_held_back")
        ignored = completion.ignored
        given = (isinstance(each.item, Thinking) or each.item is None for each in exchange.history.items)
        dropped = (was and item is None for was, item in zip(given, exchange.view.items, strict=True))
        if any(dropped) and not exchange.view.thinking:
            ignored += ("earlier_reasoning",)
        if any(each.read and each.read.abridged for each in exchange.history.items):
            ignored += ("table_rows",)
        if ignored:
            job.notice("gateway.ignored", worker=completion.worker.name, fields=", ".join(ignored))
        answer = await self._replies.answer(job, Draft(completion.text, completion.worker))
        if request.schema and completion.text.strip() and not (answer.cut_short or calls):
            text = await off_loop_if_long(
                lambda text: self._json(text, exchange, completion, restorer), completion.text
            )
            answer = replace(answer, text=Relayed(text))
        stop = completion.stop_sequence and exchange.view.vault.restore(
            completion.stop_sequence, sealed=False
        )
        return replace(
            answer, thinking=completion.thinking, tool_calls=calls, stop_sequence=stop, ignored=ignored
        )

    def _json(self, text: str, exchange: Exchange, completion: Completion, restorer: Restorer) -> str:
        from_cloud = completion.worker.zone == "cloud"

        def relayed(value: str) -> str:
            return self._relay.filter(value, exchange.vault, from_cloud=from_cloud).text

        try:
            value = parse_json_answer(text)
        except ValueError:  # A stop sequence cut it.
            return relayed(text)
        return json.dumps(
            restorer.value(value, exchange.job.request.schema or {}, relayed), ensure_ascii=False
        )


def _pictures(exchange: Exchange) -> list[Picture]:
    """Those with no text in them, which only a local model that can see is shown."""
    read = (each.read for each in exchange.history.items if each.read and not exchange.view.for_cloud)
    return [Picture(each.picture) for each in read if each.picture][-_MOST_PICTURES:]


def _with_pictures(messages: tuple[Message, ...], pictures: list[Picture]) -> tuple[Message, ...]:
    *earlier, last = messages
    if last.role != "user":
        return (*messages, Message("user", pictures))
    return (*earlier, Message("user", [*pictures, *last.parts]))


def _with_id(call: ToolCall) -> ToolCall:
    return call if call.id else replace(call, id=f"call_{secrets.token_hex(12)}")


def _parts(
    exchange: Exchange, completion: Completion, answer: Answer, numbers: list[float]
) -> Iterator[tuple[Item, RelayedPart]]:
    """Each part of the answer, with what must be known of it when it comes back."""
    vault, known = exchange.vault, _standing(exchange, from_cloud=completion.worker.zone == "cloud")

    def values(written: Item, relayed: Item) -> tuple[tuple[str, Kind, Level], ...]:
        text = layout_of(relayed).text
        entries = filter(None, map(vault.entry, placeholders.ANY_STYLE.finditer(layout_of(written).text)))
        found = [(each.value, each.kind, each.level) for each in entries]
        found += [(each.value, each.kind, each.level) for each in vault.find(text)]
        found += [(str(number), Kind.AMOUNT, Level.C) for number in numbers]
        found += [(json.dumps(value, ensure_ascii=False)[1:-1], kind, level) for value, kind, level in found]
        return tuple(each for each in dict.fromkeys(found) if each[0] in text)

    for block in answer.thinking:
        yield block, replace(known, thinking=(block,))
    if answer.text.strip():
        yield Text(answer.text), replace(known, values=values(Text(completion.text), Text(answer.text)))
    for place, (made, call) in enumerate(zip(completion.tool_calls, answer.tool_calls, strict=False)):
        yield call, replace(known, values=values(made, call), thinking=() if place else answer.thinking)


def _standing(exchange: Exchange, *, from_cloud: bool) -> RelayedPart:
    """An answer is as private as all that its author saw."""
    job = exchange.job
    saw_masked, reasons = exchange.view.for_cloud, job.facts.reasons
    is_unexplained = job.turn.sensitive and not saw_masked and (job.facts.doubt or not reasons)
    if is_unexplained or exchange.has_private_instructions or job.local_because in _UNJUDGED:
        # Nobody knows what made it private, so no masking can be trusted.
        return RelayedPart(Level.A, frozenset(Reason), saw_masked=False)
    level = Level.A if job.turn.sensitive else job.turn.level
    return RelayedPart(level, reasons, saw_masked, from_cloud=from_cloud)
