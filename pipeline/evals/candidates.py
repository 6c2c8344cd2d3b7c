"""Opens a model that may become the judge, without starting the workers that answer."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from pathlib import Path

from config.settings import Settings
from pipeline.messages import Message
from pipeline.workers.protocol import Backend, Prompt, WorkerError
from pipeline.workers.roster import Roster
from pipeline.workers.servers import open_servers


@asynccontextmanager
async def open_candidate(settings: Settings, worker: str | None, model: str) -> AsyncIterator[Backend]:
    """Closing it stops the embedded server, so that two candidates are never in memory together."""
    if model.startswith((".", "~")):
        model = str(Path(model).expanduser().resolve())
    async with open_servers() as servers, AsyncExitStack() as stack:
        backend = await Roster(settings, servers, stack).local_backend(worker, model)
        await _load(backend)
        yield backend


async def _load(backend: Backend) -> None:
    """So that loading does not count as answering. A failure shows again in the first stage."""
    with suppress(WorkerError):
        async with aclosing(backend.stream(Prompt((Message("user", "Hello"),), max_tokens=1))) as chunks:
            async for _ in chunks:
                pass
