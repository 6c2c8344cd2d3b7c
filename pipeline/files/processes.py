"""Parsers meet strangers' files, so they run in child processes, under caps."""

import asyncio
import json
import math
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pipeline.files.outcome import Cause, Unreadable

Purpose = Literal["documents", "speech", "query"]

AT_ONCE = 2
IDLE_SECONDS = 600


class Children:
    """A child ends with its job. One that has loaded a model waits a while for the next."""

    def __init__(self, memory_bytes: int, seconds: float) -> None:
        self._memory_bytes = memory_bytes
        self._seconds = seconds
        self._slots = asyncio.Semaphore(AT_ONCE)
        # A recording takes minutes, and must not hold up every other file.
        self._speech_slot = asyncio.Semaphore(1)
        self._idle: dict[Purpose, tuple[Process, asyncio.TimerHandle]] = {}
        self._ending: set[asyncio.Task[None]] = set()

    async def run(self, purpose: Purpose, job: dict[str, Any], data: bytes) -> dict[str, Any]:
        """Raises Unreadable."""
        async with self._speech_slot if purpose == "speech" else self._slots:
            child = await self._child(purpose)
            try:
                reply = await self._exchange(child, job, data)
            except BaseException:
                await _end(child)
                raise
            is_sound = reply.get("cause") not in (Cause.TOO_MUCH_MEMORY, Cause.DAMAGED, Cause.FAILED)
            if reply.pop("has_model") and is_sound and purpose not in self._idle:
                timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, purpose)
                self._idle[purpose] = (child, timer)
            else:
                await _end(child)
        if "cause" in reply:
            raise Unreadable(Cause(reply["cause"]))
        return reply

    async def close(self) -> None:
        for purpose in list(self._idle):
            self._retire(purpose)
        await asyncio.gather(*self._ending)

    def _retire(self, purpose: Purpose) -> None:
        child, timer = self._idle.pop(purpose)
        timer.cancel()
        self._ending.add(task := asyncio.create_task(_end(child)))
        task.add_done_callback(self._ending.discard)

    async def _child(self, purpose: Purpose) -> Process:
        if purpose in self._idle:
            child, timer = self._idle.pop(purpose)
            timer.cancel()
            if child.returncode is None:
                return child
        caps = (self._memory_bytes, math.ceil(self._seconds))
        try:
            return await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "pipeline.files.child", *map(str, caps)),
                stdin=PIPE,
                stdout=PIPE,
                # Parsers quote the file in their warnings.
                stderr=DEVNULL,
                cwd="/",
                env=_clean_environment(),
            )
        except OSError:
            raise Unreadable(Cause.FAILED) from None

    async def _exchange(self, child: Process, job: dict[str, Any], data: bytes) -> dict[str, Any]:
        assert child.stdin and child.stdout
        reply: dict[str, Any] = {}
        try:
            child.stdin.write(json.dumps(job | {"size": len(data)}).encode() + b"\n" + data)
            while not reply:
                async with asyncio.timeout(self._seconds):
                    reply = json.loads(await child.stdout.readexactly(int(await child.stdout.readline())))
        except TimeoutError:
            raise Unreadable(Cause.TOO_SLOW) from None
        except (OSError, EOFError, ValueError):
            raise Unreadable(Cause.FAILED) from None
        return reply


async def _end(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    if child.stdin:
        child.stdin.close()
    # A pipe left unread would keep the process from being reaped.
    await child.communicate()


def _clean_environment() -> dict[str, str]:
    packages = [*filter(os.path.isabs, sys.path), str(Path(__file__).parents[2])]
    return {
        "PYTHONPATH": os.pathsep.join(packages),
        # Each thread's stack and heap would count against the memory cap.
        "OPENBLAS_NUM_THREADS": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
        "MALLOC_ARENA_MAX": "2",
        "ORT_DISABLE_TELEMETRY": "1",
    }
