"""One call to one host: it passes the egress gate, is timed and billed, and is shown as it streams."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from pipeline.events import Partial, Relayed
from pipeline.messages import Reasoning, Thinking, ToolCall, estimate_prompt, most_tokens
from pipeline.policy.egress import EgressGate
from pipeline.policy.job import Job
from pipeline.policy.relay import RelayGate, StreamFilter
from pipeline.routing.call import Call, Completion
from pipeline.routing.pool import Host, Pool
from pipeline.store.budget import Budget, OverBudget
from pipeline.store.traces import Step
from pipeline.text import estimate_tokens
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.prompted_tools import stream_with_tools
from pipeline.workers.protocol import (
    Chunk,
    EmptyAnswer,
    OnThisMachine,
    Prompt,
    Retraction,
    Usage,
    WorkerError,
)
from pipeline.workers.worker import Profile

_PARTIAL_EVERY_SECONDS = 0.15
_SHORTEST_USEFUL_ANSWER = 64
# Far above what any tokenizer yields: only a server that ignores its limit gets there.
_CHARACTERS_A_TOKEN = 32
# Signs of life that carry no text keep a call open for this long at most.
_LONGEST_HIDDEN_REASONING_S = 900
# An idle server answers health checks, which take less of a core than this.
_WORKING_CPU_SHARE = 0.05


class OverCostLimit(OverBudget):
    """The task's own `max_cost_usd`, not a budget."""


def affordable_tokens(job: Job, profile: Profile, prompt: Prompt, wanted: int) -> int:
    if (limit := job.request.constraints.max_cost_usd) is None:
        return wanted
    profile, left = profile.priced(), limit - job.committed_usd
    prompt_tokens = most_tokens(prompt.messages, prompt.tools)
    if profile.cost(prompt_tokens, wanted) <= max(left, 0):
        return wanted
    left -= profile.cost(prompt_tokens, 0)
    if left < profile.cost(0, _SHORTEST_USEFUL_ANSWER):
        raise OverCostLimit
    return int(left / profile.cost(0, 1))


@dataclass
class _Received:
    pieces: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    characters: int = 0
    tool_calls: list[ToolCall] = field(default_factory=list)
    thinking: list[Thinking] = field(default_factory=list)
    usage: Usage | None = None
    first_at: float | None = None

    def add(self, chunk: Chunk) -> None:
        self.first_at = self.first_at or time.monotonic()
        if isinstance(chunk, Usage):
            self.usage = chunk
        elif isinstance(chunk, ToolCall):
            self.tool_calls.append(chunk)
        elif isinstance(chunk, Thinking):
            self.thinking.append(chunk)
        elif isinstance(chunk, Reasoning):
            self.reasoning.append(chunk.text)
            self.characters += len(chunk.text)
        elif isinstance(chunk, Retraction):
            self.reasoning += self.pieces
            self.pieces = []
        else:
            self.pieces.append(chunk)
            self.characters += len(chunk)

    def used(self, prompt: Prompt) -> Usage:
        return self.usage or Usage(
            estimate_prompt(prompt.messages, prompt.tools),
            estimate_tokens("".join(self.reasoning + self.pieces)),
        )


class _Display:
    """Shows the answer so far, and withdraws it if the stream breaks."""

    def __init__(self, job: Job, new_filter: Callable[[], StreamFilter], received: _Received) -> None:
        self._job = job
        self._received = received
        self._new_filter = new_filter
        self._stream = new_filter()
        self._shown = ""
        self._due: asyncio.TimerHandle | None = None

    def feed(self, chunk: Chunk) -> None:
        if isinstance(chunk, Retraction):
            self.close(withdraw=True)
            self._stream, self._shown, self._due = self._new_filter(), "", None
        if not isinstance(chunk, str):
            return
        self._stream.feed(chunk)
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(_PARTIAL_EVERY_SECONDS, self._show)

    def _show(self) -> None:
        self._due = None
        if (visible := self._stream.visible()) != self._shown and visible.strip():
            self._shown = visible
            self._job.emit(Partial(visible, tuple(self._received.thinking)))

    def close(self, *, withdraw: bool) -> None:
        if self._due:
            self._due.cancel()
        if withdraw and self._shown:
            self._job.emit(Partial(Relayed("")))


