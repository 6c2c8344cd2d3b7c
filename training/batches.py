"""Rows as arrays. Several messages share each line of a batch, so that little time goes on padding."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pipeline.guard.encoder.reading import LEVEL_OUTPUTS, TASK_OUTPUTS
from training.rows import LINE_TOKENS, NO_TAG, UNKNOWN, Row

MESSAGES_PER_LINE = 24
_OPEN_LINES = 8


class Batch(NamedTuple):
    """NumPy arrays or tensors, each with one entry for each line."""

    ids: Any
    roles: Any
    positions: Any
    messages: Any
    """Which of the line's messages a token belongs to; -1 for padding."""
    own: Any
    """Whether a token is of the text or its end mark, rather than of what stands before them."""
    tags: Any
    levels: Any
    tasks: Any


def to_lines(rows: Iterable[Row]) -> list[list[Row]]:
    lines: list[list[Row]] = []
    room: list[int] = []
    for row in rows:
        size = len(row.window.ids)
        recent = range(max(len(lines) - _OPEN_LINES, 0), len(lines))
        at = next(
            (at for at in recent if size <= room[at] and len(lines[at]) < MESSAGES_PER_LINE), len(lines)
        )
        if at == len(lines):
            lines.append([])
            room.append(LINE_TOKENS)
        lines[at].append(row)
        room[at] -= size
    return lines


def to_batch(lines: list[list[Row]]) -> Batch:
    by_token, by_message = (len(lines), LINE_TOKENS), (len(lines), MESSAGES_PER_LINE)
    batch = Batch(
        ids=np.ones(by_token, np.int64),
        roles=np.zeros(by_token, np.int64),
        positions=np.zeros(by_token, np.int64),
        messages=np.full(by_token, -1),
        own=np.zeros(by_token, bool),
        tags=np.full((*by_token, len(NO_TAG)), UNKNOWN, np.int8),
        levels=np.full((*by_message, 1 + LEVEL_OUTPUTS[1]), UNKNOWN, np.int8),
        tasks=np.full((*by_message, 1 + TASK_OUTPUTS[1]), UNKNOWN, np.int8),
    )
    for line, rows in enumerate(lines):
        end = 0
        for number, row in enumerate(rows):
            start, end = end, end + len(row.window.ids)
            batch.ids[line, start:end], batch.roles[line, start:end] = row.window.ids, row.window.roles
            batch.positions[line, start:end], batch.messages[line, start:end] = range(end - start), number
            batch.own[line, start + row.window.first : end] = True
            batch.tags[line, start + row.window.first : end] = [*row.tags, NO_TAG]
            batch.levels[line, number], batch.tasks[line, number] = row.level, row.task
    return batch
