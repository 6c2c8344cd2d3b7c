"""Puts recognised lines in reading order: tables row by row, and prose column by column."""

import math
import statistics
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Self

from pipeline.files.markup import tidy_lines
from pipeline.files.typesetting import as_typed
from pipeline.text import estimate_tokens

_FEWEST_LINES_IN_A_COLUMN = 3
_PROSE_TOKENS = 7
"""A line of prose has at least this many. Most cells of a table have fewer."""
_FILLS_ITS_COLUMN = 0.75
_WIDEST_LINE_PITCH = 1.8
"""In line heights. Lines further apart are not of one paragraph."""


@dataclass(frozen=True, repr=False)
class Box:
    text: str
    confidence: float
    x: float
    y: float
    """The centre."""
    width: float
    height: float
    slope: float = 0

    @classmethod
    def of(cls, corners: list[tuple[float, float]], text: str, confidence: float) -> Self:
        """The corners run clockwise from the top left."""
        first, second, _, last = corners
        x, y = map(statistics.fmean, zip(*corners, strict=True))
        slope = math.atan2(second[1] - first[1], second[0] - first[0])
        return cls(text, confidence, x, y, math.dist(first, second), math.dist(first, last), slope)

    def covers_centre_of(self, other: "Box") -> bool:
        return abs(self.x - other.x) < self.width / 2 and abs(self.y - other.y) < self.height / 2

    @property
    def left(self) -> float:
        return self.x - self.width / 2

    @property
    def right(self) -> float:
        return self.x + self.width / 2


def reading_order(boxes: list[Box]) -> list[str]:
    return tidy_lines(as_typed("\n".join(_lines(_straightened(boxes)))))


def _straightened(boxes: list[Box]) -> list[Box]:
    """A page that lay crooked by one degree already mixes the rows of a table."""
    slope = statistics.median([box.slope for box in boxes if box.width > 4 * box.height] or [0])
    cos, sin = math.cos(slope), math.sin(slope)
    return [replace(box, x=box.x * cos + box.y * sin, y=box.y * cos - box.x * sin) for box in boxes]


def _lines(boxes: list[Box]) -> list[str]:
    rows = _rows(boxes)
    if (gutter := _gutter(rows)) is None:
        return _paragraphs(rows)
    lines: list[str] = []
    # A heading that crosses the gutter ends the columns above it.
    for crosses, group in groupby(rows, lambda row: any(box.left < gutter < box.right for box in row)):
        band = list(group)
        left, right = (
            [box for row in band for box in row if (box.x < gutter) == side] for side in (True, False)
        )
        if not crosses and _is_prose(left) and _is_prose(right):
            lines += [*_lines(left), *_lines(right)]
        else:
            lines += _paragraphs(band)
    return lines


def _rows(boxes: list[Box]) -> list[list[Box]]:
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.y):
        if rows and box.y - rows[-1][0].y < min(box.height, rows[-1][0].height) / 2:
            rows[-1].append(box)
        else:
            rows.append([box])
    return [sorted(row, key=lambda box: box.x) for row in rows]


def _gutter(rows: list[list[Box]]) -> float | None:
    """Of the places just left of a line that has prose beside it, the one that the fewest lines cross."""
    boxes = [box for row in rows for box in row]
    starts = {
        round(right.left - right.height / 4)
        for upper, lower in pairwise(rows)
        for right in upper
        for left in (*upper, *lower)
        if left.right < right.left
        and min(estimate_tokens(each.text) for each in (left, right)) >= _PROSE_TOKENS
    }
    return min(sorted(starts), key=lambda x: sum(box.left < x < box.right for box in boxes), default=None)


def _is_prose(boxes: list[Box]) -> bool:
    """Long lines, set closely. The bubbles of a chat and the rows of a table have room between them."""
    if len(rows := _rows(boxes)) < _FEWEST_LINES_IN_A_COLUMN:
        return False
    pitch = statistics.median(lower[0].y - upper[0].y for upper, lower in pairwise(rows))
    widths = [box.width for box in boxes]
    return (
        statistics.median(estimate_tokens(box.text) for box in boxes) >= _PROSE_TOKENS
        and statistics.median(widths) >= _FILLS_ITS_COLUMN * max(widths)
        and pitch < _WIDEST_LINE_PITCH * statistics.median(box.height for box in boxes)
    )


def _paragraphs(rows: list[list[Box]]) -> list[str]:
    """With an empty line wherever a line cannot be the rest of the one above, so that the two stay apart."""
    lines = [_row_text(row) for row in rows[:1]]
    for upper, lower in pairwise(rows):
        height = upper[0].height
        is_apart = lower[0].y - upper[0].y > _WIDEST_LINE_PITCH * height
        lines += [""] * (is_apart or upper[-1].right < lower[-1].right - 2 * height) + [_row_text(lower)]
    return lines


def _row_text(row: list[Box]) -> str:
    gaps = (" | " if right.left - left.right > left.height * 0.8 else " " for left, right in pairwise(row))
    return row[0].text + "".join(gap + box.text for gap, box in zip(gaps, row[1:], strict=True))
