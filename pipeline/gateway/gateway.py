"""Answers an API caller, and notes what it was given, since all of that comes back in its next request."""

import json
import secrets
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from config.settings import Settings
from pipeline.answering.plan import Planner
from pipeline.events import Answer, Event, Relayed
from pipeline.files.reader import FileReader
from pipeline.gateway.answer_parts import parts_to_recognise
from pipeline.gateway.completing import complete
from pipeline.gateway.fair_share import LONG, FairShare
from pipeline.gateway.history import Histories
from pipeline.gateway.intake import CallerIntake, Exchange
from pipeline.gateway.masking import Masking
from pipeline.gateway.relayed import RelayedAnswers
from pipeline.gateway.restoring import Restorer, parse_json_answer
from pipeline.gateway.uploads import Uploads
from pipeline.gateway.verdicts import Verdicts
from pipeline.guard.guard import Guard
from pipeline.messages import Thinking, ToolCall
from pipeline.policy.job import Draft
from pipeline.policy.relay import RelayGate
from pipeline.policy.replies import Replies
from pipeline.request import Refusal, Request
from pipeline.routing.call import Completion, NoAnswer
from pipeline.store.store import Store
from pipeline.store.traces import Trace
from pipeline.text import off_loop_if_long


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
        """For a request that the chats' intake judges. A person goes first; a program's long text waits."""
        if request.history is None:
            return self._share.for_a_chat()
        return self._share.turn(request.chat, is_long=True) if len(request.text) >= LONG else nullcontext()

    async def judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Exchange:
        return await self._intake.judge(request, trace, emit)

    async def answer(self, exchange: Exchange) -> Answer:
        """Raises Refusal or NoAnswer."""
        job = exchange.job
        try:
            completion = await complete(exchange, self._planner)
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
            job.request.chat,
            length,
            lambda: list(parts_to_recognise(exchange, completion, answer, restorer.numbers)),
        )
        await self._answers.add(job.request.chat, parts)
        return answer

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


def _with_id(call: ToolCall) -> ToolCall:
    return call if call.id else replace(call, id=f"call_{secrets.token_hex(12)}")
