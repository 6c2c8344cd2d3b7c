"""Turns a worker's settings into backends for its HTTP servers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx

from config.environment import secret
from config.section import ConfigError
from config.workers import WorkerSettings
from pipeline.workers.anthropic import AnthropicBackend, anthropic_headers
from pipeline.workers.endpoint import Endpoint
from pipeline.workers.locality import LocalBackend, require_private_request, short_name
from pipeline.workers.ollama import OllamaBackend
from pipeline.workers.openai import OpenAIBackend
from pipeline.workers.protocol import Backend, WorkerError
from pipeline.workers.worker import Profile

# How long a server may be silent, and how many calls it takes at once, is for the caller to enforce.
_TIMEOUT = httpx.Timeout(None, connect=10)
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)


@dataclass(frozen=True)
class Servers:
    local_client: httpx.AsyncClient
    cloud_client: httpx.AsyncClient

    def local(self, worker: WorkerSettings, profile: Profile, url: str) -> LocalBackend:
        endpoint = _endpoint(self.local_client, worker, profile.name, url)
        adapter = _adapter(worker, endpoint, profile)
        return LocalBackend(adapter, endpoint, profile)

    def cloud(self, worker: WorkerSettings, profile: Profile, url: str) -> Backend:
        return _adapter(worker, _endpoint(self.cloud_client, worker, profile.name, url), profile)

    async def models_instead(self, worker: WorkerSettings, name: str, url: str) -> list[str]:
        """The models that the server lists, if the worker's own is not among them."""
        # Azure lists its catalogue, not the deployments that requests name.
        if worker.kind == "ollama" or ".azure" in httpx.URL(url).host:
            return []
        endpoint = _endpoint(
            self.local_client if worker.zone == "local" else self.cloud_client, worker, name, url
        )
        path, model = "/models" if worker.kind == "openai" else "/v1/models", worker.model or name
        listed = [each for each in (await endpoint.fetch(path)).get("data") or () if isinstance(each, dict)]
        names = [str(each.get("id")) for each in listed]
        # llama.cpp answers with its one model, whatever name is asked for.
        if short_name(model) in map(short_name, names) or [each.get("owned_by") for each in listed] == [
            "llamacpp"
        ]:
            return []
        with suppress(WorkerError):  # An alias, or a model beyond the list's first page.
            if "id" in await endpoint.fetch(f"{path}/{model}"):
                return []
        return names


@asynccontextmanager
async def open_servers() -> AsyncIterator[Servers]:
    """Neither zone follows redirects, and the local one ignores proxy variables."""
    tls = await asyncio.to_thread(httpx.create_ssl_context)
    hooks = {"request": [require_private_request]}
    async with (
        httpx.AsyncClient(
            verify=tls, timeout=_TIMEOUT, limits=_LIMITS, trust_env=False, event_hooks=hooks
        ) as local,
        httpx.AsyncClient(verify=tls, timeout=_TIMEOUT, limits=_LIMITS) as cloud,
    ):
        yield Servers(local, cloud)


def api_key(name: str, worker: WorkerSettings) -> str | None:
    if worker.api_key_env is None:
        return None
    key = secret(worker.api_key_env)
    if key is None:
        raise ConfigError(
            f"Worker {name} needs its key in {worker.api_key_env}. Set that variable or systemd credential."
        )
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{worker.api_key_env} holds characters that no key has. Paste the key again.")
    return key


def _endpoint(client: httpx.AsyncClient, worker: WorkerSettings, name: str, url: str) -> Endpoint:
    key = api_key(name, worker)
    if worker.kind != "openai":
        url = url.removesuffix("/v1")
    if worker.kind == "anthropic":
        return Endpoint(client, url, anthropic_headers(key))
    return Endpoint(client, url, {"Authorization": f"Bearer {key}"} if key else {})


def _adapter(worker: WorkerSettings, endpoint: Endpoint, profile: Profile) -> Backend:
    if worker.kind == "ollama":
        return OllamaBackend(endpoint, profile)
    if worker.kind == "anthropic":
        return AnthropicBackend(endpoint, profile)
    return OpenAIBackend(endpoint, profile)
