"""A conversation in the terminal."""

import asyncio
import sys
import threading
from contextlib import suppress
from typing import cast

from bot.terminal.screen import CHAT, Screen, open_in_terminal
from config.settings import Settings
from pipeline.request import Button, Mode, Request
from pipeline.sluice import Sluice
from pipeline.store.policy import SWITCH_WORDS

_MODES = ("team", "compare", "do", "escalate")
_YES = ("confirm", "proceed", "escalate", "retry", "fresh")


async def run_chat(settings: Settings, user: str) -> None:
    async with open_in_terminal(settings) as sluice:
        await TerminalChat(sluice, Screen(), user).run()


async def _read_line() -> str | None:
    """On a daemon thread, so that Ctrl-C ends the program without waiting for a line."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[str | None] = loop.create_future()

    def read() -> None:
        text = None
        with suppress(EOFError):
            text = input("\n> ")
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(line.set_result, text)

    threading.Thread(target=read, daemon=True).start()
    return await line


class TerminalChat:
    def __init__(self, sluice: Sluice, screen: Screen, user: str) -> None:
        self._sluice = sluice
        self._screen = screen
        self._user = user
        self._worker: str | None = None
        self._offered: tuple[Button, ...] = ()

    async def run(self) -> None:
        await self._sluice.store.conversations.end(CHAT, self._user)
        self._screen.print(self._screen.say("welcome"), "dim")
        while (line := await _read_line()) is not None and line.strip() not in ("/quit", "/exit"):
            if not sys.stdin.isatty():
                self._screen.print(line)
            if line.strip():
                await self._take(line.strip())

    async def _take(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        command = word[1:] if word.startswith("/") and word[1:].isalpha() else None
        if command is None:
            await self._ask(line)
        elif command in _MODES:
            await self._ask(rest, cast(Mode, command))
        elif command in ("yes", "no"):
            await self._press(_YES if command == "yes" else ("cancel",))
        else:
            self._screen.print(await self._command(command, rest.strip()))

    async def _ask(self, text: str, mode: Mode = "auto", press: Button | None = None) -> None:
        language = self._screen.language
        request = Request(
            CHAT,
            self._user,
            text,
            self._user,
            language,
            private_chat=True,
            mode=mode,
            press=press,
            worker=self._worker,
        )
        self._offered = (await self._screen.follow(self._sluice.responder.handle(request))).buttons
        for button in self._offered:
            self._screen.print(self._screen.say(f"button_{button.kind}"), "cyan")

    async def _press(self, kinds: tuple[str, ...]) -> None:
        if button := next((button for button in self._offered if button.kind in kinds), None):
            await self._ask("", press=button)
        else:
            self._screen.print(self._screen.say("nothing_offered"))

    async def _command(self, command: str, rest: str) -> str:
        explain, store, language = self._sluice.explain, self._sluice.store, self._screen.language
        match command, rest:
            case "why", _:
                return await explain.why(CHAT, self._user, self._user, language)
            case "check", text if text:
                return await explain.check(CHAT, text, language)
            case "usage", _:
                return await explain.usage(CHAT, self._user, language, company=True)
            case "new", _:
                await store.conversations.end(CHAT, self._user)
                return self._screen.say("new")
            case "forget", _:
                await store.erasure.forget(CHAT, by=self._user)
                return self._screen.say("forgotten")
            case "model", name if name == "auto" or name in self._sluice.pools:
                self._worker = None if name == "auto" else name
                return self._screen.say("model", name=name)
            case "cloud", word if word in SWITCH_WORDS:
                await store.policy.set_switch(CHAT, SWITCH_WORDS[word], by=self._user)
            case "local", "" | "on":
                await store.policy.hold_local(CHAT, self._user)
            case "local", "off":
                await store.policy.release_local(CHAT, self._user)
            case _ if command not in ("status", "model"):
                return self._screen.say("help")
        return await explain.status(CHAT, self._user, language)
