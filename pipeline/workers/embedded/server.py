"""Ollama as a child process on loopback: restarted when it dies, and never outliving us."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NoReturn

import httpx

from pipeline.workers.embedded.cache import Cache
from pipeline.workers.endpoint import Endpoint, Unreachable
from pipeline.workers.protocol import WorkerError

log = logging.getLogger(__name__)

# Stdin is a pipe that only we hold. However we end, it closes, and the watcher kills the whole
# group. A parent-death signal would miss the model runners that Ollama starts.
_TIED_TO_STDIN = 'exec 3<&0; { read -r _ <&3; kill -s KILL 0; } & exec "$0" serve 3<&- </dev/null'
_INHERITED = (
    *("PATH", "TMPDIR", "LD_LIBRARY_PATH"),
    *("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"),
)
_START_TIMEOUT_S = 120
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.2, 30.0


class OllamaServer:
    def __init__(self, program: Path, cache: Cache, client: httpx.AsyncClient, parallel: int) -> None:
        self.pid: int | None = None
        self.program = program
        self._cache = cache
        self._client = client
        self._parallel = parallel
        self._attempt: asyncio.Future[Endpoint | None] = asyncio.Future()

    async def endpoint(self) -> Endpoint:
        """Waits for a start that is under way. Each start has its own port."""
        if endpoint := await asyncio.shield(self._attempt):
            return endpoint
        raise Unreachable("the embedded Ollama does not start")

    def cpu_seconds(self) -> float:
        """Used by Ollama and its model runners, which share a process group. 0 where there is no /proc."""
        ticks = 0
        for file in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError, IndexError):
                fields = file.read_bytes().rpartition(b") ")[2].split()
                if int(fields[2]) == self.pid:
                    ticks += int(fields[11]) + int(fields[12])
        return ticks / os.sysconf("SC_CLK_TCK")

    async def supervise(self) -> NoReturn:
        pause = _FIRST_PAUSE_S
        while True:
            status = await self._run_once()
            log.warning("The embedded Ollama stopped and will be restarted", extra={"status": status})
            if self._attempt.done():
                pause = _FIRST_PAUSE_S
            else:
                self._attempt.set_result(None)
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_S)
            self._attempt = asyncio.Future()

    async def _run_once(self) -> int | None:
        with suppress(OSError):  # TimeoutError is one.
            address = free_address()
            async with self._spawn(address) as process:
                endpoint = Endpoint(self._client, f"http://{address}")
                async with asyncio.timeout(_START_TIMEOUT_S):
                    if await _comes_up(process, endpoint):
                        self._attempt.set_result(endpoint)
                return await process.wait()
        return None

    @asynccontextmanager
    async def _spawn(self, address: str) -> AsyncIterator[asyncio.subprocess.Process]:
        theirs, ours = os.pipe()
        with os.fdopen(theirs) as stdin, os.fdopen(ours, "w") as keep_open:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _TIED_TO_STDIN, self.program),
                stdin=stdin,
                # Not kept: some of Ollama's warnings quote the model's output.
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.DEVNULL,
                env=self._environment(address),
                start_new_session=True,
            )
            self.pid = process.pid
            try:
                yield process
            finally:
                keep_open.close()
                await process.wait()

    def _environment(self, address: str) -> dict[str, str]:
        return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "HOME": str(self._cache.root),
            "OLLAMA_HOST": address,
            "OLLAMA_MODELS": str(self._cache.store),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # Pruning at start would eat another process's import.
            "OLLAMA_KEEP_ALIVE": "-1",
            "OLLAMA_NUM_PARALLEL": str(self._parallel),
        }


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


async def _comes_up(process: asyncio.subprocess.Process, endpoint: Endpoint) -> bool:
    while process.returncode is None:
        with suppress(WorkerError):
            await endpoint.fetch("/api/version")
            return True
        await asyncio.sleep(0.02)
    return False
