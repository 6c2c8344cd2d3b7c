"""Tells a table's rows of totals from its rows of data."""

import math
import re
from typing import Any

from pipeline.files.cells import Cell

_TOTAL = (
    r"(?:grand |sub[- ]?)?totals?|sum|summe|gesamt"
    r"|[合總总小共累][ \u3000]*[計计]|[總总][和額额數数]|加總|[匯汇][總总]"
)
_ONLY_A_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\W*", re.IGNORECASE)
_NAMES_A_TOTAL = re.compile(rf"(?<![a-z])(?:{_TOTAL})(?![a-z])", re.IGNORECASE)
_STATISTIC = re.compile(r"\W*(?:average|avg|mean|count|maximum|minimum|平均值?)\W*", re.IGNORECASE)


def says_only_total(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_ONLY_A_TOTAL.fullmatch(cell))


def totals_among(cells: list[list[Cell]], rows: list[list[Any]], is_figure: list[bool]) -> set[int]:
    """The numbers of those rows. `cells` are as they were typed, and `rows` as they were parsed."""
    figures = [at for at, holds in enumerate(is_figure) if holds]
    label_columns = len(is_figure) - len(figures)
    totals: set[int] = set()
    section, overall, count = dict.fromkeys(figures, 0.0), dict.fromkeys(figures, 0.0), 0
    for number, (typed, row) in enumerate(zip(cells, rows, strict=True)):
        labels = [
            cell
            for at, cell in enumerate(typed)
            if cell and isinstance(cell, str) and (not is_figure[at] or row[at] is None)
        ]
        same = [
            any(math.isclose(row[at], sums[at], abs_tol=0.005) for sums in (section, overall))
            for at in figures
            if row[at]
        ]
        # After a single row, one equal figure is chance: a year, or a quantity of 1.
        adds_up = any(same) and (count != 1 or all(same))
        if number and _is_total(labels, len(labels) < label_columns, adds_up, count):
            totals.add(number)
            section, count = dict.fromkeys(figures, 0.0), 0
            continue
        count += 1
        for at in figures:
            section[at] += row[at] or 0
            overall[at] += row[at] or 0
    # Statistics and analytics exports put the total first. It is then half of the column's sum.
    is_half = (rows[0][at] and math.isclose(2 * rows[0][at], overall[at], rel_tol=0.005) for at in figures)
    if any(map(says_only_total, cells[0][:2])) and any(is_half):
        totals.add(0)
    return totals


def _is_total(labels: list[str], is_sparse: bool, adds_up: bool, rows_since_a_total: int) -> bool:
    """A label alone does not settle it: Total Energies is a customer."""
    if not labels:
        return is_sparse and adds_up and rows_since_a_total > 1
    if len(labels) == 1 and _STATISTIC.fullmatch(labels[0]):
        return is_sparse or not rows_since_a_total
    if not (adds_up or is_sparse or len(labels) == 1):
        return False
    if any(map(says_only_total, labels[:2])):
        return True
    return bool(_NAMES_A_TOTAL.search(" ".join(labels[:2]))) and (adds_up or (is_sparse and len(labels) == 1))
