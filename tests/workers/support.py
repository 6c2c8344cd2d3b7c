"""What the workers' tests share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from config.settings import Settings
from pipeline.messages import Message
from pipeline.workers.protocol import Backend, Chunk, Prompt
from pipeline.workers.roster import open_workers
from tests.fakes.model import FakeModel

HELLO = Prompt((Message("user", "hello"),))


def served_by(server: FakeModel, kind: str = "openai", **more: Any) -> dict[str, Any]:
    url = server.url + ("/v1" if kind == "openai" else "")
    return {"kind": kind, "zone": "local", "url": url, "model": "small", **more}


def settings_with(**workers: dict[str, Any]) -> Settings:
    return Settings.model_validate({"workers": workers})


@asynccontextmanager
async def backend_of(worker: dict[str, Any]) -> AsyncIterator[Backend]:
    async with open_workers(settings_with(office=worker)) as roster:
        yield roster.workers[0].hosts[0]


async def chunks_of(backend: Backend, prompt: Prompt = HELLO) -> list[Chunk]:
    return [chunk async for chunk in backend.stream(prompt)]


async def text_of(backend: Backend, prompt: Prompt = HELLO) -> str:
    return "".join(chunk for chunk in await chunks_of(backend, prompt) if isinstance(chunk, str))


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
