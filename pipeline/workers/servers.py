"""Turns a worker's settings into a backend for each of its servers, or for its command."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx

from config.settings import Settings
from config.workers import WorkerSettings
from pipeline.workers.agents.backend import agent_backend
from pipeline.workers.anthropic import AnthropicBackend, anthropic_headers
from pipeline.workers.endpoint import Endpoint
from pipeline.workers.locality import LocalBackend, require_private_request, short_name
from pipeline.workers.ollama import OllamaBackend
from pipeline.workers.openai import OpenAIBackend
from pipeline.workers.protocol import Backend, WorkerError
from pipeline.workers.worker import Profile, api_key

_ADAPTERS: dict[str, Callable[[Endpoint, Profile], Backend]] = {
    "ollama": OllamaBackend,
    "openai": OpenAIBackend,
    "anthropic": AnthropicBackend,
}
# How long a server may be silent, and how many calls it takes at once, is for the caller to enforce.
_TIMEOUT = httpx.Timeout(None, connect=10)
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)


@dataclass(frozen=True)
class Servers:
    local_client: httpx.AsyncClient
    cloud_client: httpx.AsyncClient

    async def hosts(
        self, settings: Settings, worker: WorkerSettings, profile: Profile
    ) -> tuple[Backend, ...]:
        if worker.kind == "cli":
            return (await agent_backend(settings, worker, profile),)
        endpoints = [self._endpoint(worker, profile.name, url) for url in worker.urls]
        adapter = _ADAPTERS[worker.kind]
        if worker.zone == "cloud":
            return tuple(adapter(endpoint, profile) for endpoint in endpoints)
        return tuple(LocalBackend(adapter(endpoint, profile), endpoint, profile) for endpoint in endpoints)

    def _endpoint(self, worker: WorkerSettings, name: str, url: str) -> Endpoint:
        client = self.local_client if worker.zone == "local" else self.cloud_client
        key = api_key(name, worker)
        if worker.kind != "openai":
            url = url.removesuffix("/v1")
        if worker.kind == "anthropic":
            return Endpoint(client, url, anthropic_headers(key))
        return Endpoint(client, url, {"Authorization": f"Bearer {key}"} if key else {})

    async def models_instead(self, worker: WorkerSettings, name: str, url: str) -> list[str]:
        """The models that the server lists, if the worker's own is not among them."""
        # Azure lists its catalogue, not the deployments that requests name.
        if worker.kind == "ollama" or ".azure" in httpx.URL(url).host:
            return []
        endpoint = self._endpoint(worker, name, url)
        path, model = "/models" if worker.kind == "openai" else "/v1/models", worker.model or name
        listed = [each for each in (await endpoint.fetch(path)).get("data") or () if isinstance(each, dict)]
        names = [str(each.get("id")) for each in listed]
        # llama.cpp answers with its one model, whatever name is asked for.
        is_llama_cpp = [each.get("owned_by") for each in listed] == ["llamacpp"]
        if is_llama_cpp or short_name(model) in map(short_name, names):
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
