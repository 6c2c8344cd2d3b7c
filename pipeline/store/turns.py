"""One request and its answer, and how that is written in the database."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from pipeline.guard.verdict import Level
from pipeline.messages import Column, File, Message, Quote, ReadFile, Table, Text, Transcript


@dataclass(frozen=True, repr=False)
class MaskedTurn:
    """A turn as a cloud knows it. The answer keeps its placeholders, so no restored amount goes back."""

    question: Message
    answer: str | None = None
    hides_amounts: bool = False
    handed_over: bool = True
    """False for a harmless turn that was only sent together with a hand-over."""


@dataclass(frozen=True, repr=False)
class Offer:
    """The masked text that waits for the asker's approval."""

    question: MaskedTurn
    earlier: dict[str, MaskedTurn]
    """The private turns that would go with it, by trace."""
    made_at: float
    """When its message was typed. A switch that has closed since then voids it."""
    warning: str | None = None
    general: bool = False
    """The question is a general one that the local model wrote."""
    table_query: bool = False
    """It is a question and the column titles of a table, for which a cloud would write a query."""
    shown_at: float = field(default_factory=time.time)
    """It expires by this time, since a message may have waited out a restart."""


@dataclass(repr=False)
class Turn:
    trace: str
    user: str
    typed: Message
    """The request as the user gave it, with its quote and the text of its files."""
    question: Message
    """The same, as the local model may see it."""
    own_level: Level
    level: Level
    """With the context that it was answered in."""
    mode: str
    findings: list[tuple[str, str, str]]
    """Kind, source and value. A sealed value is left out."""
    sensitive: bool = True
    """It can leave only by a hand-over."""
    local_only: bool = False
    """It never leaves, whatever a switch says later."""
    own_local_only: bool = False
    """It would be `local_only` without its context too."""
    chose_local: bool = False
    """The asker wanted a local answer, so a retry gets one too."""
    leans_on: str | None = None
    """The trace of the turn that it continues."""
    answer: str | None = None
    private: bool = False
    """The answer holds, or was written from, a tool's result: it is for the asker alone, also as history."""
    masked: MaskedTurn | None = None
    offer: Offer | None = None
    replaced_by: str | None = None
    """The trace of the request that asked it again, by a button or an edit."""
    at: float = field(default_factory=time.time)


_STORED_TYPES = {
    each.__name__: each
    for each in (Turn, MaskedTurn, Offer, Message, Text, Transcript, File, ReadFile, Table, Column, Quote)
}


def dump_turn(turn: Turn) -> str:
    return json.dumps(turn, ensure_ascii=False, default=lambda each: {"$": type(each).__name__, **vars(each)})


def load_turn(text: str) -> Turn:
    stored = json.loads(text, object_hook=_typed_object)
    turn = stored if isinstance(stored, Turn) else _from_format_0004(stored)
    turn.level, turn.own_level = Level(turn.level), Level(turn.own_level)
    return turn


def _typed_object(fields: dict[str, Any]) -> object:
    return _STORED_TYPES[fields.pop("$")](**fields) if "$" in fields else fields


def _from_format_0004(old: dict[str, Any]) -> Turn:
    """Turns are encrypted, so no SQL migration can rewrite them."""
    return Turn(
        **{name: old[name] for name in ("trace", "user", "own_level", "level", "mode", "findings", "at")},
        typed=Message("user", old["typed"]),
        question=Message("user", old["question"]),
        sensitive=old["level"] == Level.A,
        local_only=old["kept"] or old["private"],
        own_local_only=old["own_kept"],
        answer=old["answer"],
        private=old["private"],
        replaced_by=old["handed_over"],
    )
