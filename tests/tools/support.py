"""An office whose staff talk to the pipeline, on a Wednesday morning in Taipei."""

import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import uvicorn

from pipeline.guard.verdict import Level, Opinion
from pipeline.messages import ToolCall
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.tools.calendar.embedded import EmbeddedCalendar
from tests.fakes.model import Reply

ZONE = ZoneInfo("Asia/Taipei")
NOW = datetime(2035, 3, 7, 9, 10, tzinfo=ZONE)
MORGAN, PRIYA, TOM, MEILING = "1", "2", "3", "4"
NAMES = {MORGAN: "Morgan Reyes", PRIYA: "Priya Nair", TOM: "Tom Becker", MEILING: "陳美玲"}
OFFICE = {
    "timezone": ZONE.key,
    "rooms": {"Orchid": 4, "Lotus": 12},
    "teams": {"platform": ["Morgan Reyes", "Priya Nair", "Tom Becker"]},
}
HELPDESK = {
    "allow": ["get_ticket", "search_tickets", "open_ticket", "close_ticket", "rebuild_index"],
    "read_only": ["get_ticket", "search_tickets"],
}


@dataclass
class Person:
    sluice: Sluice
    user: str = MORGAN
    language: str = "en"

    async def ask(self, text="", *, chat=None, at=NOW, **fields):
        fields["private_chat"] = chat is None
        request = Request(
            chat or self.user, self.user, text, language=self.language, received_at=at.timestamp(), **fields
        )
        return await self.sluice.responder.answer(request)

    async def press(self, answer, kind="confirm", **fields):
        return await self.ask(press=next(each for each in answer.buttons if each.kind == kind), **fields)

    async def have_done(self, text):
        return await self.press(await self.ask(text))

    async def start_afresh(self):
        await self.sluice.store.conversations.end(self.user, "")

    def colleague(self, user):
        return Person(self.sluice, user)


def intend(judge, intent):
    """For every text that no other opinion claims."""
    judge.opinions[""] = Opinion(Level.C, intent=intent)


def calls(name, **arguments):
    """A model's native tool call."""
    return Reply(tool_calls=[ToolCall(name, arguments, "call")])


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


def kinds(answer):
    return [button.kind for button in answer.buttons]


def recorded(file: Path):
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


async def events(sluice, calendar=None):
    calendar = calendar or EmbeddedCalendar(sluice.store.calendar_events)
    return await calendar.between(NOW - timedelta(days=9), NOW + timedelta(days=400))


def start_of(event):
    return f"{event.start.astimezone(ZONE):%m-%d %H:%M}"


@contextmanager
def serving(app, certificate=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0, ssl_certfile=certificate)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
