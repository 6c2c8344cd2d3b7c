"""Gets a call answered: the router's first choice, else its other hosts, else the next worker."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from pipeline.events import Queued
from pipeline.messages import Message, Text, Thinking, estimate_prompt
from pipeline.policy.egress import EgressBlocked
from pipeline.policy.job import Job
from pipeline.policy.replies import Replies
from pipeline.prompts import has_chinese
from pipeline.request import Refusal
from pipeline.routing.attempt import Attempts, OverCostLimit, affordable_tokens
from pipeline.routing.call import Call, Completion, NoAnswer
from pipeline.routing.fitting import fit_history
from pipeline.routing.pool import Host, Pool
from pipeline.routing.router import Choice, Need, prompt_room, route
from pipeline.store.budget import OverBudget
from pipeline.store.traces import Step
from pipeline.workers.protocol import (
    EmptyAnswer,
    FieldRefused,
    Prompt,
    PromptTooLong,
    RequestRejected,
    ToolsUnsupported,
    WorkerBusy,
    WorkerError,
)
from pipeline.workers.worker import Profile, missing_ability, missing_tuning

# Tokenizers differ, so a prompt that a server refuses is tried again with less history.
_HISTORY_SHARES = (1, 0.35, 0)
_LONGEST_RETRY_AFTER = 10
_RETRIES_WHEN_BUSY = 2
_NOT_THE_HOSTS_FAULT = (WorkerBusy, PromptTooLong, ToolsUnsupported)
# The share of a task's remaining time that is kept for the next worker, in case this one fails.
_LEFT_FOR_FALLBACK = 0.4


class WorkerDispatcher:
    def __init__(self, pools: Sequence[Pool], attempts: Attempts, replies: Replies) -> None:
        self.pools = {pool.profile.name: pool for pool in pools}
        self._attempts = attempts
        self._replies = replies

    def choices(self, job: Job, call: Call) -> list[Choice]:
        """The privacy level filters the workers first; the router only orders what is left."""
        chosen = call.only or call.prefer or job.request.worker
        picked = self.pools.get(job.request.worker or "")
        # Someone who picks a local worker does not expect a cloud to stand in for it.
        local_only = call.local_only or job.local_because or (picked and picked.profile.zone == "local")
        allowed = [
            pool.status()
            for name, pool in self.pools.items()
            if call.only in (None, name) and not (local_only and pool.profile.zone == "cloud")
        ]
        tokens = estimate_prompt([_system(job, call), *call.messages], call.tools)
        need = Need(job.task, tokens, job.request.constraints, call.facet, has_chinese(job.question), chosen)
        choices = route(need, allowed)
        if call.options.tuning and not chosen:
            # Within a zone, a worker that honours all of the caller's settings goes first.
            zones = [choice.profile.zone for choice in choices]
            choices.sort(key=lambda each: len(missing_tuning(each.profile, call.options)))
            choices.sort(key=lambda each: zones.index(each.profile.zone))
        return choices

    def usable(self, job: Job, call: Call) -> list[Choice]:
        """The choices that can be expected to answer. Notes in the trace those that are never spawned."""
        choices = [choice for choice in self.choices(job, call) if not _skip(job, call, choice.profile)]
        return [choice for choice in choices if self.pools[choice.profile.name].available] or choices

    async def run(self, job: Job, call: Call) -> Completion:
        """Raises NoAnswer, or ToolsUnsupported for a call that offers tools."""
        choices = self.choices(job, call)
        job.trace.route = job.trace.route or [choice.for_trace() for choice in choices]
        too_long_for: Profile | None = None
        postponed: list[Choice] = []
        empty, refused, lacking, other_failure = False, None, None, False
        while choices:
            choice = choices.pop(0)
            profile = choice.profile
            if _skip(job, call, profile) or (job.local_because and profile.zone == "cloud"):
                continue
            missing = missing_ability(profile, call.tools, call.messages, call.options)
            if missing and job.request.history:
                _pass_over(job, call, profile, "skipped", f"no {missing}")
                lacking = lacking or missing
                continue
            if not self.pools[profile.name].available and choices and choice not in postponed:
                _pass_over(job, call, profile, "failed", "circuit open")
                postponed.append(choice)
                choices.append(choice)
                continue
            try:
                if not (choice.fits or _vendor_decides(job, profile)):
                    raise PromptTooLong("too long")
                return await self._ask(job, call, self.pools[profile.name], _deadline(job, bool(choices)))
            except PromptTooLong:
                too_long_for = too_long_for or profile
            except EgressBlocked as blocked:
                job.keep_local(blocked.reason)
            except OverCostLimit:
                job.notice("reply.over_cost", worker=profile.name)
            except OverBudget:
                job.notice("reply.over_budget")
                job.local_because, job.degraded = job.local_because or "over_budget", True
            except ToolsUnsupported:
                if not job.request.history:
                    raise
                refused = refused or "tools"
            except RequestRejected as rejected:
                refused = refused or rejected.field or "messages"
            except (WorkerError, TimeoutError) as error:
                empty, other_failure = isinstance(error, EmptyAnswer), True
        if (left := job.seconds_left) is not None and left < 0.01:
            raise Refusal("deadline")
        refused = refused or (None if too_long_for else lacking)
        raise NoAnswer(too_long_for, empty=empty, refused=None if other_failure else refused)

    async def adopt(self, job: Job, completion: Completion) -> str:
        """A completion's text, for use in another call. A local worker's stays raw, for the gate to check."""
        if completion.worker.zone == "local":
            return completion.text
        return await self._replies.adopt(job, completion.text, from_cloud=True)

    async def _ask(self, job: Job, call: Call, pool: Pool, deadline: float | None) -> Completion:
        """Tries one worker for as long as that can help: with less history, after a wait, on another host."""
        shares = list(_HISTORY_SHARES if call.with_history and job.history else (0,))
        failed: list[Host] = []
        waits, pause = 0, 0.0
        # A caller's own token limit is never raised.
        may_extend = job.request.max_tokens is None and pool.profile.reasoning_tokens > 0
        # A program that sets no limit expects the vendor's, and may be writing a whole file.
        extended = may_extend and (
            pool.is_reasoning_model or bool(job.request.history and pool.profile.guessed_output)
        )
        ignored = missing_tuning(pool.profile, call.options)
        while True:
            call = replace(call, options=call.options.without(*ignored))
            time_limit = asyncio.timeout_at(deadline)
            try:
                with _step(job, call, pool.profile) as step:
                    async with time_limit:
                        await asyncio.sleep(pause)
                        messages = await _messages(job, call, pool.profile, shares[0])
                        completion = await self._ask_a_host(
                            job, call, pool, messages, failed, step, extended=extended
                        )
                return replace(completion, ignored=(*ignored, *completion.ignored))
            except FieldRefused:
                continue
            except RequestRejected as rejected:
                if unwelcome := _tuning_behind(rejected, call):
                    step.outcome, ignored = "skipped", ignored + unwelcome
                elif job.request.history or len(failed) == len(pool.hosts):
                    raise
            except OverBudget:
                if not extended:
                    raise
                may_extend = extended = False  # The budget may still hold a call with no room to reason.
            except EmptyAnswer as empty:
                if empty.at_the_limit and may_extend and not extended:
                    step.outcome, extended = "skipped", True
                elif call.tools and (not job.request.history or _has_said_all(call, empty)):
                    # Ollama sends nothing when the model calls a tool that is not on offer.
                    step.outcome = "ok"
                    return Completion("", pool.profile)
                elif len(failed) == len(pool.hosts) or empty.at_the_limit or call.tools:
                    raise
            except PromptTooLong:
                if extended:
                    may_extend = extended = False  # Some servers count the limit as part of the prompt.
                elif not (shares := shares[1:]):
                    raise
            except WorkerBusy as busy:
                waits, pause = waits + 1, busy.retry_after
                if waits > _RETRIES_WHEN_BUSY or pause > _LONGEST_RETRY_AFTER:
                    step.outcome = "failed"
                    raise
            except ToolsUnsupported:
                raise
            except (WorkerError, TimeoutError):
                if time_limit.expired() or len(failed) == len(pool.hosts):
                    raise

    async def _ask_a_host(
        self,
        job: Job,
        call: Call,
        pool: Pool,
        messages: tuple[Message, ...],
        failed: list[Host],
        step: Step,
        *,
        extended: bool,
    ) -> Completion:
        profile, user, priority = pool.profile, job.request.user, job.request.constraints.priority
        wanted = min(call.max_tokens or profile.max_output_tokens, profile.max_output_tokens)
        if job.request.history and profile.guessed_output:
            wanted = call.max_tokens or wanted
        if extended:
            room = profile.context_tokens - estimate_prompt(messages)
            wanted = max(wanted, min(wanted + profile.reasoning_tokens, room))
        is_program = job.request.history is not None
        async with pool.slot(
            user, priority, failed, lambda place: job.emit(Queued(place)), is_program=is_program
        ) as host:
            prompt = Prompt(messages, wanted, call.temperature, call.schema, call.tools, call.options)
            prompt = replace(prompt, max_tokens=affordable_tokens(job, profile, prompt, wanted))
            try:
                completion = await self._attempts.make(job, call, prompt, pool, host, step)
            except (WorkerError, TimeoutError) as error:
                if isinstance(error, EmptyAnswer):
                    # The server works, so other users must not lose it. Another host may still do better.
                    if not (error.at_the_limit or call.tools):
                        host.call_failed()
                        failed.append(host)
                elif isinstance(error, RequestRejected) and job.request.history:
                    pass  # One caller's bad request must not open the breaker for everyone.
                elif not isinstance(error, _NOT_THE_HOSTS_FAULT):
                    host.failed()
                    host.call_failed()
                    failed.append(host)
                raise
            host.answered()
            return completion


@contextmanager
def _step(job: Job, call: Call, profile: Profile) -> Iterator[Step]:
    """Notes in the trace how an attempt ended."""
    step, started = Step(call.purpose, profile.name, profile.zone, "stopped"), time.monotonic()
    try:
        yield step
        step.outcome = "ok"
    except (WorkerError, TimeoutError) as error:
        step.outcome = "skipped" if isinstance(error, _NOT_THE_HOSTS_FAULT) else "failed"
        step.reason = str(error) or "timeout"
        raise
    except (EgressBlocked, OverBudget) as error:
        step.outcome, step.reason = "blocked", str(error) or "over_budget"
        raise
    finally:
        step.ms = round((time.monotonic() - started) * 1000, 1)
        job.trace.steps.append(step)


async def _messages(job: Job, call: Call, profile: Profile, history_share: float) -> tuple[Message, ...]:
    system, history = _system(job, call), []
    if call.with_history and history_share == 1 and _vendor_decides(job, profile):
        history = [message for turn in job.history for message in turn]
    elif call.with_history:
        room = prompt_room(profile) - estimate_prompt([system, *call.messages])
        history = await fit_history(job, int(room * history_share))
    return (system, *(_for_worker(message, profile) for message in (*history, *call.messages)))


def _system(job: Job, call: Call) -> Message:
    return Message("system", (Text(call.system), *job.callers_system))


def _for_worker(message: Message, profile: Profile) -> Message:
    """Reasoning goes back to the worker that wrote it. Of an unknown author's, only Anthropic's is signed."""
    if message.role != "assistant" or Thinking not in map(type, message.parts):
        return message
    authors = (profile.name, "") if profile.kind == "anthropic" else (profile.name,)
    parts = (part for part in message.parts if not isinstance(part, Thinking) or part.worker in authors)
    return Message(message.role, parts)


def _has_said_all(call: Call, empty: EmptyAnswer) -> bool:
    """A model may have nothing to add to a tool's result."""
    return call.messages[-1].role == "tool" and not empty.at_the_limit


def _vendor_decides(job: Job, profile: Profile) -> bool:
    """Whether the prompt is sent at any length, since only the vendor knows its model's context."""
    return bool(job.request.history) and profile.guessed_context


def _tuning_behind(rejected: RequestRejected, call: Call) -> list[str]:
    """The caller's settings that the next try does without. Ollama has one field for two of them."""
    names = ("thinking", "reasoning_effort") if rejected.field == "thinking" else (rejected.field,)
    return [name for name in call.options.tuning if name in names]


def _skip(job: Job, call: Call, profile: Profile) -> bool:
    if profile.skipped and not any(step.worker == profile.name for step in job.trace.steps):
        _pass_over(job, call, profile, "skipped", profile.skipped)
    return bool(profile.skipped)


def _pass_over(job: Job, call: Call, profile: Profile, how: Literal["skipped", "failed"], why: str) -> None:
    job.trace.steps.append(Step(call.purpose, profile.name, profile.zone, how, why))


def _deadline(job: Job, has_successor: bool) -> float | None:
    if (left := job.seconds_left) is None:
        return None
    return asyncio.get_running_loop().time() + left * (1 - _LEFT_FOR_FALLBACK if has_successor else 1)
