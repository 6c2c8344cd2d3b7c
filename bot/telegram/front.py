"""The Telegram front.

poller -> updates -> pastes -> bot.chat -> outgoing -> outbox -> sender
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from bot.chat.commands.table import command_names
from bot.chat.context import Context, Front, ShowProgress
from bot.chat.dispatcher import Dispatcher
from bot.chat.messages import InboxEntry, Incoming, Reply
from bot.chat.queues import ChatQueues
from bot.chat.retry import retry_store
from bot.chat.translator import Translator
from bot.chat.users import Users
from bot.telegram.api import BotApi, Json, open_api
from bot.telegram.downloads import fetch_all
from bot.telegram.drafts import StreamingMessage, keep_typing
from bot.telegram.flood_limits import FloodLimits
from bot.telegram.outgoing import Outgoing, as_outgoing
from bot.telegram.pastes import Pastes, takes_parts
from bot.telegram.poller import Poller
from bot.telegram.rendering import Formatted
from bot.telegram.sender import Sender
from bot.telegram.updates import Update, UpdateReader
from config.texts import Language
from pipeline.admin.alerts import Alert, Alerts
from pipeline.request import Attachment
from pipeline.sluice import Sluice
from pipeline.store.database import StoreUnavailable

log = logging.getLogger(__name__)
_TICK = 1e-5
_BACKLOG_SECONDS = (10, 2 * 86_400)
_FLUSH_SECONDS = 10


async def run_telegram(
    sluice: Sluice, token: str, *, on_alive: Callable[[], None], users: Users | None = None
) -> None:
    """Runs until it is cancelled. Raises ConfigError if Telegram refuses the token at start.

    Give `users` if another chat front runs in this process.
    """
    settings = sluice.settings.telegram
    async with open_api(settings, token) as api:
        poller = Poller(api, settings.poll_seconds, on_alive)
        me = await poller.identify()
        users = users or await retry_store(lambda: Users.load(sluice), on_alive)
        async with asyncio.TaskGroup() as tasks:
            await TelegramFront(sluice, users, api, poller, me, tasks).run()


class TelegramFront(Front):
    name = "telegram"

    def __init__(
        self, sluice: Sluice, users: Users, api: BotApi, poller: Poller, me: Json, tasks: asyncio.TaskGroup
    ) -> None:
        self._sluice = sluice
        self._users = users
        self._api = api
        self._poller = poller
        self._tasks = tasks
        self._bot = me.get("id")
        self._reader = UpdateReader(me)
        self._pastes = Pastes(sluice, users, lambda: poller.working_since)
        self._limits = FloodLimits(sluice.settings.telegram)
        self._dispatcher = Dispatcher(sluice, users, self, tasks)
        self._sender = Sender(api, sluice.store, self._limits, tasks, self._dispatcher.move_chat)
        self._clock = 0.0

    async def run(self) -> None:
        # A clock that was once set wrong must not date every later message in the future.
        self._clock = min(await self._sluice.store.inbox.last_received_at(), time.time() + 60)
        await self._sender.resume()
        await self._dispatcher.resume()
        self._tasks.create_task(self._set_default_menus())
        self._tasks.create_task(Alerts(self._sluice.store, self._sluice.pools).watch(self._alert_admins))
        await self._poller.run(self._accept)

    # Coming in.

    async def _accept(self, batch: list[Json]) -> None:
        """Returns once the updates are on disk."""
        read = [(raw, update) for raw in batch if (update := self._read(raw))]
        entries = []
        for place, (raw, update) in enumerate(read):
            # A press has no date, but it came before the next message.
            at = self._received_at(next((each.date for _, each in read[place:] if each.date), 0))
            trace = self._trace(raw, update)
            if self._pastes.link(update):
                entries.append(InboxEntry(trace, at, update))
        await self._dispatcher.accept(entries, self._poller.on_alive)
        await retry_store(lambda: self._pastes.save_links([each for _, each in read]), self._poller.on_alive)

    def _read(self, raw: Json) -> Update | None:
        try:
            return self._reader.read(raw)
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
            log.exception("an update could not be read")
            return None

    def _received_at(self, date: int) -> float:
        """Strictly increasing. What waited at Telegram counts from when it was typed."""
        now = time.time()
        waited = _BACKLOG_SECONDS[0] < now - date < _BACKLOG_SECONDS[1]
        self._clock = max(self._clock + _TICK, date if waited else now)
        return self._clock

    def _trace(self, raw: Json, update: Update) -> str:
        """The same if Telegram delivers the update again, or reports one edit twice."""
        which = [update.date if update.kind == "edit" else raw["update_id"], update.command, update.text]
        identity = json.dumps([self._bot, int(update.chat), update.message, which])
        return self._sluice.store.inbox.trace_for(identity)

    def load(self, fields: dict[str, Any]) -> Incoming:
        return Update.from_fields(fields)

    def acknowledge(self, entry: InboxEntry, toast: str | None = None) -> None:
        """Ends the spinner on a pressed button."""
        if query := entry.incoming.query:
            entry.incoming.query = ""
            self._in_background("answerCallbackQuery", callback_query_id=query, text=toast)

    async def gather(self, first: InboxEntry, queues: ChatQueues) -> tuple[list[InboxEntry], Incoming]:
        incoming = first.incoming
        takes_time = incoming.kind == "press" or takes_parts(incoming.command)
        if takes_time and incoming.addressed and self._users.admits_sender(incoming):
            self._tasks.create_task(keep_typing(first, self._api, self._limits))
        return (
            await self._pastes.gather(first, queues) if isinstance(incoming, Update) else ([first], incoming)
        )

    async def fetch(self, context: Context) -> tuple[Attachment, ...]:
        return await fetch_all(self._api, self._sluice.settings, context.incoming.documents)

    # Going out.

    def showing_progress(self, context: Context) -> AbstractAsyncContextManager[ShowProgress]:
        return StreamingMessage(context, self._api, self._limits, self._sender).showing()

    async def deliver(self, context: Context, replies: Sequence[Reply]) -> None:
        incoming, entries = context.incoming, context.entries
        messages = [message for reply in replies for message in await as_outgoing(context, reply)]
        asked = [entry.incoming.message for entry in entries if entry.incoming.kind in ("message", "edit")]
        sent_in = incoming.sent_in or incoming.chat
        turns = [(sent_in, each, entries[0].trace) for each in asked if each and incoming.addressed]
        await self._sender.post(
            messages, incoming.chat, answered=[e.trace for e in entries], message_turns=turns
        )
        self.acknowledge(context.entry, context.toast)
        if context.spent_message:
            self._in_background(
                "editMessageReplyMarkup", chat_id=int(sent_in), message_id=context.spent_message
            )
        if incoming.private_chat and self._users.admits(incoming.user):
            self._update_menu(incoming)

    async def flush(self, chat: str) -> None:
        await self._sender.wait_until_idle(int(chat), _FLUSH_SECONDS)

    async def _alert_admins(self, alerts: Sequence[Alert]) -> None:
        messages = []
        for admin in self._users.admins:
            language = await self._users.last_language(admin)
            text = "\n\n".join(alert.text(language) for alert in alerts)
            messages += Outgoing(int(admin)).saying(Formatted(text))
        await self._sender.post(messages, origin="")

    def _in_background(self, method: str, **parameters: object) -> None:
        self._tasks.create_task(self._api.attempt(method, **parameters))

    # The menu of commands.

    async def _set_default_menus(self) -> None:
        names = command_names(self, admin=False)
        await self._set_menu("en", names)
        await self._set_menu("zh-TW", names, language_code="zh")

    def _update_menu(self, incoming: Incoming) -> None:
        """Telegram has one language code for all Chinese, and no notion of an admin: those get their own."""
        user, language = incoming.user, self._users.language(incoming)
        common = command_names(self, admin=False)
        names = common + (command_names(self, admin=True) if self._users.is_admin(user) else [])
        wanted = " ".join([language, *names])
        by_default = None if (incoming.language_tag or "").startswith("zh") else " ".join(["en", *common])

        async def update() -> None:
            if await self._set_menu(language, names, scope={"type": "chat", "chat_id": int(user)}):
                with suppress(StoreUnavailable):
                    await self._users.set_preference(user, "menu", wanted)

        if wanted != (self._users.preference(user, "menu") or by_default):
            self._tasks.create_task(update())

    async def _set_menu(self, language: Language, names: list[str], **audience: object) -> bool:
        say = Translator(self._sluice.relay, self.name, language).say
        commands = [{"command": name, "description": say(f"command_{name}")} for name in names]
        return await self._api.attempt("setMyCommands", commands=commands, **audience)
