"""Serves the HTTP front inside the running event loop."""

import asyncio
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from bot.chat.users import Users
from bot.http.api.metrics import Metrics
from bot.http.app import build_app
from bot.http.login import http_settings, noting_address
from bot.http.web.front import WebFront, open_web_front
from config.environment import secret
from config.http import HttpSettings
from config.section import ConfigError
from pipeline.sluice import Sluice

_GRACE_SECONDS = 2


async def serve_http(sluice: Sluice, users: Users, *, on_ready: Callable[[], None]) -> None:
    """Until cancelled. Raises ConfigError if the address cannot be used."""
    with _listen(http_settings(sluice.settings)) as listener, noting_address(sluice.settings):
        async with open_web_front(sluice, users) as web:
            await _serve(sluice, web, listener, on_ready)


async def _serve(
    sluice: Sluice, web: WebFront, listener: socket.socket, on_ready: Callable[[], None]
) -> None:
    metrics = Metrics(sluice)
    server = _Server(build_app(sluice, web, metrics, secret("SLUICE_API_KEY")), on_ready)
    sluice.observers.append(metrics.observe)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        web.pages.close()
        await serving
        # Requests that were cut off still write their traces, and need the store open.
        await asyncio.gather(*server.server_state.tasks, return_exceptions=True)
        sluice.observers.remove(metrics.observe)


def _listen(settings: HttpSettings) -> socket.socket:
    host, port = settings.address
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise ConfigError(
            f"Cannot listen on {settings.listen}: {cause}. Stop what uses it, or change `http.listen`."
        ) from None
    # asyncio sets this only on sockets of its own. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, on_ready: Callable[[], None]) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,  # It would hold sign-in links.
                server_header=False,
                proxy_headers=False,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        self._on_ready = on_ready

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the command that runs us."""
        yield

    async def main_loop(self) -> None:
        self._on_ready()
        await super().main_loop()
