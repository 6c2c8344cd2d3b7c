"""Builds a configured worker's backends and vets them, for start-up and `sluice doctor` alike."""

from config.section import ConfigError
from config.settings import Settings
from config.workers import WorkerSettings
from pipeline.workers.agents.backend import AgentBackend, agent_backend
from pipeline.workers.agents.nesting import REASONS
from pipeline.workers.embedded.runtime import EMBEDDED
from pipeline.workers.locality import LocalBackend, NotLocal
from pipeline.workers.protocol import Backend, WorkerError
from pipeline.workers.servers import Servers
from pipeline.workers.worker import Profile

# Those of a large model, so that a budget errs towards stopping early.
ASSUMED_PRICES = {"input_price": 5, "output_price": 25}


async def build_hosts(
    settings: Settings, servers: Servers, worker: WorkerSettings, profile: Profile
) -> tuple[Backend, ...]:
    if worker.kind == "cli":
        return (await agent_backend(settings, worker, profile),)
    build = servers.local if worker.zone == "local" else servers.cloud
    return tuple(build(worker, profile, url) for url in worker.urls)


async def problem_at_start(profile: Profile, host: Backend) -> str | None:
    """Being down is a notice; not being local is fatal. No cloud is contacted."""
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


def price_warning(settings: Settings, name: str) -> str | None:
    """Set for a cloud worker that a budget must stop, though it has no prices."""
    worker = settings.workers[name]
    has_budget = any(limit is not None for _, limit in settings.budget)
    if not has_budget or worker.zone == "local" or (worker.input_price, worker.output_price) != (None, None):
        return None
    prices = " and ".join(f"{key} = {price}" for key, price in ASSUMED_PRICES.items())
    return f"Worker {name} has no prices, so the budget assumes {prices}. Set its own, or 0 if it is free."


def all_skipped_warning(profiles: list[Profile]) -> str | None:
    cloud = [profile for profile in profiles if profile.zone == "cloud"]
    reasons = [f"{profile.name}, because {REASONS[profile.skipped]}" for profile in cloud if profile.skipped]
    if not cloud or len(reasons) < len(cloud):
        return None
    return f"Every cloud worker is skipped, so all answers will be local: {'; '.join(reasons)}."
