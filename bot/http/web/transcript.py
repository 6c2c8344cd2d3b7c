"""Works out what a handled message and its replies change in the stored conversations."""

import time
from collections.abc import Sequence
from dataclasses import replace

from bot.chat.commands.table import is_question
from bot.chat.context import Context
from bot.chat.messages import Reply
from bot.http.web.messages import NOTICES, Outcome, WebIncoming, WebMessage, chat_of, message_id
from pipeline.guard.vault import Vault
from pipeline.store.web_messages import Changes, MessageRow
from pipeline.text import off_loop_if_long

_TITLE_CHARACTERS = 80
_OUTCOME_OF_PRESS: dict[str, Outcome] = {"send": "approved", "keep": "kept"}


async def changes_for(context: Context, incoming: WebIncoming, replies: Sequence[Reply]) -> Changes:
    found = await context.store.conversations.find(context.entry.trace)
    writer = _Writer(context, incoming, found[0].vault if found else None)
    await writer.retire_earlier()
    if incoming.typed or incoming.documents:
        await writer.add_typed()
    for place, reply in enumerate(replies, 1):
        await writer.add_reply(reply, place)
    return writer.changes


class _Writer:
    def __init__(self, context: Context, incoming: WebIncoming, vault: Vault | None) -> None:
        """There is a vault if the message became a turn."""
        self.changes = Changes()
        self._context = context
        self._incoming = incoming
        self._vault = vault
        self._trace = context.entry.trace
        self._stored = context.store.web_messages
        self._about: MessageRow | None = None
        self._last_question: MessageRow | None = None
        self._asked_again = False

    async def retire_earlier(self) -> None:
        """Folds away the replies whose turn was asked again, and takes off buttons that are spent."""
        incoming = self._incoming
        self._about = await self._stored.get(incoming.user, incoming.about) if incoming.about else None
        recent = await self._stored.since_last_question(incoming.user, incoming.thread)
        self._last_question = next((row for row in recent if row.title is not None), None)
        for row in {row.id: row for row in (*recent, self._about) if row}.values():
            message = WebMessage.loads(row.body)
            if message.role == "user" or message.outcome:
                continue
            if await self._is_asked_again(message):
                self._asked_again = True
                outcome = _OUTCOME_OF_PRESS.get(incoming.command) if incoming.kind == "press" else None
                if message.preview and not outcome:
                    self.changes.removed.append(row.id)
                else:
                    self._rewrite(row, replace(message, outcome=outcome or "replaced", buttons=[]))
            elif row.id == self._context.spent_message:
                self._rewrite(row, replace(message, buttons=[]))

    async def add_typed(self) -> None:
        incoming, relay, vault = self._incoming, self._context.sluice.relay, self._vault or Vault()
        text = await off_loop_if_long(lambda text: relay.without_credentials(text, vault), incoming.typed)
        # Words to hide ask the previewed turn again. They are no question, and cannot be edited.
        asks = is_question(incoming.command) and (incoming.kind == "edit" or not self._asked_again)
        trace = self._trace if asks and self._vault else None
        body = WebMessage("user", text, trace, incoming.key, documents=incoming.documents).dumps()
        name = " ".join(text[: 4 * _TITLE_CHARACTERS].split()) or ", ".join(
            d.name for d in incoming.documents
        )
        title = name[:_TITLE_CHARACTERS] if asks else None
        if self._asked_again and self._about:
            self.changes.written.append(replace(self._about, title=title, body=body))
            return
        row = self._row(0, body)
        self.changes.written.append(replace(row, title=title))
        self.changes.turns.append((incoming.chat, row.id, self._trace))
        if not asks:
            self.changes.spent_files += [each.file_id for each in incoming.documents]
        elif self._last_question and incoming.kind != "edit":
            # Only the last question can be edited, so only its files may be needed again.
            self.changes.spent_files += [
                each.file_id for each in WebMessage.loads(self._last_question.body).documents
            ]

    async def add_reply(self, reply: Reply, place: int) -> None:
        incoming = self._incoming
        if reply.chat not in (incoming.chat, incoming.user):
            await self._add_notice(reply, place)
            return
        message = await self._message(reply)
        if self._about and reply.replaces == self._about.id:
            self._rewrite(self._about, message)
            return
        self.changes.written.append(row := self._row(place, message.dumps()))
        if reply.trace:
            self.changes.turns.append((incoming.chat, row.id, reply.trace))

    async def _add_notice(self, reply: Reply, place: int) -> None:
        """For another person. It never goes through Telegram, so they get it only if they sign in here."""
        if await self._context.store.web_sessions.is_signed_in(reply.chat):
            row = self._row(place, _as_message(reply).dumps())
            moved = replace(row, user=reply.chat, chat=chat_of(reply.chat), thread=NOTICES, at=time.time())
            self.changes.written.append(moved)
        elif reply.otherwise:
            await self.add_reply(reply.otherwise, place)

    async def _message(self, reply: Reply) -> WebMessage:
        message, context = replace(_as_message(reply), key=self._incoming.key), self._context
        if reply.trace != self._trace or self._vault is None:
            return message
        message.trace = reply.trace
        message.fillable = bool(context.sluice.relay.fillable(reply.text, self._vault))
        trace = await context.store.traces.get(self._trace)
        if trace and trace.outcome == "answered" and message.notes:
            message.footer, message.zone = message.notes.pop(), trace.zone
        # The page has its own way to hide words.
        how_to_hide = context.translator.say("reply.offer_hide")
        message.notes = [note for note in message.notes if note != how_to_hide]
        return message

    async def _is_asked_again(self, message: WebMessage) -> bool:
        found = await self._context.store.conversations.find(message.trace) if message.trace else None
        return found is not None and found[1].replaced_by == self._trace

    def _row(self, place: int, body: str) -> MessageRow:
        user, chat, thread = self._incoming.user, self._incoming.chat, self._incoming.thread
        at = self._context.entry.received_at
        return MessageRow(message_id(self._trace, place), user, chat, chat, thread, at, place, None, body)

    def _rewrite(self, row: MessageRow, message: WebMessage) -> None:
        self.changes.written.append(replace(row, body=message.dumps()))


def _as_message(reply: Reply) -> WebMessage:
    return WebMessage(
        "bot",
        reply.text,
        markdown=reply.markdown,
        preview=reply.preview,
        notes=list(reply.notes),
        buttons=[list(row) for row in reply.buttons if row],
        file_name=reply.file_name,
    )
