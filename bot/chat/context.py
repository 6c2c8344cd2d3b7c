"""What a handler is given, and what a front must be able to do for it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Any

from bot.chat.messages import FIXED_TEXT, ButtonRows, InboxEntry, Incoming, Reply
from bot.chat.queues import ChatQueues
from bot.chat.translator import Translator
from bot.chat.users import Users
from pipeline.events import Partial, Progress, Queued
from pipeline.request import Attachment
from pipeline.sluice import Sluice
from pipeline.store.store import Store

ShowProgress = Callable[[Queued | Progress | Partial], None]


class Front(ABC):
    """A way of chatting. It carries messages in and out, and decides nothing about them."""

    name: str
    """Marks its rows in the inbox, and names its own locale file."""
    omitted_commands: Collection[str] = ()
    stays_in_house: bool = False
    """No outside service carries its messages, so it may show what was written in the web chat."""
    has_groups: bool = True
    edits_only_questions: bool = False
    """It never lets a user edit what is only a part of a turn."""
    refuses_at_once: bool = False
    """A message over the rate limit stays with its sender, who may hand it in again under the same trace."""

    @abstractmethod
    def showing_progress(self, context: "Context") -> AbstractAsyncContextManager[ShowProgress]:
        """Entered while an answer is being made."""

    @abstractmethod
    async def deliver(self, context: "Context", replies: Sequence[Reply]) -> None:
        """Shows the replies, and ends a press with `context.toast`.

        A front that uses the inbox closes `context.entries` in the transaction that stores the replies.
        """

    async def fetch(self, context: "Context") -> tuple[Attachment, ...]:
        """The content of the message's documents. Raises a Refusal that names the cause."""
        return ()

    async def gather(self, first: InboxEntry, queues: ChatQueues) -> tuple[list[InboxEntry], Incoming]:
        """For a front that cuts messages into parts: the parts of this one, and the whole that they make."""
        return [first], first.incoming

    def load(self, fields: dict[str, Any]) -> Incoming:
        """Reads what `Incoming.dumps` stored."""
        return Incoming.from_fields(fields)

    def acknowledge(self, entry: InboxEntry) -> None:  # noqa: B027
        """Called when an entry joins its queue."""

    async def flush(self, chat: str) -> None:  # noqa: B027
        """Waits a little for the chat's earlier replies to arrive."""


@dataclass(repr=False)
class Context:
    sluice: Sluice
    users: Users
    queues: ChatQueues
    front: Front
    entries: list[InboxEntry]
    """The rows of the inbox that are being answered."""
    incoming: Incoming
    """All of them as one message."""
    toast: str | None = None
    """Shown for a moment to whoever pressed a button."""
    spent_message: int | None = None
    """The id of a message whose buttons no longer work, and should go."""

    @property
    def entry(self) -> InboxEntry:
        return self.entries[0]

    @property
    def store(self) -> Store:
        return self.sluice.store

    @property
    def is_admin(self) -> bool:
        return self.users.is_admin(self.incoming.user)

    @property
    def translator(self) -> Translator:
        return Translator(self.sluice.relay, self.front.name, self.users.language(self.incoming))

    async def translator_for(self, user: str) -> Translator:
        return replace(self.translator, language=await self.users.last_language(user))

    async def with_vault(self, translator: Translator, trace: str) -> Translator:
        """Adds the turn's vault, so that the gate knows the values typed in that conversation."""
        found = await self.store.conversations.find(trace)
        return replace(translator, vault=found[0].vault) if found else translator

    @property
    def here(self) -> Reply:
        """An empty reply to where the message came from."""
        incoming = self.incoming
        reply_to = 0 if incoming.private_chat or incoming.sent_in else incoming.message
        return Reply(incoming.chat, thread=incoming.thread, reply_to=reply_to, replaces=self.entry.draft)

    @property
    def privately(self) -> Reply:
        """An empty reply that only the sender will read."""
        return self.here if self.incoming.private_chat else Reply(self.incoming.user)

    def reply(self, key: str, /, buttons: ButtonRows = (), **values: object) -> list[Reply]:
        return [replace(self.here, text=self.translator.say(key, **values), buttons=buttons)]

    def reply_fixed(self, *paragraphs: str) -> list[Reply]:
        """For a text that holds nothing of the user's: replying to it asks a plain question."""
        return [replace(self.here, text="\n\n".join(paragraphs), trace=FIXED_TEXT)]

    def reply_privately(self, text: str, buttons: ButtonRows = ()) -> list[Reply]:
        return self.with_note_to_group([replace(self.privately, text=text, buttons=buttons)])

    def with_note_to_group(self, private: list[Reply], buttons: ButtonRows = ()) -> list[Reply]:
        """Tells a group that the answer went to the asker alone, or that it could not."""
        if self.incoming.private_chat or (self.incoming.sent_in and not buttons and not self.entry.draft):
            return private
        (sent,), (unsent,) = self.reply("sent_privately", buttons), self.reply("cannot_write_privately")
        return [replace(private[0], then=sent, otherwise=unsent), *private[1:]]

    def rewrite(self, key: str, /, buttons: ButtonRows = (), **values: object) -> list[Reply]:
        """Like `reply`, but written over the message whose button was pressed, if one was."""
        (reply,) = self.reply(key, buttons, **values)
        return [replace(reply, replaces=self.incoming.message) if self.incoming.kind == "press" else reply]

    def decline(self, key: str) -> list[Reply]:
        """A press that is not yet acknowledged gets a toast, which spares the chat a message."""
        if not self.incoming.query:
            return self.reply(key)
        self.toast = self.translator.say(key)
        return []


Handler = Callable[[Context], Awaitable[list[Reply]]]
