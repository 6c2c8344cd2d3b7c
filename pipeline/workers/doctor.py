"""What `sluice doctor` says about workers. It downloads nothing and sends no text."""

import asyncio
import os
from dataclasses import replace
from difflib import get_close_matches

from config.section import ConfigError
from config.settings import Settings
from config.workers import WorkerSettings
from pipeline.workers.agents.backend import NoKey
from pipeline.workers.agents.nesting import OWN_CGROUP, REASONS, Nesting
from pipeline.workers.embedded.cache import Cache
from pipeline.workers.embedded.install import VERSION, find_ollama
from pipeline.workers.embedded.runtime import chosen_source
from pipeline.workers.endpoint import Rejected
from pipeline.workers.locality import NotLocal
from pipeline.workers.protocol import Backend, WorkerError
from pipeline.workers.roster import all_skipped_warning, needs_embedded, not_local_advice, price_warning
from pipeline.workers.servers import Servers, open_servers
from pipeline.workers.worker import Profile, profile_of

Finding = tuple[bool, str]


async def examine_workers(settings: Settings) -> list[Finding]:
    findings: list[Finding] = []
    try:
        nesting = Nesting.detect(settings.agents.units, OWN_CGROUP, os.environ)
        profiles = _profiles(settings, nesting)
        async with open_servers() as servers:
            for found in await asyncio.gather(*(_examine(settings, servers, each) for each in profiles)):
                findings += found
        findings += [(True, warning) for each in profiles if (warning := price_warning(settings, each))]
        findings += _examine_skipping(settings, nesting)
        if needs_embedded(settings):
            findings += _examine_embedded(settings)
    except ConfigError as error:
        findings.append((False, str(error)))
    return findings


def _profiles(settings: Settings, nesting: Nesting) -> list[Profile]:
    return [profile_of(name, each, nesting.why_skipped(each)) for name, each in settings.workers.items()]


async def _examine(settings: Settings, servers: Servers, profile: Profile) -> list[Finding]:
    worker = settings.workers[profile.name]
    try:
        hosts = await servers.hosts(settings, worker, profile)
    except ConfigError as error:
        return [(False, str(error))]
    if profile.skipped:
        return [(True, f"Worker {profile.name} is skipped, because {REASONS[profile.skipped]}.")]
    places = [profile.model] if worker.kind == "cli" else worker.urls
    checks = (_examine_host(servers, profile.name, worker, *pair) for pair in zip(places, hosts, strict=True))
    return await asyncio.gather(*checks)


async def _examine_host(
    servers: Servers, name: str, worker: WorkerSettings, place: str, host: Backend
) -> Finding:
    try:
        await host.check()
        if worker.kind != "cli" and (names := await servers.models_instead(worker, name, place)):
            nearest = ", ".join(get_close_matches(worker.model, names, n=5, cutoff=0))
            return False, f'Worker {name} ({place}) has no model "{worker.model}". It lists {nearest}.'
    except NotLocal as error:
        return False, not_local_advice(name, error)
    except WorkerError as error:
        return False, f"Worker {name} ({place}): {error}. {_remedy(worker, error)}"
    return True, f"Worker {name} ({place}) is ready, in the {worker.zone} zone."


def _remedy(worker: WorkerSettings, error: WorkerError) -> str:
    status = error.status if isinstance(error, Rejected) else None
    if isinstance(error, NoKey):
        return "Set it as a variable or a systemd credential."
    if worker.kind == "cli":
        return "Install it on Sluice's PATH, or give its full path in command."
    if status in (401, 403):
        return f"Check the key in {worker.api_key_env}." if worker.api_key_env else "Set api_key_env."
    if status == 404 and worker.kind == "ollama":
        return f"Run `ollama pull {worker.model}` there."
    if status == 404:
        return "Check the url; for most servers it ends in /v1."
    return "Start the server, or correct the url."


def _examine_skipping(settings: Settings, nesting: Nesting) -> list[Finding]:
    if warning := all_skipped_warning(_profiles(settings, nesting)):
        return [(False, warning)]
    # The doctor is usually run from a shell, where nothing is nested.
    if warning := all_skipped_warning(_profiles(settings, replace(nesting, in_service=True))):
        return [(True, f"Warning, for when Sluice runs under systemd. {warning}")]
    return []


def _examine_embedded(settings: Settings) -> list[Finding]:
    cache = Cache(settings.cache_dir)
    program = find_ollama(cache, use_path=settings.embedded.system_ollama)
    source = chosen_source(settings.embedded, cache)
    state = "is ready" if cache.has_model(source.ollama_name()) else "will be set up by the next start"
    caveat = " It is English only: for Chinese, set embedded.model." if source.english_only else ""
    return [
        (True, f"Ollama is at {program}." if program else f"The next start installs Ollama {VERSION}."),
        (True, f"The embedded model {source.title} {state}.{caveat}"),
    ]
