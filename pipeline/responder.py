"""The pipeline's entry point: a request goes in, events come out."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import asdict, dataclass

from config.texts import say
from pipeline.answering.plan import Planner
from pipeline.events import Answer, Event, Progress, Relayed
from pipeline.gateway.gateway import Gateway
from pipeline.guard.vault import Vault
from pipeline.intake.intake import Intake
from pipeline.intake.repeats import Repeats
from pipeline.policy.job import Draft, Job
from pipeline.policy.relay import RelayGate
from pipeline.policy.replies import Replies
from pipeline.request import Button, Refusal, Request
from pipeline.routing.call import NoAnswer
from pipeline.store.conversations import WEB_THREAD
from pipeline.store.database import one_request
from pipeline.store.store import Store
from pipeline.store.traces import Trace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Responder:
    repeats: Repeats
    intake: Intake
    planner: Planner
    gateway: Gateway
    replies: Replies
    relay: RelayGate
    store: Store
    observers: list[Callable[[Trace], None]]

    async def handle(self, request: Request) -> AsyncGenerator[Event, None]:
        """Ends with one Answer; closing it early stops the work. Give it a thread's requests one at a time.

        Raises StoreUnavailable when the database cannot be written: the same request may be given again.
        """
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        task = asyncio.create_task(self._respond(request, events.put_nowait))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            yield task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def answer(self, request: Request) -> Answer:
        """For a caller that shows no progress."""
        return await self._respond(request, lambda _: None)

    async def _respond(self, request: Request, emit: Callable[[Event], None]) -> Answer:
        from_web = request.thread.startswith(WEB_THREAD)
        trace, job = Trace(request.trace, request.chat, request.user, from_web=from_web), None
        try:
            with one_request(request.constraints.max_latency_ms):
                if request.history:
                    exchange = await self.gateway.judge(request, trace, emit)
                    job = exchange.job
                    return await self.gateway.answer(exchange)
                job = await self._judge(request, trace, emit)
                if heard := (await self.replies.transcript(job))[0]:
                    emit(Progress({}, Relayed(heard.strip("> \n"))))
                draft = await self.planner.answer(job)
                return await self.replies.answer(job, draft)
        except (Refusal, NoAnswer) as failure:
            return await self._refuse(request, trace, job, failure)
        finally:
            await self._record(trace, job)

    async def _judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Job:
        asked = await self.repeats.resolve(request)
        try:
            async with self.gateway.turn_for(request):
                return await self.intake.judge(asked, trace, emit)
        except (Refusal, asyncio.CancelledError):
            await asyncio.shield(self.repeats.release(asked))
            raise

    async def _refuse(self, request: Request, trace: Trace, job: Job | None, failure: Exception) -> Answer:
        if isinstance(failure, NoAnswer) and failure.empty:
            failure = Refusal("no_words")
        if not isinstance(failure, Refusal):
            failure = Refusal("no_local_worker" if job and job.local_because else "no_worker")
        reason = failure.reason
        text = say(request.language, reason if "." in reason else f"reply.{reason}", **failure.values)
        if job is None:
            trace.outcome = reason
            return Answer(self.relay.relay(text, Vault()), trace, reason)
        retry = (Button("retry", trace.id),) if reason.startswith("no_") and request.history is None else ()
        return await self.replies.answer(job, Draft(text, buttons=retry, in_history=False), reason)

    async def _record(self, trace: Trace, job: Job | None) -> None:
        trace.ms = round((time.time() - trace.at) * 1000, 2)
        remembered = job and job.request.history is None
        await self.store.record_request(trace, (job.conversation, job.turn) if job and remembered else None)
        log.info("handled", extra={"trace": asdict(trace)})
        for observe in self.observers:
            observe(trace)
