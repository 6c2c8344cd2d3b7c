"""A worker's hosts, served as one: their slots, their health, and a fair queue for them."""

import asyncio
import time
from bisect import insort
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal

from pipeline.routing.router import WorkerStatus
from pipeline.tasks import Priority
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.protocol import Backend, Usage, WorkerError
from pipeline.workers.worker import Worker

_FAILURES_TO_OPEN = 3
_OPEN_SECONDS = 30
_CHECK_SECONDS = 10
_URGENCY: dict[Priority, int] = {"high": 0, "normal": 1, "low": 2}
_READ_TO_WRITE_RATE = 4
_SMOOTHING = 0.3
_NOTABLE_MOVE = 0.2
# A short prompt's wait is all overhead, and says nothing of reading speed.
_MEASURABLE_PROMPT_TOKENS = 500
# A shorter answer counts for less, so that one stall does not make every later job look long.
_MEASURABLE_ANSWER_TOKENS = 200
# Until its speed is known, a local model gets one more `timeout_s` for each of this many prompt tokens.
# By default that is 2 tokens a second, a third of what a 4B model reads on one core.
_TOKENS_A_TIMEOUT = 600
# Some vendors send nothing while their model reasons.
_TIMEOUTS_FOR_REASONING = 5
# For this long after a person's call, programs leave one slot free, since no running call can be put aside.
_SLOT_KEPT_SECONDS = 3600


Health = Literal["ready", "untried", "partly", "failing", "down", "skipped"]


@dataclass(eq=False)
class Host:
    """One server, with a circuit breaker."""

    backend: Backend | CloudBackend
    running: int = 0
    failures: int = 0
    failed_at: float = 0
    failed_calls: int = 0
    """Since its last answer. Unlike the breaker, no pause and no passed check clears it."""
    failing_since: float | None = None
    answered_at: float | None = None
    """In Unix seconds."""
    passed_check: bool | None = None
    """None until it has been checked, which a cloud never is."""
    slowest_read: float | None = None
    """Seconds for a prompt token. The slowest, because a prompt that the server had cached seems instant."""

    @property
    def available(self) -> bool:
        if self.failures < _FAILURES_TO_OPEN:
            return True
        # After a pause, one call at a time is let through to test whether the host has recovered.
        return time.monotonic() - self.failed_at > _OPEN_SECONDS and not self.running

    def failed(self, times: int = 1) -> None:
        self.failures += times
        self.failed_at = time.monotonic()
        self.failing_since = self.failing_since or self.failed_at
        self.slowest_read = None

    def call_failed(self) -> None:
        self.failed_calls += 1
        self.failing_since = self.failing_since or time.monotonic()

    def answered(self) -> None:
        self.failures = self.failed_calls = 0
        self.failing_since, self.answered_at = None, time.time()
        self.passed_check = self.passed_check or None


@dataclass(eq=False)
class _Waiter:
    urgency: int
    round: int
    avoid: Collection[Host]
    on_position: Callable[[int], None]
    is_program: bool
    position: int = 0
    granted: asyncio.Future[Host] = field(default_factory=asyncio.Future)

    def move_to(self, position: int) -> None:
        if position != self.position:
            self.position = position
            self.on_position(position)


