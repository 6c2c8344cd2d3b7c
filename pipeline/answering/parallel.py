"""Runs a job's calls side by side, and reports how each is doing."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any

from pipeline.events import PartState, Progress, Relayed
from pipeline.policy.job import Job
from pipeline.routing.call import Completion, NoAnswer

_MARKS: dict[PartState, str] = {"working": "⏳", "done": "✅", "failed": "❌"}
_LISTED_PARTS = 8


async def in_parallel(
    job: Job,
    work: Mapping[str, Coroutine[Any, Any, Completion]],
    *,
    at_once: int | None = None,
    all_or_none: bool = False,
) -> dict[str, Completion]:
    """The completions that came, in the order given. The names come from the settings, never from a user."""
    states: dict[str, PartState] = dict.fromkeys(work, "working")
    slots = asyncio.Semaphore(at_once or len(work))

    def report() -> None:
        lines = [f"{_MARKS[state]} {name}" for name, state in states.items()]
        if len(lines) > _LISTED_PARTS:
            lines = [f"{_MARKS['working']} {sum(state == 'done' for state in states.values())}/{len(states)}"]
        job.emit(Progress(dict(states), Relayed("\n".join(lines))))

    async def run(name: str) -> Completion | None:
        try:
            async with slots:
                completion = await work[name]
        except NoAnswer:
            if all_or_none:
                raise
            completion = None
        states[name] = "done" if completion else "failed"
        report()
        return completion

    report()
    tasks = [asyncio.create_task(run(name)) for name in work]
    try:
        results = await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for coroutine in work.values():
            coroutine.close()
    return {name: result for name, result in zip(work, results, strict=True) if result}
