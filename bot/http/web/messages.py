"""A message on its way in from a page, and as it is stored for the page to show."""

import json
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Literal, Self

from bot.chat.messages import Button, Document, Incoming
from bot.chat.users import is_operator
from pipeline.store.conversations import WEB_THREAD

NOTICES = f"{WEB_THREAD}notices"
"""Each person's thread for what others cause, such as an invitation to a meeting."""
Outcome = Literal["approved", "kept", "replaced"]


def chat_of(user: str) -> str:
    """The chat whose switch, budget and history a person has: their private one in Telegram."""
    return "terminal" if is_operator(user) else user


def message_id(trace: str, place: int = 0) -> int:
    """Negative, because Telegram's ids in the same chat are positive. Small enough for JavaScript."""
    return -1 - int(sha256(f"{trace} {place}".encode()).hexdigest()[:13], 16)


@dataclass(repr=False)
class WebIncoming(Incoming):
    typed: str = ""
    """With its command. Empty for a press or a clicked word, which the conversation does not show."""
    key: str = ""
    """By which the page that sent it recognises it."""
    about: int = 0
    """The id of the message that was edited, pressed or clicked in."""
    quiet: bool = False
    """It comes from a control of the page, so its reply is shown for a moment and not stored."""


@dataclass(repr=False)
class WebMessage:
    role: Literal["user", "bot"]
    text: str
    trace: str | None = None
    """Set if it has a turn."""
    key: str = ""
    """Of the message that it is, or that it replies to."""
    markdown: bool = False
    preview: str = ""
    notes: list[str] = field(default_factory=list)
    footer: str = ""
    zone: str | None = None
    """Where the model that wrote it runs."""
    buttons: list[list[Button]] = field(default_factory=list)
    file_name: str | None = None
    """Makes the text a file's content."""
    documents: list[Document] = field(default_factory=list)
    fillable: bool = False
    outcome: Outcome | None = None
    """Set once its turn was asked again."""

    def dumps(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def loads(cls, body: str) -> Self:
        """The store empties a body that it cannot decrypt."""
        if not body:
            return cls("bot", "…")
        message = cls(**(fields := json.loads(body)))
        message.buttons = [[Button(*each) for each in row] for row in fields["buttons"]]
        message.documents = [Document(**each) for each in fields["documents"]]
        return message

    def has_button(self, data: str) -> bool:
        return any(button.data == data for row in self.buttons for button in row)