class Pool:
    def __init__(self, worker: Worker) -> None:
        self.profile = worker.profile
        self.hosts = [Host(backend) for backend in worker.hosts]
        self._waiting: list[_Waiter] = []
        self._round = 0
        self._last_round: dict[str, int] = {}
        """The round of each user's newest call. Everyone's first call goes before anyone's second."""
        self._programs_running = 0
        self._slot_kept_until = 0.0
        self._write_rate = worker.profile.tokens_per_second
        self._measured_read_rate: float | None = None
        self.is_reasoning_model = bool(worker.profile.reasoning_effort)
        """Whether its model is known to reason before it answers."""

    @property
    def _read_rate(self) -> float:
        return self._measured_read_rate or self._write_rate * _READ_TO_WRITE_RATE

    @property
    def available(self) -> bool:
        return any(host.available for host in self.hosts)

    @property
    def health(self) -> Health:
        if self.profile.skipped:
            return "skipped"
        if all(host.passed_check is False for host in self.hosts):
            return "down"
        if failing := [host for host in self.hosts if host.failing_since]:
            return "failing" if len(failing) == len(self.hosts) else "partly"
        return "ready" if any(host.answered_at or host.passed_check for host in self.hosts) else "untried"

    @property
    def failed_calls(self) -> int:
        return sum(host.failed_calls for host in self.hosts)

    @property
    def answered_at(self) -> float | None:
        return max((host.answered_at or 0 for host in self.hosts), default=0) or None

    @property
    def seconds_down(self) -> float:
        """0 while any host works. A call or two that failed before a quiet spell prove nothing."""
        if self.health == "down" or (self.health == "failing" and self.failed_calls >= _FAILURES_TO_OPEN):
            now = time.monotonic()
            return now - max((host.failing_since or 0 for host in self.hosts), default=now)
        return 0

    @property
    def running(self) -> int:
        return sum(host.running for host in self.hosts)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def status(self) -> WorkerStatus:
        slots = self.profile.concurrency * max(len(self.hosts), 1)
        return WorkerStatus(
            self.profile, self._read_rate, self._write_rate, (self.running + self.waiting) / slots
        )

    def first_word_timeout(self, host: Host, prompt_tokens: int) -> float:
        timeout = self.profile.timeout_s
        if self.profile.zone == "cloud":
            return timeout * (_TIMEOUTS_FOR_REASONING if self.is_reasoning_model else 1)
        if host.slowest_read is None:
            return timeout * (1 + prompt_tokens / _TOKENS_A_TIMEOUT)
        # Calls at once share the processor, and each token is read more slowly than the one before.
        return timeout + prompt_tokens * host.slowest_read * self.profile.concurrency * 2

    def observe(
        self, usage: Usage, seconds_to_first: float, seconds_after: float, host: Host | None = None
    ) -> None:
        def blend(rate: float, tokens: int, seconds: float) -> float:
            weight = _SMOOTHING * min(max(tokens, 1) / _MEASURABLE_ANSWER_TOKENS, 1)
            return 1 / ((1 - weight) / rate + weight * max(seconds, 1e-3) / max(tokens, 1))

        self.is_reasoning_model |= usage.reasoned
        reading = max(usage.read_seconds or seconds_to_first, 1e-3)
        rate = usage.input_tokens / reading
        if usage.read_seconds and 0 < rate < self._read_rate:
            self._measured_read_rate = rate  # The server's own clock leaves out loading and queueing.
        if usage.input_tokens >= _MEASURABLE_PROMPT_TOKENS:
            self._measured_read_rate = blend(
                self._measured_read_rate or min(rate, self._read_rate), usage.input_tokens, reading
            )
            if host:
                host.slowest_read = max(host.slowest_read or 0, 1 / rate)
        writing = seconds_to_first + seconds_after - usage.input_tokens / self._read_rate
        self._write_rate = blend(self._write_rate, usage.output_tokens, max(writing, seconds_after))

    @asynccontextmanager
    async def slot(
        self,
        user: str,
        priority: Priority,
        avoid: Collection[Host],
        on_position: Callable[[int], None],
        *,
        is_program: bool = False,
    ) -> AsyncIterator[Host]:
        """The least busy host outside `avoid`, which must leave one, when this user's turn has come."""
        self._last_round[user] = max(self._round, self._last_round.get(user, -1) + 1)
        waiter = _Waiter(_URGENCY[priority], self._last_round[user], avoid, on_position, is_program)
        if not is_program:
            self._slot_kept_until = time.monotonic() + _SLOT_KEPT_SECONDS
        insort(self._waiting, waiter, key=lambda each: (each.urgency, each.round))
        self._grant()
        try:
            yield await asyncio.shield(waiter.granted)
        finally:
            if waiter.granted.done():
                waiter.granted.result().running -= 1
                self._programs_running -= is_program
            else:
                self._waiting.remove(waiter)
            self._grant()

    async def check(self) -> None:
        """Takes dead local hosts out before a user meets them, and brings recovered ones back."""
        await asyncio.gather(*map(self._check, self.hosts))
        self._grant()

    async def _check(self, host: Host) -> None:
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                await host.backend.check()
        except (WorkerError, TimeoutError):
            host.failed(_FAILURES_TO_OPEN)
            host.passed_check = False
        else:
            host.passed_check = True
            host.failing_since = host.failing_since if host.failed_calls else None
            host.failures = min(host.failures, _FAILURES_TO_OPEN - 1)

    def _grant(self) -> None:
        slots = self.profile.concurrency * len(self.hosts)
        for_programs = max(slots - 1, 1) if time.monotonic() < self._slot_kept_until else slots
        for waiter in list(self._waiting):
            if self.running == slots:
                break
            if waiter.is_program and self._programs_running >= for_programs:
                continue
            if host := self._free_host(waiter.avoid):
                host.running += 1
                self._programs_running += waiter.is_program
                self._round = max(self._round, waiter.round)
                self._waiting.remove(waiter)
                waiter.granted.set_result(host)
                waiter.move_to(0)
        for place, waiter in enumerate(self._waiting, 1):
            # Only a large move is reported, or a long queue would cost more in updates than in answers.
            if not waiter.position or abs(place - waiter.position) >= place * _NOTABLE_MOVE:
                waiter.move_to(place)
        if not self._waiting and not self.running:
            self._last_round.clear()

    def _free_host(self, avoid: Collection[Host]) -> Host | None:
        untried = [host for host in self.hosts if host not in avoid]
        # When every breaker is open, trying is still better than refusing.
        usable = [host for host in untried if host.available] or untried
        host = min(usable, key=lambda host: (host.running, host.failures))
        return host if host.running < self.profile.concurrency else None
