"""Answers an API caller, and notes what it was given, since all of that comes back in its next request."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import cast

from config.settings import Settings
from pipeline.answering.plan import Planner
from pipeline.events import Answer, Event, Relayed
from pipeline.files.reader import FileReader
from pipeline.gateway.closed_turns import marks_for_answer
from pipeline.gateway.completing import complete
from pipeline.gateway.fair_share import LONG, FairShare
from pipeline.gateway.history import Histories
from pipeline.gateway.intake import CallerIntake, Exchange
from pipeline.gateway.masking import Masking
from pipeline.gateway.relayed import RelayedPart, records_of
from pipeline.gateway.restoring import Restorer, parse_json_answer
from pipeline.gateway.vault import CallerVault
from pipeline.gateway.verdicts import Records, Verdicts
from pipeline.guard import placeholders
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Kind, Level, Reason
from pipeline.messages import Text, ToolCall
from pipeline.policy.fields import Item, layout_of
from pipeline.policy.job import Draft
from pipeline.policy.relay import RelayGate
from pipeline.policy.replies import Replies
from pipeline.request import Refusal, Request
from pipeline.routing.call import Completion, NoAnswer
from pipeline.store.store import Store
from pipeline.store.traces import Trace
from pipeline.text import off_loop_if_long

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
        self._planner, self._replies, self._relay = planner, replies, relay
        self._share, self._known = FairShare(), store.known_parts
        verdicts = Verdicts(guard, self._known, self._share, settings)
        histories = Histories(verdicts, self._known, files, guard, self._share, settings.limits)
        self._masking = Masking(verdicts, self._known, guard.scanner, self._share)
        instructions, pools = planner.context.instructions, planner.dispatcher.pools
        self._intake = CallerIntake(histories, self._masking, instructions, store, pools)

    def turn_for(self, request: Request) -> AbstractAsyncContextManager[None]:
        """For a request that the chats' intake judges. A person goes first; a program's long text waits."""
        if request.history is None:
            return self._share.for_a_chat()
        return self._share.turn(request.chat, is_long=True) if len(request.text) >= LONG else nullcontext()

    async def judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Exchange:
        return await self._intake.judge(request, trace, emit)

    async def answer(self, exchange: Exchange) -> Answer:
        """Raises Refusal or NoAnswer."""
        job, records = exchange.job, Records()
        try:
            completion = await complete(exchange, self._planner)
            restorer = Restorer(exchange.view.vault, exchange.view.names, exchange.history.items)
            answer = await self._relayed(exchange, completion, restorer)
            parts = await self._share.run(
                job.request.chat,
                len(answer.text) + sum(len(str(call.arguments)) for call in answer.tool_calls),
                lambda: list(_parts_to_recognise(exchange, completion, answer, restorer.numbers)),
            )
            items = [item for item, _ in parts]
            records = marks_for_answer(exchange.outline.entries, items, is_closed=exchange.is_closed)
            records |= await records_of(self._known, job.request.chat, parts)
            return answer
        except NoAnswer as failure:
            if failure.refused:
                raise Refusal("gateway.unsupported_parameter", field=failure.refused) from None
            # Told that, an agent shortens its history, which is needless if a larger worker is only down.
            if failure.too_long_for and not job.trace.fallback_from:
                raise Refusal("gateway.context_length_exceeded", worker=failure.too_long_for.name) from None
            raise
        finally:
            records |= self._masking.note_sent(exchange.history, exchange.view, job.cleared)
            await self._known.put(job.request.chat, records)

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
        if any(item is None for item in exchange.view.items) and not exchange.view.thinking:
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
        if stop := completion.stop_sequence:
            stop = exchange.view.vault.restore(stop, sealed=False)
        return replace(
            answer, thinking=completion.thinking, tool_calls=calls, stop_sequence=stop, ignored=ignored
        )

    def _json(self, text: str, exchange: Exchange, completion: Completion, restorer: Restorer) -> str:
        from_cloud = completion.worker.zone == "cloud"

        def relayed(value: str) -> str:
            return self._relay.filter(value, exchange.job.vault, from_cloud=from_cloud).text

        try:
            value = parse_json_answer(text)
        except ValueError:  # A stop sequence cut it.
            return relayed(text)
        return json.dumps(
            restorer.value(value, exchange.job.request.schema or {}, relayed), ensure_ascii=False
        )


def _with_id(call: ToolCall) -> ToolCall:
    return call if call.id else replace(call, id=f"call_{secrets.token_hex(12)}")


def _parts_to_recognise(
    exchange: Exchange, completion: Completion, answer: Answer, numbers: list[float]
) -> Iterator[tuple[Item, RelayedPart]]:
    """`numbers` are the hidden figures that were restored as JSON numbers."""
    vault = cast(CallerVault, exchange.job.vault)
    known = _standing(exchange, from_cloud=completion.worker.zone == "cloud")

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
    # A worked example that the caller wrote itself, such as the label "negative", stays the caller's.
    examples = (each for each in exchange.history.items if each.role == "assistant" and not each.relayed)
    if answer.text.strip() not in ("", *(each.question.text.strip() for each in examples)):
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
