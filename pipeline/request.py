"""What a front hands to the pipeline."""

import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from config.texts import Language
from pipeline.messages import Message, ToolOffer
from pipeline.options import NO_OPTIONS, Options
from pipeline.tasks import Constraints, TaskType

Mode = Literal["auto", "team", "compare", "do", "escalate"]
ButtonKind = Literal[
    "retry",  # No worker answered.
    "proceed",  # A long local job may start.
    "fresh",  # Ask the cloud, without the private turns.
    "local",  # Ask locally, with the private turns.
    "send",  # Approves a hand-over or a general question.
    "keep",  # Declines a hand-over.
    "figures",  # Offers the hand-over again with its amounts shown.
    "general",  # Has the local model write a general question.
    "confirm",  # Carries out a tool's action.
    "cancel",
]


@dataclass(frozen=True)
class Button:
    """Offered with an answer, and handed back in `Request.press`. Only the asker's press counts."""

    kind: ButtonKind
    ref: str
    """At most 32 ASCII characters."""


@dataclass(frozen=True, repr=False)
class Quote:
    text: str
    trace: str | None = None
    """The turn that the quoted message belongs to, whose level it inherits. For an answer whose turn
    the front no longer knows, any id that names no turn: it then stays local."""
    by_user: bool = False
    """It is that turn's question, not its preview or its answer."""


@dataclass(frozen=True, repr=False)
class Attachment:
    name: str
    data: bytes
    is_own_voice: bool = False
    """A voice note that the asker recorded for this request."""


@dataclass(frozen=True, repr=False)
class Request:
    chat: str
    user: str
    text: str = ""
    thread: str = ""
    """Threads of one chat share its switch, and have their own history."""
    language: Language = "en"
    private_chat: bool = False
    """Whether only the asker reads the chat."""
    interactive: bool = True
    """Whether the asker can press a button. If not, what needs approval is answered locally."""
    unfinished: bool = False
    """The text may be the first part of a longer one, so it is answered locally."""
    replaces: str | None = None
    """The trace of the asker's last turn, of which this is an edit."""
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    history: tuple[Message, ...] | None = None
    """Given by a caller that keeps its own. The request then has its own vault, is not remembered,
    uses none of the company's tools and is never asked a question back. Unless it is empty, the request
    goes through `pipeline/gateway`, and `text` may be left out."""
    tools: tuple[ToolOffer, ...] = ()
    schema: Mapping[str, Any] | None = None
    options: Options = NO_OPTIONS
    """These three go with a history. The tools are the caller's, and it runs them."""
    has_budget: bool = False
    """Its API key has a budget of its own."""
    mode: Mode = "auto"
    press: Button | None = None
    task: TaskType | None = None
    """Unset, the judge infers it."""
    constraints: Constraints = field(default_factory=Constraints)
    worker: str | None = None
    """Tried first, if the gates allow it."""
    temperature: float | None = None
    max_tokens: int | None = None
    trace: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    """Give the same id when handling a message again after a crash."""
    received_at: float = field(default_factory=time.time)


class Refusal(Exception):
    """Ends a request with the text `reply.<reason>` or, for a reason with a dot, that very key."""

    def __init__(self, reason: str, **values: object) -> None:
        super().__init__(reason)
        self.reason = reason
        self.values = values
