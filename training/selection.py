"""Picks the rows that the model still gets wrong.

Reading a row in int8 takes a fifth of the time that learning from it does, and most rows teach nothing new.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import chain
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from pipeline.guard.encoder.adapter import Floats, Weights
from pipeline.guard.encoder.convert import convert
from pipeline.guard.encoder.engine import Engine
from pipeline.guard.encoder.reading import (
    LEVEL_OUTPUTS,
    TAG_OUTPUTS,
    TASK_OUTPUTS,
    apply_heads,
    probabilities,
)
from training.rows import UNKNOWN, Row

# Some easy rows are kept too, or the model would drift away from them.
_EASY_SHARE = 0.05
# A row is always kept from this chance of a wrong answer up.
_HARD = 0.6
_TOKENS_AT_ONCE = 400


class Selector:
    def __init__(self, base: Path, weights: Weights) -> None:
        self._weights = weights
        with TemporaryDirectory() as folder:
            convert(base, weights, Path(folder))
            self._engine = Engine(Path(folder))

    def worth_learning(self, rows: Sequence[Row], random: Random, cores: Executor) -> list[Row]:
        groups: list[list[Row]] = [[]]
        for row in sorted(rows, key=lambda row: len(row.window.ids)):
            if len(groups[-1]) * len(row.window.ids) > _TOKENS_AT_ONCE:
                groups.append([])
            groups[-1].append(row)
        scored = zip(chain(*groups), chain(*cores.map(self._errors, groups)), strict=True)
        kept = [row for row, error in scored if random.random() < _EASY_SHARE + error / _HARD]
        random.shuffle(kept)
        return kept

    def _errors(self, rows: list[Row]) -> list[float]:
        return list(map(self._error, rows, self._engine.states_of_each([row.window for row in rows])))

    def _error(self, row: Row, states: Floats) -> float:
        level, task, tags = apply_heads(self._weights, states[row.window.first :])
        return max(
            _worst(level[None], [row.level], LEVEL_OUTPUTS),
            _worst(task[None], [row.task], TASK_OUTPUTS) / 2,
            _worst(tags, row.tags, TAG_OUTPUTS),
        )


def _worst(logits: Floats, answers: Sequence[tuple[int, ...]], outputs: tuple[int, int]) -> float:
    """The greatest probability of a wrong answer. Questions of yes or no matter less than the choice."""
    right = np.array(answers, int).reshape(len(logits), 1 + outputs[1])
    choices, questions = probabilities(logits, outputs)
    of_choice = 1 - np.take_along_axis(choices, right[:, :1].clip(min=0), axis=1)
    errors = np.concatenate([of_choice, np.abs(questions - right[:, 1:]) / 2], axis=1)
    return float(errors.max(where=right != UNKNOWN, initial=0))
