"""A judged request on its way through the pipeline, and the draft that the work on it yields."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from config.texts import say
from pipeline.events import Event
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Level, Verdict
from pipeline.messages import Message
from pipeline.request import Button, Request
from pipeline.store.conversations import Conversation, Turn
from pipeline.store.traces import Trace
from pipeline.tasks import TaskType
from pipeline.workers.worker import Profile


@dataclass(repr=False)
class Job:
    request: Request
    trace: Trace
    emit: Callable[[Event], None]
    conversation: Conversation
    turn: Turn
    verdict: Verdict
    """On the user's own words, without quote, files or history."""
    system: str = ""
    history: list[tuple[Message, ...]] = field(default_factory=list)
    """Oldest first. The messages of one tuple are kept or trimmed together."""
    local_because: str | None = None
    """Why no cloud may see this job. Once set, it is never cleared."""
    may_take_long: bool = False
    degraded: bool = False
    """The answer is less than was asked for, though no worker failed."""
    notices: list[str] = field(default_factory=list)
    masked_in_reply: Counter[str] = field(default_factory=Counter)
    committed_usd: float = 0
    """Spent, or reserved by calls under way."""
    started: float = field(default_factory=time.monotonic)

    @property
    def vault(self) -> Vault:
        return self.conversation.vault

    @property
    def question(self) -> str:
        return self.turn.question

    @property
    def task(self) -> TaskType:
        intent = self.verdict.intent
        return self.request.task or (intent if intent in ("codegen", "longform") else "query")

    @property
    def seconds_left(self) -> float | None:
        limit = self.request.constraints.max_latency_ms
        return None if limit is None else limit / 1000 - (time.monotonic() - self.started)

    def say(self, key: str, **values: object) -> str:
        return say(self.request.language, key, **values)

    def notice(self, key: str, **values: object) -> None:
        if (text := self.say(key, **values).strip()) not in self.notices:
            self.notices.append(text)

    def keep_local(self, because: str) -> None:
        """For this request and, as history, for every later one."""
        self.turn.kept = True
        if because == "final_scan":
            # What the scan found may be in the history, where the next request would meet it again.
            self.conversation.stays_local = True
        else:
            self.turn.own_kept = True
        self.local_because = self.local_because or because

    def raise_to_a(self, because: str) -> None:
        """For what joins a request after it was judged, such as a tool's result."""
        self.turn.level = self.turn.own_level = Level.A
        self.conversation.stays_local = True
        self.local_because = because


@dataclass(repr=False)
class Draft:
    """An answer before the relay gate."""

    text: str
    worker: Profile | None = None
    """None when code wrote it."""
    buttons: tuple[Button, ...] = ()
    private: bool = False
    files: tuple[tuple[str, str], ...] = ()
    """Name and text."""
    notifications: tuple[tuple[str, str], ...] = ()
    """User and text."""
    in_history: bool = True
