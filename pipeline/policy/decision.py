"""Decides where a message is answered, and which earlier turns go with it.

    switch   C       B        A, or unsure
    off      local   local    local
    c_only   cloud   local    local
    on       cloud   masked   local
    ask      cloud   masked   a hand-over, once the asker approves it
    mask     cloud   masked   a hand-over at once, if masking removes what made it private

`decide` reads no clock, database or text. A hand-over calls it again as it learns more.
"""

from dataclasses import dataclass, replace
from typing import Literal

from pipeline.guard.verdict import Doubt, Level, Reason
from pipeline.store.policy import ClosedReason, Switch, allows, switch_needed_for

# Hiding names and figures leaves these facts in the text.
_SURVIVES_MASKING = frozenset({Reason.PERSONAL, Reason.BUSINESS})


@dataclass(frozen=True)
class EarlierTurn:
    trace: str
    level: Level = Level.C
    sensitive: bool = False
    """It is level A or doubtful, or its answer was written from such a turn."""
    local_only: bool = False
    approved: bool = False
    """It has a masked form that a hand-over cleared."""
    own: bool = True
    """The asker wrote it, not another member of the group."""
    answered: bool = True
    leans_on: str | None = None


@dataclass(frozen=True)
class MaskedVerdict:
    """What the judge says of a hand-over's text once it is masked."""

    level: Level = Level.C
    reasons: frozenset[Reason] = frozenset()
    hid_something: bool = True
    failed: bool = False


@dataclass(frozen=True)
class Facts:
    switch: Switch
    level: Level
    doubt: Doubt | None = None
    reasons: frozenset[Reason] = frozenset()
    earlier: tuple[EarlierTurn, ...] = ()
    leans_on: str | None = None
    """The earlier turn that the message continues. None if it stands alone."""
    never_leaves: ClosedReason | Literal["quote", "context", "unclear", "picture"] | None = None
    """Why it may not leave now or later: it was typed behind a closed switch, or repeats such a text."""
    answer_locally: str | None = None
    """Why it is answered locally this once, such as the asker's choice."""
    can_ask: bool = True
    was_held_back: bool = False
    """It repeats a private turn that did not leave, so the asker does not expect it to leave unseen."""
    masked: MaskedVerdict | None = None
    approved: bool = False


@dataclass(frozen=True)
class Decision:
    zone: Literal["cloud", "local", "mask", "ask"]
    """`mask`: mask the text, judge it afresh and decide again. `ask`: show the masked text to the asker."""
    reason: str | None
    """Why no cloud may see it, or not yet."""
    level: Level
    """Of the message and all that goes with it."""
    history: tuple[str, ...] = ()
    """The earlier turns that go with it, oldest first."""
    handed_over: tuple[str, ...] = ()
    """Those of them that are private, and have never been approved."""
    needs: Switch = "mask"
    """The strictest position of the switch at which it may leave."""
    sensitive: bool = False
    local_only: bool = False
    """Both pass to the turn, because its answer may repeat anything that its worker saw."""
    left_out: bool = False
    """Some earlier turns do not go with it."""


def decide(facts: Facts) -> Decision:
    leaned_on = _leaned_on(facts)
    held = [turn for turn in leaned_on if not _may_leave(turn, facts.switch)]
    own_reason = "level_a" if facts.level is Level.A else facts.doubt

    if never_leaves(facts):
        return _local(facts, "level_a" if facts.level is Level.A else never_leaves(facts))
    if facts.answer_locally:
        return _local(facts, own_reason or facts.answer_locally)
    if not own_reason and not held:
        return _outward(facts, "cloud", None)

    reason = own_reason or "context"
    if not allows(facts.switch, "ask") or any(turn.local_only or not turn.own for turn in held):
        return _local(facts, reason)
    if facts.approved:
        return _outward(facts, "cloud", None, held, needs="ask")
    if facts.masked is None:
        return _outward(facts, "mask", reason, held)
    if facts.masked.failed:
        return _local(facts, "judge_failed")
    if facts.masked.level is Level.A and Reason.BUSINESS in facts.masked.reasons:
        return _local(facts, "still_private")
    if facts.switch == "mask" and not held and _masking_suffices(facts, facts.masked):
        return _outward(facts, "cloud", None, needs="mask")
    return _outward(facts, "ask", reason, held) if facts.can_ask else _local(facts, reason)


