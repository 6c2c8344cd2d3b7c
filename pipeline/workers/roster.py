"""The workers of one process, built from the settings and closed together."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from config.section import ConfigError
from config.settings import Settings
from config.workers import WorkerSettings
from pipeline.workers.agents.nesting import OWN_CGROUP, Nesting
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.embedded.runtime import EMBEDDED, Embedded, open_embedded
from pipeline.workers.embedded.source import DEFAULT
from pipeline.workers.hosts import (
    ASSUMED_PRICES,
    all_skipped_warning,
    build_hosts,
    needs_embedded,
    price_warning,
    problem_at_start,
)
from pipeline.workers.profiles import profile_of
from pipeline.workers.protocol import Backend, Chunk, Prompt, WorkerError
from pipeline.workers.servers import Servers, open_servers
from pipeline.workers.worker import Profile, Worker


class Roster:
    def __init__(self, settings: Settings, servers: Servers, stack: AsyncExitStack) -> None:
        self.workers: list[Worker] = []
        self.notices: list[str] = []
        """What the operator should know, though Sluice can run."""
        self.english_only = False
        self._settings = settings
        self._servers = servers
        self._stack = stack
        self._nesting = Nesting.detect(settings.agents.units, OWN_CGROUP, os.environ)
        self._embedded: Embedded | None = None

    async def local_backend(self, worker: str | None = None, model: str | None = None) -> Backend:
        """A local worker, by default the first, with another model in place of its own."""
        local = {name: each for name, each in self._settings.workers.items() if each.zone == "local"}
        name = worker or next(iter(local), EMBEDDED)
        if name in local:
            chosen = local[name].model_copy(update={"model": model or local[name].model})
            return _FirstToAnswer(await self._hosts(chosen, self._profile(name, chosen)))
        if name in self._settings.workers:
            raise ConfigError(f"Worker {name} is in the cloud, but this job needs a local one.")
        if name != EMBEDDED:
            raise ConfigError(f"No worker is named {name}. Choose from: {', '.join([*local, EMBEDDED])}.")
        return await (await self._embedded_runtime()).backend(model)

    async def enrol(self) -> None:
        for name, worker in self._settings.workers.items():
            if warning := price_warning(self._settings, name):
                self.notices.append(warning)
                worker = worker.model_copy(update=ASSUMED_PRICES)
            profile = self._profile(name, worker)
            hosts = await self._hosts(worker, profile)
            walled = tuple(map(CloudBackend, hosts)) if worker.zone == "cloud" else hosts
            self.workers.append(Worker(profile, walled))
        if warning := all_skipped_warning([worker.profile for worker in self.workers]):
            self.notices.append(warning)
        if needs_embedded(self._settings):
            await self._enrol_embedded()

    async def _enrol_embedded(self) -> None:
        backend = await (await self._embedded_runtime()).backend()
        self.workers.insert(0, Worker(backend.profile, (backend,)))
        self.english_only = backend.source.english_only
        if self.english_only:
            self.notices.append(
                f"The local model {backend.source.title} is English only. "
                f'For Chinese, set model = "{DEFAULT.name}" under [embedded].'
            )

    def _profile(self, name: str, worker: WorkerSettings) -> Profile:
        return profile_of(name, worker, self._nesting.why_skipped(worker))

    async def _hosts(self, worker: WorkerSettings, profile: Profile) -> tuple[Backend, ...]:
        hosts = await build_hosts(self._settings, self._servers, worker, profile)
        problems = await asyncio.gather(*(problem_at_start(profile, host) for host in hosts))
        self.notices += [
            problem for problem in dict.fromkeys(problems) if problem and problem not in self.notices
        ]
        return hosts

    async def _embedded_runtime(self) -> Embedded:
        if self._embedded is None:
            opening = open_embedded(self._settings, self._servers.local_client)
            self._embedded = await self._stack.enter_async_context(opening)
        return self._embedded


@asynccontextmanager
async def open_workers(settings: Settings) -> AsyncIterator[Roster]:
    async with open_servers() as servers, AsyncExitStack() as stack:
        roster = Roster(settings, servers, stack)
        await roster.enrol()
        yield roster


@dataclass(frozen=True)
class _FirstToAnswer:
    """A pool as one backend, for callers with no dispatcher: a host that is down is passed over."""

    hosts: tuple[Backend, ...]

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        for host in self.hosts:
            started = False
            try:
                async with aclosing(host.stream(prompt)) as chunks:
                    async for chunk in chunks:
                        started = True
                        yield chunk
                return
            except WorkerError:
                if started or host is self.hosts[-1]:
                    raise

    async def check(self) -> None:
        for host in self.hosts:
            try:
                return await host.check()
            except WorkerError:
                if host is self.hosts[-1]:
                    raise
        return None
