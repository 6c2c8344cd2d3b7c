"""Runs a command to its end in a process group of its own, and leaves none of it behind."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import cast

from pipeline.workers.protocol import WorkerError

OUTPUT_LIMIT = 1 << 20


class _ProcessEvents(asyncio.SubprocessProtocol):
    """asyncio's Process would wait for stdout to close, which a stray grandchild can put off for ever."""

    def __init__(self) -> None:
        self.output = bytearray()
        self.finished = asyncio.Event()
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if len(self.output) <= OUTPUT_LIMIT:
            self.output += data
        if len(self.output) > OUTPUT_LIMIT:
            self.finished.set()
            self.drained.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.finished.set()


async def run(command: Sequence[str], environment: Mapping[str, str], stdin: bytes) -> str:
    """Returns stdout. It starts in an empty folder. Its stderr is dropped, since it may echo the prompt."""
    with tempfile.TemporaryDirectory(prefix="sluice-agent-", ignore_cleanup_errors=True) as folder:
        try:
            transport, events = await asyncio.get_running_loop().subprocess_exec(
                _ProcessEvents,
                *command,
                stderr=subprocess.DEVNULL,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            raise WorkerError(f"the agent cannot be started ({error.strerror})") from None
        with closing(transport):
            try:
                pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
                pipe.write(stdin)
                pipe.write_eof()
                await events.finished.wait()
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(transport.get_pid(), signal.SIGKILL)
                await events.exited.wait()
            await events.drained.wait()
    if len(events.output) > OUTPUT_LIMIT:
        raise WorkerError("the agent printed too much")
    if status := transport.get_returncode():
        raise WorkerError(f"the agent ended with status {status}")
    return events.output.decode(errors="replace")
