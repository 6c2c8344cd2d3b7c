"""What a front hands in, and what it gets back to show."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple, Self

Kind = Literal["message", "edit", "press", "migration", "too_fast", "damaged"]
NO_TURN = "unknown"
"""A trace that names no turn. A message that quotes it stays local."""
FIXED_TEXT = "invitation"
"""The trace of a text such as /help. People reply to one only to be heard in a group, so it is not quoted."""


@dataclass(frozen=True, repr=False)
class Document:
    """A file that the front can fetch by its id."""

    file_id: str
    name: str
    size: int
    is_own_voice: bool = False
    """A voice note that the sender recorded, and did not forward or reply to."""


@dataclass(frozen=True, repr=False)
class Quoted:
    """The message that is replied to."""

    text: str
    message: int
    """0 for a message of another chat."""
    was_a_turn: bool
    """The bot wrote it, or was asked it."""
    file_id: str = ""
    """Of its document, which is among those of the reply."""
    by_user: bool = False
    """A person wrote it, not the bot."""


@dataclass(repr=False)
class Incoming:
    """A message, an edit or a press of a button. A front may subclass it to store more."""

    kind: Kind
    chat: str
    user: str = ""
    thread: str = ""
    private_chat: bool = False
    """Whether only the sender reads the chat."""
    message: int = 0
    """Its own id or, for a press, that of the message with the button."""
    command: str = ""
    """Without its slash or, for a press, the button's action."""
    text: str = ""
    """What follows the command, or the button's argument."""
    documents: list[Document] = field(default_factory=list)
    quoted: Quoted | None = None
    forwarded_text: str = ""
    forwards_answer: bool = False
    """One of the forwarded messages was written by the bot."""
    name: str = ""
    username: str | None = None
    language_tag: str | None = None
    title: str = ""
    """The group's."""
    addressed: bool = True
    """False for a group's own talk."""
    unsupported: bool = False
    """It is a video, a sticker or the like, with nothing to read."""
    partly_unsupported: bool = False
    """It holds, or replies to, a video or the like."""
    continues: int = 0
    """The id of the message that it is the next part of."""
    asks_again: bool = False
    """It holds the message that it continues as well, and takes that one's place."""
    unfinished: bool = False
    """A further part may still be on its way."""
    query: str = ""
    """The id by which a press is acknowledged. Empty once that is done."""
    sent_in: str = ""
    """The private chat that it came from, if it is about a group's hand-over and `chat` is that group."""
    preview: str = ""
    """The trace of that hand-over."""
    new_chat: str = ""
    """For a migration: the chat's new id."""

    @property
    def own_documents(self) -> list[Document]:
        return [each for each in self.documents if not self.quoted or each.file_id != self.quoted.file_id]

    def dumps(self, front: str) -> str:
        return json.dumps(asdict(self) | {"front": front}, ensure_ascii=False)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        incoming = cls(**fields)
        incoming.documents = [Document(**each) for each in fields["documents"]]
        incoming.quoted = fields["quoted"] and Quoted(**fields["quoted"])
        return incoming


@dataclass(eq=False, repr=False)
class InboxEntry:
    """A row of the inbox, while it waits or is being answered."""

    trace: str
    received_at: float
    incoming: Incoming
    restarts: int | None = None
    """None unless it was accepted before this process started."""
    draft: int | None = None
    """The id of the message that shows the answer so far."""
    arrived: float = field(default_factory=time.monotonic)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    finished: bool = False


class Button(NamedTuple):
    label: str
    data: str
    """`action:argument`, which a press hands back. At most 64 bytes."""


ButtonRows = Sequence[Sequence[Button]]


@dataclass(frozen=True, repr=False)
class Reply:
    """One message or file to show, of any length. Every text in it has passed the relay gate."""

    chat: str
    text: str = ""
    markdown: bool = False
    preview: str = ""
    """Exactly what a hand-over would send. It is shown whole after the text, with its placeholders marked."""
    notes: Sequence[str] = ()
    """Lines of small print under the text."""
    buttons: ButtonRows = ()
    file_name: str | None = None
    """Makes the text a file's content."""
    thread: str = ""
    reply_to: int = 0
    replaces: int | None = None
    """The id of the message that it is written over."""
    trace: str | None = None
    """The turn that it belongs to, whose level a message that quotes it inherits."""
    then: "Reply | None" = None
    """Sent once this one is delivered."""
    otherwise: "Reply | None" = None
    """Sent if this one cannot be delivered."""
