"""The workers of one process: built from the settings, checked at start, and closed together."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from config.section import ConfigError
from config.settings import Settings
from config.workers import WorkerSettings
from pipeline.workers.agents.backend import AgentBackend
from pipeline.workers.agents.nesting import OWN_CGROUP, REASONS, Nesting
from pipeline.workers.cloud import CloudBackend
from pipeline.workers.embedded.runtime import EMBEDDED, Embedded, open_embedded
from pipeline.workers.embedded.source import DEFAULT
from pipeline.workers.locality import LocalBackend, NotLocal
from pipeline.workers.protocol import Backend, Chunk, Prompt, WorkerError
from pipeline.workers.servers import Servers, open_servers
from pipeline.workers.worker import ASSUMED_PRICES, Profile, Worker, profile_of


class Roster:
    def __init__(self, settings: Settings, servers: Servers, stack: AsyncExitStack) -> None:
        self.workers: list[Worker] = []
        self.notices: list[str] = []
        """What the operator should know, though Sluice can run."""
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

    async def add_configured(self) -> None:
        for name, worker in self._settings.workers.items():
            profile = self._profile(name, worker)
            if warning := price_warning(self._settings, profile):
                self.notices.append(warning)
                profile = profile.priced()
            hosts = await self._hosts(worker, profile)
            gated = tuple(map(CloudBackend, hosts)) if worker.zone == "cloud" else hosts
            self.workers.append(Worker(profile, gated))
        if warning := all_skipped_warning([worker.profile for worker in self.workers]):
            self.notices.append(warning)
        if needs_embedded(self._settings):
            await self._add_embedded()

    async def _add_embedded(self) -> None:
        backend = await (await self._embedded_runtime()).backend()
        self.workers.insert(0, Worker(backend.profile, (backend,)))
        if backend.source.english_only:
            self.notices.append(
                f"The local model {backend.source.title} is English only. "
                f'For Chinese, set model = "{DEFAULT.name}" under [embedded].'
            )

    def _profile(self, name: str, worker: WorkerSettings) -> Profile:
        return profile_of(name, worker, self._nesting.why_skipped(worker))

    async def _hosts(self, worker: WorkerSettings, profile: Profile) -> tuple[Backend, ...]:
        hosts = await self._servers.hosts(self._settings, worker, profile)
        problems = await asyncio.gather(*(_problem_at_start(profile, host) for host in hosts))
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
        await roster.add_configured()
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


async def _problem_at_start(profile: Profile, host: Backend) -> str | None:
    """A worker that is down is reported; one that is not local stops the start. No cloud is contacted."""
    try:
        if isinstance(host, LocalBackend):
            await host.verify()
        elif isinstance(host, AgentBackend) and not profile.skipped:
            await host.check()
    except NotLocal as error:
        raise ConfigError(not_local_advice(profile.name, error)) from None
    except WorkerError as error:
        return f"Worker {profile.name} cannot answer now: {error}. `sluice doctor` says more."
    return None


def not_local_advice(name: str, error: NotLocal) -> str:
    return f'Worker {name} is not local: {error}. Give it zone = "cloud", or run it inside the company.'


def needs_embedded(settings: Settings) -> bool:
    if any(worker.zone == "local" for worker in settings.workers.values()):
        return False
    if EMBEDDED in settings.workers:
        raise ConfigError(f"The name {EMBEDDED} belongs to the built-in local worker. Rename yours.")
    return True


def price_warning(settings: Settings, profile: Profile) -> str | None:
    """Set for a cloud worker that a budget must stop, though it has no prices."""
    if not profile.unpriced or all(limit is None for _, limit in settings.budget):
        return None
    return (
        f"Worker {profile.name} has no prices, so the budget assumes input_price = {ASSUMED_PRICES[0]} and "
        f"output_price = {ASSUMED_PRICES[1]}. Set its own, or 0 if it is free."
    )


def all_skipped_warning(profiles: list[Profile]) -> str | None:
    cloud = [profile for profile in profiles if profile.zone == "cloud"]
    reasons = [f"{profile.name}, because {REASONS[profile.skipped]}" for profile in cloud if profile.skipped]
    if not cloud or len(reasons) < len(cloud):
        return None
    return f"Every cloud worker is skipped, so all answers will be local: {'; '.join(reasons)}."