class Attempts:
    def __init__(self, egress: EgressGate, relay: RelayGate, budget: Budget) -> None:
        self._egress = egress
        self._relay = relay
        self._budget = budget

    async def make(
        self, job: Job, call: Call, prompt: Prompt, pool: Pool, host: Host, step: Step
    ) -> Completion:
        """Fills in the step's tokens and cost, also when it raises."""
        profile, received = pool.profile, _Received()
        is_limited = job.request.has_budget or job.request.constraints.max_cost_usd is not None
        prices = profile.priced() if is_limited else profile
        most_read = most_tokens(prompt.messages, prompt.tools) if prices.input_price else 0
        most = prices.cost(most_read, prompt.max_tokens or 0)
        job.committed_usd += most
        try:
            reservation = await self._budget.reserve(job.request.chat, job.request.user, most)
            billed = False
            try:
                stream = await self._open(job, call, prompt, profile, host)
                started, billed = time.monotonic(), True
                to_read = estimate_prompt(prompt.messages, prompt.tools) if profile.zone == "local" else 0
                first_word = pool.first_word_timeout(host, to_read)
                async with _silence_limit(first_word, profile.timeout_s, host) as silence:
                    await self._receive(job, call, prompt, profile, stream, received, silence)
            except WorkerError as error:
                if isinstance(error, EmptyAnswer) and error.at_the_limit and not call.tools:
                    pool.is_reasoning_model |= (
                        job.request.max_tokens is None or received.used(prompt).reasoned
                    )
                # A refused call is free. One that timed out or was stopped may still be charged.
                billed = received.first_at is not None or isinstance(error, EmptyAnswer)
                raise
            finally:
                used = received.used(prompt) if billed else Usage(0, 0)
                step.input_tokens, step.output_tokens = used.input_tokens, used.output_tokens
                step.cache_read = min(max(used.cache_read, 0), used.input_tokens)
                step.cache_written = min(max(used.cache_written, 0), used.input_tokens - step.cache_read)
                step.cost_usd = prices.cost(used.input_tokens, used.output_tokens)
                await self._budget.settle(reservation, step.cost_usd, used.input_tokens + used.output_tokens)
        finally:
            job.committed_usd += step.cost_usd - most
        first_at = received.first_at or started
        pool.observe(used, first_at - started, time.monotonic() - first_at, host)
        step.cut_short = used.cut_short
        if used.cut_short and call.shown:
            job.notice("reply.cut_short")
        text, calls, thinking = "".join(received.pieces), tuple(received.tool_calls), tuple(received.thinking)
        return Completion(text, profile, calls, thinking, used.stop_sequence, used.ignored)

    async def _open(
        self, job: Job, call: Call, prompt: Prompt, profile: Profile, host: Host
    ) -> AsyncGenerator[Chunk, None]:
        if isinstance(host.backend, CloudBackend):
            return host.backend.stream(await self._egress.clear(job, prompt, profile.name, call.purpose))
        return stream_with_tools(host.backend, prompt) if job.request.history else host.backend.stream(prompt)

    async def _receive(
        self,
        job: Job,
        call: Call,
        prompt: Prompt,
        profile: Profile,
        stream: AsyncGenerator[Chunk, None],
        received: _Received,
        silence: asyncio.Timeout,
    ) -> None:
        others_watch = job.turn.private and not job.request.private_chat
        new_filter = partial(self._relay.stream, job.vault, from_cloud=profile.zone == "cloud")
        display = _Display(job, new_filter, received) if call.shown and not others_watch else None
        longest = (prompt.max_tokens or profile.max_output_tokens) * _CHARACTERS_A_TOKEN
        complete, now = False, asyncio.get_running_loop().time
        started = now()
        try:
            async with aclosing(stream):
                async for chunk in stream:
                    if chunk != Reasoning("") or now() - started < _LONGEST_HIDDEN_REASONING_S:
                        silence.reschedule(now() + profile.timeout_s)
                    if isinstance(chunk, Thinking):
                        # A cloud's must come back unchanged. A local model's may repeat what no reply shows.
                        is_local = profile.zone == "local" and job.request.history
                        text = self._relay.relay(chunk.text, job.vault) if is_local else chunk.text
                        chunk = replace(chunk, text=text, worker=profile.name)
                    received.add(chunk)
                    if received.characters > longest:
                        raise WorkerError("the answer ran far past its limit")
                    if display:
                        display.feed(chunk)
            _check(job, call, received)
            complete = True
        finally:
            if display:
                display.close(withdraw=not complete)


@asynccontextmanager
async def _silence_limit(first: float, timeout: float, host: Host) -> AsyncIterator[asyncio.Timeout]:
    """Put off while a model on this machine is computing: other programs can slow it without limit."""

    async def put_off(backend: OnThisMachine) -> None:
        used, interval = 0.0, timeout / 3
        while True:
            await asyncio.sleep(interval)
            before, used = used, backend.cpu_seconds()
            if used - before > interval * _WORKING_CPU_SHARE and not silence.expired():
                silence.reschedule(max(silence.when() or 0, asyncio.get_running_loop().time() + timeout))

    async with asyncio.timeout(first) as silence:
        backend = host.backend
        watching = asyncio.create_task(put_off(backend)) if isinstance(backend, OnThisMachine) else None
        try:
            yield silence
        finally:
            if watching:
                watching.cancel()


def _check(job: Job, call: Call, received: _Received) -> None:
    text, usage = "".join(received.pieces), received.usage
    at_the_limit, at_a_stop = bool(usage and usage.cut_short), usage and usage.stop_sequence
    if job.request.history and (at_a_stop or (at_the_limit and job.request.max_tokens)):
        return  # The caller's own limit ended it, and the caller is told so, however little there is.
    if not text.strip() and not received.tool_calls:
        reason = "the token limit came before the answer" if at_the_limit else "empty answer"
        raise EmptyAnswer(reason, at_the_limit=at_the_limit)
    try:
        if call.accept and not received.tool_calls:
            call.accept(text)
    except ValueError:
        raise WorkerError("the answer did not fit its schema") from None
