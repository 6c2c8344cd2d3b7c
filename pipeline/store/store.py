"""The database's parts, opened together. Commands that need no model open only this."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from config.settings import Settings
from pipeline.store.access import Access
from pipeline.store.api_keys import ApiKeys
from pipeline.store.budget import Budget
from pipeline.store.calendar_events import CalendarEvents
from pipeline.store.colleagues import Colleagues, Preferences
from pipeline.store.conversations import Conversation, Conversations
from pipeline.store.database import Database, open_database
from pipeline.store.erasure import Erasure
from pipeline.store.inbox import Inbox
from pipeline.store.known_parts import KnownParts
from pipeline.store.ledger import Ledger
from pipeline.store.logins import Logins
from pipeline.store.outbox import MessageTurns, Outbox
from pipeline.store.pending_rows import PendingRows
from pipeline.store.policy import Policy
from pipeline.store.reports import Cases, FiledReports
from pipeline.store.sent_alerts import SentAlerts
from pipeline.store.table_rows import TableRows
from pipeline.store.totals import Totals
from pipeline.store.traces import Trace, Traces
from pipeline.store.turns import Turn
from pipeline.store.web_files import WebFiles
from pipeline.store.web_messages import WebMessages
from pipeline.store.web_sessions import WebSessions


class Store:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.ledger = Ledger(database)
        self.totals = Totals(database, settings.tools.zone)
        self.sent_alerts = SentAlerts(database)
        self.policy = Policy(database, self.ledger, self.totals, settings.cloud_by_default)
        self.conversations = Conversations(database, settings.idle_minutes)
        self.table_rows = TableRows(database)
        self.cases = Cases(database)
        self.traces = Traces(database)
        self.budget = Budget(database, settings.budget)
        self.inbox = Inbox(database)
        self.outbox = Outbox(database)
        self.message_turns = MessageTurns(database)
        self.access = Access(database, self.ledger)
        self.preferences = Preferences(database)
        self.colleagues = Colleagues(database)
        self.calendar_events = CalendarEvents(database)
        self.pending = PendingRows(database)
        self.reports = FiledReports(database)
        self.logins = Logins(database, self.ledger, "sign_in")
        self.web_logins = Logins(database, self.ledger, "web_sign_in")
        self.web_sessions = WebSessions(database)
        self.web_messages = WebMessages(database)
        self.web_files = WebFiles(database)
        self.api_keys = ApiKeys(database, self.ledger)
        self.known_parts = KnownParts(database)
        self.erasure = Erasure(database, self.ledger, settings.retention_days)

    async def record_request(self, trace: Trace, turn: tuple[Conversation, Turn] | None) -> None:
        """Stores how a request ended, and its turn if it has one. No fault here costs the answer."""
        await self.database.write_or_postpone(
            lambda connection: self.conversations.update(connection, *turn) if turn else None,
            lambda connection: self.insert_trace(connection, trace),
        )

    def insert_trace(self, connection: sqlite3.Connection, trace: Trace) -> None:
        self.totals.add_trace(connection, trace)
        self.traces.insert(connection, trace)


@asynccontextmanager
async def open_store(settings: Settings, *, create: bool = True) -> AsyncIterator[Store]:
    async with open_database(settings, create=create) as database:
        yield Store(database, settings)
