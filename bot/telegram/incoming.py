"""What an update means to this bot, with nothing in it that the bot does not need."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal, Self

Kind = Literal["message", "edit", "press", "migration", "too_fast", "damaged"]
NO_TURN = "unknown"
"""A trace that names no turn, so that what quotes it stays local."""
INVITATION = "invitation"
"""The trace of a fixed text such as /help, which people reply to only to be heard in a group."""
# Telegram puts these in `from` for every anonymous admin, channel, and channel post alike.
SHARED_IDS = (1087968824, 136817688, 777000)


@dataclass(frozen=True, repr=False)
class Document:
    file_id: str
    name: str
    size: int


@dataclass(frozen=True, repr=False)
class Quoted:
    text: str
    message: int
    """0 for a message of another chat."""
    was_a_turn: bool
    """The bot wrote it, or was asked it."""


@dataclass(repr=False)
class Incoming:
    kind: Kind
    chat: int
    user: int = 0
    thread: int = 0
    message: int = 0
    """Its own id or, for a press, that of the message with the button."""
    date: int = 0
    name: str = ""
    username: str | None = None
    language_tag: str | None = None
    title: str = ""
    addressed: bool = True
    """False for a group's own talk."""
    command: str = ""
    """Without its slash or, for a press, the button's action."""
    text: str = ""
    """What follows the command."""
    length: int = 0
    """Of the text as it was sent, in UTF-16 units."""
    links: list[str] = field(default_factory=list)
    """Addresses that hide behind words of the text."""
    forwarded: bool = False
    forwards_answer: bool = False
    album: str | None = None
    unsupported: bool = False
    document: Document | None = None
    quoted: Quoted | None = None
    quoted_document: Document | None = None
    query: str = ""
    """The id by which a press is acknowledged."""
    new_chat: int = 0

    @property
    def in_group(self) -> bool:
        return self.chat < 0

    @property
    def has_unread(self) -> bool:
        """It is, or replies to, a photo or the like."""
        return self.unsupported or bool(self.quoted and not self.quoted.text and not self.quoted_document)

    def dumps(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def loads(cls, body: str) -> Self:
        fields = json.loads(body)
        for name, shape in (("document", Document), ("quoted_document", Document), ("quoted", Quoted)):
            fields[name] = fields[name] and shape(**fields[name])
        return cls(**fields)
