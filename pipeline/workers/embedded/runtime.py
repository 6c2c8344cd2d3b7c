"""The embedded worker: sets up what is missing, and touches no network when nothing is."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace

import httpx

from config.section import ConfigError
from config.settings import Settings
from config.workers import EmbeddedSettings, WorkerSettings
from pipeline.workers.embedded.cache import Cache
from pipeline.workers.embedded.importing import import_model
from pipeline.workers.embedded.install import find_ollama, install_ollama
from pipeline.workers.embedded.server import OllamaServer
from pipeline.workers.embedded.source import DEFAULT, FALLBACK, NotOnHub, Source
from pipeline.workers.ollama import OllamaBackend
from pipeline.workers.protocol import (
    Chunk,
    EmptyAnswer,
    Prompt,
    PromptTooLong,
    RequestRejected,
    ToolsUnsupported,
    WorkerBusy,
    WorkerError,
)
from pipeline.workers.worker import Profile, profile_of

log = logging.getLogger(__name__)

EMBEDDED = "embedded"
_RESTART_WAIT_S = 1


@dataclass(frozen=True)
class EmbeddedBackend:
    server: OllamaServer
    source: Source
    profile: Profile
    ollama_name: str

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        adapter = await self._adapter()
        try:
            async with aclosing(adapter.stream(prompt)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except (EmptyAnswer, PromptTooLong, RequestRejected, ToolsUnsupported):
            raise
        except WorkerError as error:
            # The server or its model runner died and is started again. No other host would answer.
            raise WorkerBusy(_RESTART_WAIT_S, str(error)) from None

    async def check(self) -> None:
        await (await self._adapter()).check()

    def cpu_seconds(self) -> float:
        return self.server.cpu_seconds()

    async def preload(self) -> None:
        """A chat with no messages loads the model, with the options that real calls will have."""
        try:
            async for _ in self.stream(Prompt(())):
                pass
        except WorkerError as error:
            log.warning("The embedded model did not load", extra={"reason": str(error)})

    async def _adapter(self) -> OllamaBackend:
        return OllamaBackend(await self.server.endpoint(), replace(self.profile, model=self.ollama_name))


def chosen_source(settings: EmbeddedSettings, cache: Cache) -> Source:
    """Once the fallback model is set up, it stays in use, so that a later start needs no network."""
    if settings.model:
        return Source(settings.model)
    fell_back = cache.has_model(FALLBACK.ollama_name()) and not cache.has_model(DEFAULT.ollama_name())
    return FALLBACK if fell_back else DEFAULT


class Embedded:
    def __init__(self, settings: EmbeddedSettings, cache: Cache, server: OllamaServer) -> None:
        self._settings = settings
        self._cache = cache
        self._server = server
        self._tasks: list[asyncio.Task[None]] = []
        self._in_background(server.supervise())

    async def backend(self, model: str | None = None) -> EmbeddedBackend:
        if model:
            return await self._backend_for(Source(model))
        try:
            return await self._backend_for(chosen_source(self._settings, self._cache))
        except NotOnHub:
            if self._settings.model:
                raise
            return await self._backend_for(FALLBACK)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _backend_for(self, source: Source) -> EmbeddedBackend:
        name = source.ollama_name()
        if not self._cache.has_model(name):
            async with self._cache.locked():
                if not self._cache.has_model(name):
                    await self._set_up(source, name)
        limits = self._settings.model_dump(include=set(WorkerSettings.model_fields) - {"model"})
        worker = WorkerSettings(kind="ollama", zone="local", model=source.title, vendor=EMBEDDED, **limits)
        backend = EmbeddedBackend(self._server, source, profile_of(EMBEDDED, worker), name)
        self._in_background(backend.preload())
        return backend

    async def _set_up(self, source: Source, name: str) -> None:
        from pipeline.workers.embedded.hub import download

        files = source.local_files() or await download(source, self._cache.downloads(name))
        try:
            ollama = await self._server.endpoint()
        except WorkerError:
            raise ConfigError(
                f"Ollama does not start. Run `{self._server.program} serve` to see why."
            ) from None
        await import_model(ollama, source, name, files)
        self._cache.mark_ready(name)
        await asyncio.to_thread(self._cache.tidy, name)

    def _in_background(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.append(asyncio.create_task(work))


@asynccontextmanager
async def open_embedded(settings: Settings, client: httpx.AsyncClient) -> AsyncIterator[Embedded]:
    cache = Cache(settings.cache_dir)
    program = find_ollama(cache, use_path=settings.embedded.system_ollama) or await install_ollama(cache)
    server = OllamaServer(program, cache, client, settings.embedded.concurrency)
    embedded = Embedded(settings.embedded, cache, server)
    try:
        yield embedded
    finally:
        await embedded.close()
