"""Fills in what a worker's settings leave out."""

from pathlib import PurePath

import httpx

from config.workers import WorkerSettings
from pipeline.workers.worker import Profile


def profile_of(name: str, worker: WorkerSettings, skipped: str | None = None) -> Profile:
    local = worker.zone == "local"
    cloud_api = not local and worker.kind != "cli"
    origin = _origin(worker)
    context_tokens = worker.context_tokens or (8_192 if local else 128_000)
    usual_answer = min(1_024 if local else 4_096, context_tokens // 2)
    usual_reasoning = 0 if worker.kind == "cli" else 4_096 if local else 25_000
    return Profile(
        name=name,
        zone=worker.zone,
        model=worker.model or (origin if worker.kind == "cli" else name),
        vendor=worker.vendor or origin,
        context_tokens=context_tokens,
        max_output_tokens=worker.max_output_tokens or usual_answer,
        timeout_s=worker.timeout_s or (60 if cloud_api else 300),
        concurrency=worker.concurrency or (16 if cloud_api else 2),
        tokens_per_second=worker.tokens_per_second or (20 if local else 60),
        strengths=frozenset(worker.strengths),
        input_price=worker.input_price or 0,
        output_price=worker.output_price or 0,
        skipped=skipped,
        reasoning_tokens=usual_reasoning if worker.reasoning_tokens is None else worker.reasoning_tokens,
        reasoning_effort=worker.reasoning_effort,
    )


def _origin(worker: WorkerSettings) -> str:
    if worker.command:
        return PurePath(worker.command[0]).name
    return worker.preset or httpx.URL(worker.urls[0]).netloc.decode()
