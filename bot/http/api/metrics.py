"""Prometheus metrics for every front. Labels are fixed words and workers' names, never a chat or a user."""

from functools import partial

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from starlette.requests import Request
from starlette.responses import Response

from bot.http.api.callers import SHARED_CHAT, Caller
from pipeline.sluice import Sluice
from pipeline.store.policy import BUILT_IN_CHATS, KEY_CHAT_PREFIX
from pipeline.store.traces import Trace

_ANSWER_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    def __init__(self, sluice: Sluice) -> None:
        self._sluice = sluice
        self._registry = CollectorRegistry()
        counter = partial(Counter, namespace="sluice", registry=self._registry)
        gauge = partial(Gauge, namespace="sluice", registry=self._registry)
        histogram = partial(Histogram, namespace="sluice", registry=self._registry)
        self._messages = counter("messages", "Messages handled.", ["front", "level", "zone", "outcome"])
        self._seconds = histogram("message_seconds", "Time to an answer.", ["zone"], buckets=_ANSWER_SECONDS)
        self._guard_seconds = histogram("guard_seconds", "Time to judge a message.")
        self._calls = counter("worker_calls", "Attempts at a worker.", ["worker", "zone", "outcome"])
        self._tokens = counter("tokens", "Tokens read and written.", ["worker", "direction"])
        self._cost = counter("cost_usd", "Dollars spent.", ["worker"])
        self._hosts_up = gauge("worker_hosts_up", "Hosts whose circuit breaker is closed.", ["worker"])
        self._running = gauge("worker_running", "Calls under way.", ["worker"])
        self._waiting = gauge("worker_waiting", "Calls in the queue.", ["worker"])
        self._stop = gauge("company_stop", "1 while the cloud is stopped for everyone.")
        self._stale_glossary = gauge("glossary_stale", "1 while the glossary file is bad.")

    def observe(self, trace: Trace) -> None:
        chat = SHARED_CHAT if trace.chat.startswith(KEY_CHAT_PREFIX) else trace.chat
        front = "web" if trace.from_web else chat if chat in BUILT_IN_CHATS else "telegram"
        self._messages.labels(front, trace.level or "none", trace.zone or "none", trace.outcome).inc()
        if trace.zone:
            self._seconds.labels(trace.zone).observe(trace.ms / 1000)
        if trace.level:
            self._guard_seconds.observe(trace.guard_ms / 1000)
        for step in trace.steps:
            self._calls.labels(step.worker, step.zone, step.outcome).inc()
            self._tokens.labels(step.worker, "input").inc(step.input_tokens)
            self._tokens.labels(step.worker, "output").inc(step.output_tokens)
            self._cost.labels(step.worker).inc(step.cost_usd)

    async def scrape(self, _: Request, __: Caller) -> Response:
        for name, pool in self._sluice.pools.items():
            self._hosts_up.labels(name).set(sum(host.available for host in pool.hosts))
            self._running.labels(name).set(pool.running)
            self._waiting.labels(name).set(pool.waiting)
        self._stop.set((await self._sluice.store.policy.of(SHARED_CHAT)).company_stop)
        self._stale_glossary.set(self._sluice.guard.scanner.glossary.problem is not None)
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
