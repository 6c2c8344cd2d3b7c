"""Proof that a local worker is local: a private address, and a model that is not proxied."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from ipaddress import IPv6Address, ip_address, ip_network

import httpx

from pipeline.workers.endpoint import Endpoint, Json, Rejected, Unreachable
from pipeline.workers.ollama import OllamaBackend
from pipeline.workers.protocol import Backend, Chunk, Prompt, RequestRejected, WorkerBusy, WorkerError
from pipeline.workers.worker import Profile

# Listed here, because the standard library's `is_private` also admits 198.18.0.0/15,
# where proxies' fake DNS puts public hosts.
_PRIVATE_NETWORKS = tuple(
    ip_network(network)
    for network in (
        *("127.0.0.0/8", "0.0.0.0/32", "::1/128"),
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
        *("100.64.0.0/10", "169.254.0.0/16", "fe80::/10"),
    )
)
# A company's DNS may point these at its own gateway, which does not make them local.
_VENDOR_DOMAINS = (
    *(".openai.com", ".anthropic.com", ".ollama.com", ".openrouter.ai", ".deepseek.com"),
    *(".googleapis.com", ".openai.azure.com", ".dashscope.aliyuncs.com"),
)
_SERVER_IS_DOWN = (502, 503, 504)


class NotLocal(WorkerError):
    pass


def is_private(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address) and parsed.ipv4_mapped:
        parsed = parsed.ipv4_mapped
    return any(parsed in network for network in _PRIVATE_NETWORKS)


def has_cloud_tag(model: str) -> bool:
    return model.lower().endswith((":cloud", "-cloud"))


async def require_private_host(host: str) -> None:
    if f".{host.lower().rstrip('.')}".endswith(_VENDOR_DOMAINS):
        raise NotLocal(f"{host} is a vendor's public address")
    if not all(map(is_private, await _addresses(host))):
        raise NotLocal(f"{host} is a public address")


async def require_private_request(request: httpx.Request) -> None:
    """A hook for every request of the local zone, since a name can be repointed after start."""
    await require_private_host(request.url.raw_host.decode())
    request.extensions["trace"] = _require_private_peer


async def _require_private_peer(event: str, details: Json) -> None:
    """The connection looks the name up again, and may be given another address than the one checked."""
    if event == "connection.connect_tcp.complete":
        stream = details["return_value"]
        address = stream.get_extra_info("server_addr")[0]
        if not is_private(address):
            await stream.aclose()
            raise NotLocal(f"{address} is a public address")


async def _addresses(host: str) -> list[str]:
    try:
        return [str(ip_address(host))]
    except ValueError:
        pass
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
    except (OSError, UnicodeError):
        raise Unreachable(f"{host} does not resolve") from None
    return [str(address[0]) for *_, address in found]


class LocalBackend:
    """Sends no prompt until the server has shown that it runs the model itself."""

    def __init__(self, backend: Backend, endpoint: Endpoint, profile: Profile) -> None:
        self._configured = self._backend = backend
        self._root = replace(endpoint, url=endpoint.url.removesuffix("/v1"))
        self._profile = profile
        self._model = profile.model
        self._verified = False

    async def stream(self, prompt: Prompt) -> AsyncGenerator[Chunk, None]:
        if not self._verified:
            await self.verify()
        try:
            async with aclosing(self._backend.stream(prompt)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except (Unreachable, Rejected, RequestRejected):
            self._verified = False  # What comes back may be another server.
            raise

    async def check(self) -> None:
        await self.verify()
        await self._backend.check()

    async def verify(self) -> None:
        self._verified = False
        if has_cloud_tag(self._model) or await self._is_proxied():
            raise NotLocal(f"the model {self._model} is proxied to a cloud")
        if not isinstance(self._configured, OllamaBackend):
            # Through its other protocols, Ollama silently cuts a long prompt and cannot be told not to.
            is_ollama = "version" in await self._probe("/api/version")
            is_ollama = is_ollama and "capabilities" in await self._probe("/api/show", {"model": self._model})
            self._backend = OllamaBackend(self._root, self._profile) if is_ollama else self._configured
        self._verified = True

    async def _is_proxied(self) -> bool:
        if isinstance(self._configured, OllamaBackend):
            return _is_remote(await self._root.fetch("/api/show", {"model": self._model}))
        listed = (await self._probe("/api/tags")).get("models") or ()
        return short_name(self._model) in {
            short_name(str(each.get("name"))) for each in listed if _is_remote(each)
        }

    async def _probe(self, path: str, body: Json | None = None) -> Json:
        """Asks any server as if it were Ollama, which speaks the other protocols too. Empty if it is not."""
        try:
            return await self._root.fetch(path, body)
        except (NotLocal, Unreachable, WorkerBusy):
            raise
        except WorkerError as error:
            if isinstance(error, Rejected) and error.status in _SERVER_IS_DOWN:
                raise
            return {}


def short_name(model: str) -> str:
    """Ollama takes `library/Name:latest` and `name` for one model."""
    return model.lower().rpartition("/")[2].removesuffix(":latest")


def _is_remote(model: object) -> bool:
    return isinstance(model, dict) and bool(model.get("remote_host") or model.get("remote_model"))
