"""Shows answers and tables in a terminal."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from bot.chat.context import ShowProgress
from bot.chat.messages import Reply
from bot.logs import log_as_json
from bot.terminal.printable import printable
from config.settings import Settings
from config.texts import Language, language_of, say
from pipeline.events import Partial, Progress, Queued
from pipeline.guard.placeholders import ANY_STYLE
from pipeline.sluice import Sluice, open_sluice

CHAT = "terminal"
_WIDTH_IN_A_FILE = 200


def terminal_language() -> Language:
    return language_of(os.environ.get("LC_ALL") or os.environ.get("LANG"))


class Screen:
    def __init__(self) -> None:
        self.language = terminal_language()
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)

    def print(self, text: str, style: str | None = None) -> None:
        self._console.print(printable(text), style=style)

    @asynccontextmanager
    async def showing_progress(self) -> AsyncIterator[ShowProgress]:
        """Shows the answer as it grows, and wipes it at the end."""
        waiting = Spinner("dots")

        def show(event: Queued | Progress | Partial) -> None:
            if isinstance(event, Queued):
                text = say(self.language, "chat.queued", place=event.position) if event.position else ""
            else:
                text = printable(event.text)
            live.update(Text(text) if text else waiting)

        with Live(waiting, console=Console(quiet=not self._console.is_terminal), transient=True) as live:
            yield show

    def show(self, reply: Reply) -> None:
        if reply.file_name:
            self.print(f"{reply.file_name}:\n{reply.text}", "dim")
        elif reply.markdown and self._console.is_terminal:
            self._console.print(Markdown(printable(reply.text), hyperlinks=False), soft_wrap=False)
        else:
            self.print(reply.text.strip())
        if reply.preview:
            preview = Text(f"\n{printable(reply.preview)}\n")
            for match in ANY_STYLE.finditer(preview.plain):
                preview.stylize("bold reverse", *match.span())
            self._console.print(preview)
        for note in reply.notes:
            self.print(note, "yellow")


def print_table(titles: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    columns = (Column(Text(printable(title)), overflow="fold") for title in titles)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if Console().is_terminal else _WIDTH_IN_A_FILE).print(table)


@asynccontextmanager
async def open_in_terminal(settings: Settings) -> AsyncIterator[Sluice]:
    log_as_json("DEBUG" if settings.log_level == "DEBUG" else "WARNING")
    async with open_sluice(settings) as sluice:
        for notice in sluice.notices:
            Console(stderr=True, soft_wrap=True).print(Text(notice, "yellow"))
        yield sluice
