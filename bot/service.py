"""The long-running process: its fronts, its signals, and what it tells systemd."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from bot.chat.retry import retry_store
from bot.chat.users import Users
from bot.logs import log_as_json
from config.environment import secret
from config.section import ConfigError
from config.settings import Settings
from pipeline.sluice import Sluice, open_sluice
from pipeline.store.backup import repair_if_damaged
from pipeline.store.database import sole_service

log = logging.getLogger(__name__)
HOW_TO_CONNECT = (
    "To connect Telegram, make a bot with @BotFather, set TELEGRAM_BOT_TOKEN to its token, "
    "and put your user id under `admins` in the file that `sluice init` writes."
)
OnceServing = Callable[[Sluice], Awaitable[None]]
_WATCHDOG_SECONDS = 10
# While a thread scans a long paste, a short message waits this long each time that it needs the GIL.
_SWITCH_SECONDS = 0.0001


def telegram_token() -> str | None:
    return secret("TELEGRAM_BOT_TOKEN")


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender,
            suppress(OSError),
        ):
            sender.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


async def run_service(settings: Settings, once_serving: OnceServing | None = None) -> None:
    """`once_serving` is run when every front is ready."""
    token = telegram_token()
    if not token and not settings.http:
        raise ConfigError(f"There is no Telegram token and no [http] table. {HOW_TO_CONNECT}")
    log_as_json(settings.log_level)
    sys.setswitchinterval(_SWITCH_SECONDS)
    service = asyncio.create_task(_serve_alone(settings, token, once_serving))

    def stop() -> None:
        notify_systemd("STOPPING=1")
        service.cancel()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with suppress(asyncio.CancelledError):
        await service
    log.info("stopped")


async def _serve_alone(settings: Settings, token: str | None, once_serving: OnceServing | None) -> None:
    with sole_service(settings.state_dir):
        await repair_if_damaged(settings)
        await _serve(settings, token, once_serving)


async def _serve(settings: Settings, token: str | None, once_serving: OnceServing | None) -> None:
    async with open_sluice(settings) as sluice:
        for notice in sluice.notices:
            log.warning("notice", extra={"notice": notice})
        # Start-up's objects are never freed, and scanning them in each collection would stall every chat.
        gc.freeze()
        users = await retry_store(lambda: Users.load(sluice))
        fronts = [asyncio.create_task(front) for front in _fronts(sluice, users, token, once_serving)]
        try:
            await asyncio.gather(*fronts)
        finally:
            for front in fronts:
                front.cancel()
            await asyncio.gather(*fronts, return_exceptions=True)


def _fronts(
    sluice: Sluice, users: Users, token: str | None, once_serving: OnceServing | None
) -> list[Coroutine[Any, Any, None]]:
    starting = {name for name, wanted in (("telegram", token), ("http", sluice.settings.http)) if wanted}
    ready = asyncio.Event()

    def alive(front: str) -> None:
        if front in starting:
            starting.remove(front)
            log.info("ready", extra={"front": front})
        if not starting:
            ready.set()
            notify_systemd("READY=1\nWATCHDOG=1")

    async def announce() -> None:
        await ready.wait()
        if once_serving:
            await once_serving(sluice)

    async def keep_alive() -> None:
        while True:
            await asyncio.sleep(_WATCHDOG_SECONDS)
            notify_systemd("WATCHDOG=1")

    # With Telegram the watchdog follows the poll loop, so that a stalled one is noticed.
    if token:
        from bot.telegram.front import run_telegram

        fronts = [run_telegram(sluice, token, on_alive=lambda: alive("telegram"), users=users)]
    else:
        fronts = [keep_alive()]
    if sluice.settings.http:
        from bot.http.front import serve_http

        fronts.append(serve_http(sluice, users, on_ready=lambda: alive("http")))
    return [*fronts, announce()]
