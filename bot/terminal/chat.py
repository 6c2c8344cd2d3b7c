"""The terminal front: one message at a time, from whoever runs the command."""

import asyncio
import re
import sys
import threading
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, suppress

from prompt_toolkit import PromptSession

from bot.chat.commands.table import command_in
from bot.chat.context import Context, Front, ShowProgress
from bot.chat.dispatcher import Dispatcher
from bot.chat.messages import Button, InboxEntry, Incoming, Reply
from bot.chat.users import Users
from bot.terminal.screen import CHAT, Screen, open_in_terminal
from config.settings import Settings
from config.texts import say
from pipeline.sluice import Sluice

_ANSWERS = {
    "/yes": ("confirm", "proceed", "send", "general", "fresh", "local", "retry"),
    "/no": ("cancel", "keep"),
}
_BUTTON_NUMBER = re.compile(r"/([1-9][0-9]?)")


async def run_chat(settings: Settings, user: str) -> None:
    async with open_in_terminal(settings) as sluice:
        await chat_in_terminal(sluice, await Users.load(sluice), user)


async def chat_in_terminal(sluice: Sluice, users: Users, user: str) -> None:
    async with asyncio.TaskGroup() as tasks:
        front = TerminalFront(user)
        dispatcher = Dispatcher(sluice, users, front, tasks)
        await sluice.store.conversations.end(CHAT, user)
        front.screen.print(say(front.screen.language, "terminal.welcome"), "dim")
        async for line in _typed_lines() if sys.stdin.isatty() else _piped_lines(front.screen):
            if line in ("/quit", "/exit"):
                break
            if line and (incoming := front.read(line)):
                await dispatcher.handle_now(InboxEntry(uuid.uuid4().hex[:16], time.time(), incoming))


class TerminalFront(Front):
    name = "terminal"
    stays_in_house = True
    # A running bot would not notice access being changed from here, and nothing runs while the prompt waits.
    omitted_commands = ("allow", "deny", "stop", "start")

    def __init__(self, user: str) -> None:
        self.screen = Screen()
        self._user = user
        self._language_tag = self.screen.language
        self._buttons: list[Button] = []

    def read(self, line: str) -> Incoming | None:
        """None for a press of a button that is not there."""
        incoming = Incoming("message", CHAT, self._user, self._user, True, language_tag=self._language_tag)
        if number := _BUTTON_NUMBER.fullmatch(line):
            pressed = self._buttons[int(number[1]) - 1 :]
        elif line in _ANSWERS:
            pressed = [
                each
                for action in _ANSWERS[line]
                for each in self._buttons
                if each.data.startswith(f"{action}:")
            ]
        else:
            command = command_in(line)
            incoming.command, incoming.text = command.name, line[command.end :]
            return incoming
        if not pressed:
            self.screen.print(say(self.screen.language, "terminal.nothing_offered"))
            return None
        incoming.kind = "press"
        incoming.command, _, incoming.text = pressed[0].data.partition(":")
        return incoming

    def showing_progress(self, context: Context) -> AbstractAsyncContextManager[ShowProgress]:
        return self.screen.showing_progress()

    async def deliver(self, context: Context, replies: Sequence[Reply]) -> None:
        self.screen.language = context.translator.language
        # Other people's chats cannot be reached from here.
        shown = list(filter(None, (reply if reply.chat == CHAT else reply.otherwise for reply in replies)))
        if context.spent_message is not None or any(reply.buttons for reply in shown):
            self._buttons = []
        for reply in shown:
            self.screen.show(reply)
            for row in reply.buttons:
                numbered = enumerate(row, len(self._buttons) + 1)
                self.screen.print("   ".join(f"/{number} {each.label}" for number, each in numbered), "cyan")
                self._buttons += row


async def _typed_lines() -> AsyncIterator[str]:
    """A paste of many lines is one message. Line by line, the rest of a /check would be asked."""
    session = PromptSession[str]("\n> ")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield (await session.prompt_async()).strip()


async def _piped_lines(screen: Screen) -> AsyncIterator[str]:
    """Read on a daemon thread, so that Ctrl-C ends the program without waiting for a line."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def read() -> None:
        with suppress(RuntimeError):
            try:
                for line in sys.stdin:
                    loop.call_soon_threadsafe(lines.put_nowait, line.strip())
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    while (line := await lines.get()) is not None:
        screen.print(f"\n> {line}")
        yield line
