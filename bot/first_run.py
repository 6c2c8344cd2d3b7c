"""`sluice start` with no bot token: the web chat for whoever ran it, beside the terminal chat."""

import asyncio
import os
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from bot.chat.users import Users
from bot.http.front import serve_http
from bot.http.login import issue_web_link
from bot.service import run_service
from bot.terminal.chat import chat_in_terminal, run_chat
from bot.terminal.screen import open_in_terminal, terminal_language
from config.http import HttpSettings
from config.section import ConfigError
from config.settings import Settings
from config.texts import say
from pipeline.sluice import Sluice
from pipeline.store.database import sole_service


async def run_without_telegram(settings: Settings, user: str) -> None:
    """With `[http]` and no keyboard, or with no input at all, it serves until it is stopped."""
    is_service = not sys.stdin.isatty() and (settings.http is not None or _reads_nothing())
    served = settings if settings.http else settings.model_copy(update={"http": _on_loopback()})
    if is_service:
        await run_service(served, once_serving=lambda sluice: _print_link(sluice, user))
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(sole_service(settings.state_dir))
        except ConfigError as error:
            print(f"{error}\nUntil then, there is only the terminal chat here.\n", file=sys.stderr)
            await run_chat(settings, user)
            return
        async with open_in_terminal(served) as sluice:
            await _serve_beside_terminal(sluice, user)


async def _serve_beside_terminal(sluice: Sluice, user: str) -> None:
    users, ready = await Users.load(sluice), asyncio.Event()

    async def chat() -> None:
        await ready.wait()
        await _print_link(sluice, user)
        await chat_in_terminal(sluice, users, user)

    fronts = [asyncio.create_task(chat()), asyncio.create_task(serve_http(sluice, users, on_ready=ready.set))]
    try:
        await next(asyncio.as_completed(fronts))
    finally:
        for front in fronts:
            front.cancel()
        await asyncio.gather(*fronts, return_exceptions=True)


async def _print_link(sluice: Sluice, user: str) -> None:
    link = await issue_web_link(sluice.store, sluice.settings, user)
    print(say(terminal_language(), "terminal.web_link", link=link), flush=True)


def _on_loopback() -> HttpSettings:
    """The usual port or, if something else has it, any free one."""
    usual = HttpSettings()
    with suppress(OSError), socket.create_server(usual.address):
        return usual
    with socket.create_server((usual.address[0], 0)) as probe:
        return HttpSettings(listen="{}:{}".format(*probe.getsockname()))


def _reads_nothing() -> bool:
    """As under nohup."""
    return os.path.samestat(os.fstat(sys.stdin.fileno()), Path(os.devnull).stat())