def ask_would_help(facts: Facts) -> bool:
    """Whether a message that stays local would go to a cloud, or be offered to one, under `ask`."""
    if allows(facts.switch, "ask") or decide(facts).zone != "local":
        return False
    closure = None if facts.never_leaves == "cloud_off" else facts.never_leaves
    zone = decide(replace(facts, switch="ask", never_leaves=closure)).zone
    return zone == "cloud" or (zone != "local" and facts.can_ask)


def never_leaves(facts: Facts) -> str | None:
    """Why the message itself may never leave, whatever a switch says later."""
    if facts.never_leaves:
        return facts.never_leaves
    if facts.switch == "off":
        return "cloud_off"
    if facts.switch == "c_only" and facts.level > Level.C:
        return "c_only"
    return "judge_failed" if facts.doubt == "judge_failed" else None


def _masking_suffices(facts: Facts, masked: MaskedVerdict) -> bool:
    """A private text in which nothing was found, or whose level has no known reason, needs a person."""
    if facts.was_held_back:
        return False
    is_explained = facts.level < Level.A or bool(facts.reasons)
    return is_explained and masked.hid_something and not (facts.reasons | masked.reasons) & _SURVIVES_MASKING


def _leaned_on(facts: Facts) -> list[EarlierTurn]:
    """The turn that the message continues, the one which that turn continued, and so on. Oldest first."""
    chain, wanted = [], facts.leans_on
    for turn in reversed(facts.earlier):
        if turn.trace == wanted:
            chain.append(turn)
            wanted = turn.leans_on
    return chain[::-1]


def _may_leave(turn: EarlierTurn, switch: Switch) -> bool:
    if turn.local_only:
        return False
    if turn.approved:
        return allows(switch, "ask")
    return not turn.sensitive and allows(switch, switch_needed_for(turn.level))


def _relevant(facts: Facts) -> list[EarlierTurn]:
    """A turn without an answer matters only where a later one continues it."""
    relevant, continued = [], {facts.leans_on}
    for turn in reversed(facts.earlier):
        if turn.answered or turn.trace in continued:
            relevant.append(turn)
            continued.add(turn.leans_on)
    return relevant[::-1]


def _local(facts: Facts, reason: str | None) -> Decision:
    """A local model reads the whole conversation."""
    turns = _relevant(facts)
    return Decision(
        "local",
        reason,
        max([facts.level, *(turn.level for turn in turns)]),
        tuple(turn.trace for turn in turns),
        sensitive=facts.level is Level.A or bool(facts.doubt) or any(turn.sensitive for turn in turns),
        local_only=bool(never_leaves(facts)) or any(turn.local_only for turn in turns),
    )


def _outward(
    facts: Facts,
    zone: Literal["cloud", "mask", "ask"],
    reason: str | None,
    held: list[EarlierTurn] | None = None,
    needs: Switch | None = None,
) -> Decision:
    relevant, held = _relevant(facts), held or []
    turns = [turn for turn in relevant if turn in held or _may_leave(turn, facts.switch)]
    # What was approved earlier is masked text by now.
    level = max([facts.level, *(Level.B if turn.approved else turn.level for turn in turns)])
    sensitive = bool(needs or reason) or any(turn.approved for turn in turns)
    return Decision(
        zone,
        reason,
        level,
        tuple(turn.trace for turn in turns),
        tuple(turn.trace for turn in held),
        needs or ("ask" if sensitive else switch_needed_for(level)),
        sensitive,
        left_out=len(turns) < len(relevant),
    )
