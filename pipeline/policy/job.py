"""A judged request on its way through the pipeline, and the draft that the work on it yields."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from config.texts import say
from pipeline.events import Event
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import Level, Verdict
from pipeline.messages import Message, Part
from pipeline.policy.decision import Decision, Facts
from pipeline.request import Button, ButtonKind, Request
from pipeline.store.conversations import Conversation
from pipeline.store.traces import Trace
from pipeline.store.turns import Offer, Turn
from pipeline.tasks import TaskType
from pipeline.workers.worker import Profile


@dataclass(frozen=True, repr=False)
class Repeat:
    """An earlier turn that the request asks again."""

    conversation: Conversation
    turn: Turn
    action: ButtonKind | Literal["hide", "edit"]
    words: tuple[str, ...] = ()
    """To hide."""

    @property
    def offer(self) -> Offer | None:
        """The preview that the asker approves, or hides words in."""
        return self.turn.offer if self.action in ("send", "hide") else None


@dataclass(repr=False)
class Job:
    request: Request
    trace: Trace
    emit: Callable[[Event], None]
    conversation: Conversation
    turn: Turn
    verdict: Verdict
    """On the user's own words, without quote, files or history."""
    facts: Facts
    decision: Decision
    repeat: Repeat | None = None
    previous: str = ""
    """The asker's last message, as the judge was given it."""
    system: str = ""
    callers_system: tuple[Part, ...] = ()
    """An API caller's system prompt, which follows `system`."""
    sent_before: frozenset[str] = frozenset()
    """The parts of an API caller's history that a cloud has had already, as the ledger writes them."""
    cleared: set[str] = field(default_factory=set)
    """The parts that the egress gate has passed for this job, written the same way."""
    history: list[tuple[Message, ...]] = field(default_factory=list)
    """Oldest first. The messages of one tuple are kept or trimmed together."""
    local_because: str | None = None
    """Why no cloud may see this job: the decision's reason, or one that came up during the work."""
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
    def message(self) -> Message:
        """The request as workers get it."""
        return self.turn.masked.question if self.turn.masked else self.turn.question

    @property
    def question(self) -> str:
        return self.message.content

    @property
    def task(self) -> TaskType:
        intent = self.verdict.intent
        return self.request.task or (intent if intent in ("codegen", "longform") else "query")

    @property
    def seconds_left(self) -> float | None:
        limit = self.request.constraints.max_latency_ms
        return None if limit is None else limit / 1000 - (time.monotonic() - self.started)

    def leaned_on(self, trace: str | None) -> list[Turn]:
        """That earlier turn, the one which it continued, and so on."""
        chain = []
        for turn in reversed(self.conversation.turns):
            if turn.trace == trace:
                chain.append(turn)
                trace = turn.leans_on
        return chain

    def say(self, key: str, **values: object) -> str:
        return say(self.request.language, key, **values)

    def notice(self, key: str, **values: object) -> None:
        if (text := self.say(key, **values).strip()) not in self.notices:
            self.notices.append(text)

    def keep_local(self, because: str) -> None:
        """For this request and, as history, for every later one."""
        self.turn.local_only = True
        # What the final scan found may be in the history, and the message itself harmless.
        self.turn.own_local_only |= because != "final_scan"
        self.local_because = self.local_because or because

    def raise_to_a(self, because: str) -> None:
        """For what joins a request after it was judged, such as a tool's result. It is never handed over."""
        self.turn.level = self.turn.own_level = Level.A
        self.turn.sensitive = self.turn.local_only = True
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
    computed: bool = False
    """The worker wrote only a query. The text comes from the company's own rows."""
    preview: str | None = None
    """The masked text that waits for the asker's approval."""
