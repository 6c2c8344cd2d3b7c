"""The heads: from a model's vectors to logits, and from logits to probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.guard.encoder.adapter import ACTS, INTENTS, TAGGED_KINDS, Floats, Weights
from pipeline.guard.encoder.tokens import OVERLAP
from pipeline.guard.verdict import Level, Reason

# Each head's outputs are a choice of one among several, then answers of yes or no.
LEVEL_OUTPUTS = (len(Level), len(Reason))
TASK_OUTPUTS = (len(INTENTS), 3)
"""The answers: wants a team, wants several vendors, leans on the earlier message."""
TAG_OUTPUTS = (1 + len(TAGGED_KINDS), 4)
"""The answers: opens a span, is in an amount, has its first character outside the span, has its last."""


class Logits(NamedTuple):
    level: Floats
    task: Floats
    tags: Floats


@dataclass(frozen=True)
class Reading:
    levels: Floats
    """Indexed by `Level`: the probability of that level or a stricter one."""
    reasons: Floats
    """For each `Reason`, the probability that the text is A for that reason."""
    intents: Floats
    need_team: float
    cross_tool: float
    leans: float
    kinds: Floats
    """For each token, the probability of each of `TAGGED_KINDS`."""
    begins: Floats
    """For each private token, the probability that it opens a span rather than continues one."""
    amounts: Floats
    """For each token, the probability that it is part of an amount."""
    overhangs: Floats
    """For each private token, the probabilities that its first and its last character are another word's."""
    windows: int = 1

    @property
    def acts(self) -> float:
        """The probability that the assistant is asked to do something, rather than to answer."""
        return float(sum(self.intents[INTENTS.index(intent)] for intent in ACTS))


def apply_heads(weights: Weights, states: Floats) -> Logits:
    """`states` are those of the text's tokens and the end mark."""
    # Each head has its own focus, so one private line in a long paste is not averaged away.
    focused = np.einsum("ht,ti->hi", _softmax(weights.head("focus", states).T), states)
    mean = states.mean(axis=0)
    for_level, for_task = (np.concatenate([mean, vector]) for vector in focused)
    return Logits(
        weights.head("level", for_level), weights.head("task", for_task), weights.head("tags", states[:-1])
    )


def to_reading(logits: Logits) -> Reading:
    levels, reasons = probabilities(logits.level, LEVEL_OUTPUTS)
    intents, about_task = probabilities(logits.task, TASK_OUTPUTS)
    kinds, about_tokens = probabilities(logits.tags, TAG_OUTPUTS)
    need_team, cross_tool, leans = about_task.tolist()
    return Reading(
        levels=np.cumsum(levels[::-1])[::-1],
        reasons=reasons * levels[Level.A],
        intents=intents,
        need_team=need_team,
        cross_tool=cross_tool,
        leans=leans,
        kinds=kinds[:, 1:],
        begins=about_tokens[:, 0],
        amounts=about_tokens[:, 1],
        overhangs=about_tokens[:, 2:],
    )


def join_windows(readings: Sequence[Reading]) -> Reading:
    """A text is as private as its most private window. Its request stands at its start or its end."""
    first, last = readings[0], readings[-1]
    if len(readings) == 1:
        return first
    return Reading(
        levels=np.max([reading.levels for reading in readings], axis=0),
        reasons=np.max([reading.reasons for reading in readings], axis=0),
        intents=(first.intents + last.intents) / 2,
        need_team=max(first.need_team, last.need_team),
        cross_tool=max(first.cross_tool, last.cross_tool),
        leans=first.leans,
        kinds=_stitch([reading.kinds for reading in readings]),
        begins=_stitch([reading.begins for reading in readings]),
        amounts=_stitch([reading.amounts for reading in readings]),
        overhangs=_stitch([reading.overhangs for reading in readings]),
        windows=len(readings),
    )


def with_excerpt(whole: Reading, excerpt: Reading, positions: list[int]) -> Reading:
    """The stricter of two readings. `positions` says where in the whole the excerpt's tokens stand."""
    surer = excerpt.kinds.sum(axis=1) > whole.kinds[positions].sum(axis=1)
    at = np.array(positions)[surer]
    kinds, begins, overhangs = whole.kinds.copy(), whole.begins.copy(), whole.overhangs.copy()
    kinds[at], begins[at], overhangs[at] = (
        excerpt.kinds[surer],
        excerpt.begins[surer],
        excerpt.overhangs[surer],
    )
    levels, reasons = np.maximum(whole.levels, excerpt.levels), np.maximum(whole.reasons, excerpt.reasons)
    return replace(whole, levels=levels, reasons=reasons, kinds=kinds, begins=begins, overhangs=overhangs)


def _stitch(parts: list[Floats]) -> Floats:
    """Takes each token from the window in which it has more context."""
    half = OVERLAP // 2
    return np.concatenate(
        [part[half if at else 0 : -half if at + 1 < len(parts) else None] for at, part in enumerate(parts)]
    )


def probabilities(logits: Floats, outputs: tuple[int, int]) -> tuple[Floats, Floats]:
    choices, _ = outputs
    return _softmax(logits[..., :choices]), _sigmoid(logits[..., choices:])


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def _sigmoid(logits: Floats) -> Floats:
    shares: Floats = (1 + np.tanh(logits / 2)) / 2
    return shares
