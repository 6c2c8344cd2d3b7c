"""Finds the filters in a query that its question does not ask for. Small models invent them.

A right query may also hold a value that the question does not spell: a translation or a synonym. Such a
text is in the table, and something accounts for it: see `_is_grounded`.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.answering.table_question import Question, has_a_part, has_words
from pipeline.answering.table_sql import literal
from pipeline.files.reader import QueryFailed
from pipeline.guard.normalise import fold
from pipeline.messages import Table
from pipeline.text import HAN

# Formats and modifiers of SQLite's date functions. Those that count days or months are checked.
_DATE_ARGUMENT = re.compile(r"now|UTC|localtime|start of \w+|weekday \d|(?:%[a-zA-Z]\W?)+")
_DATE_SHIFT = re.compile(r"[-+]?\d+ (?:day|month|year)s?")
_DATE = re.compile(r"%?([12]\d{3})-(0[1-9]|1[0-2])(?:-(0[1-9]|[1-3]\d)(?:[ T][\d:]*)?)?[-%_ ]*")
_NUMBER = re.compile(r"-?\d*\.?\d+(?:e[-+]?\d+)?", re.IGNORECASE)
# A question asks for these without spelling them, as it does for 0 and 1: "is paid", "any", "duplicates".
_YES_OR_NO = ("yes", "no", "y", "n", "true", "false", "是", "否", "有", "无")
_LONGEST_CITATION = 30

# Its warnings quote the query.
logging.getLogger("sqlglot").disabled = True


@dataclass(frozen=True, repr=False)
class Filter:
    """One value that a query compares its rows with."""

    title: str
    value: str
    is_bound: bool
    """It is compared by size."""
    is_whole_cell: bool
    """The rows that count are those whose cell equals it."""
    comment: str

    @property
    def pattern(self) -> str:
        """For LIKE: the cells that hold the value."""
        return self.value if self.is_whole_cell else f"%{self.value.strip('*')}%"


def filters_in(sql: str) -> list[Filter]:
    """Raises QueryFailed. A CASE that only labels or sorts the rows is no filter."""
    import sqlglot  # Late, since it would slow every start.
    from sqlglot import exp

    try:
        query = sqlglot.parse_one(sql, read="sqlite")
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise QueryFailed("syntax error") from None
    return [
        each
        for test in query.find_all(exp.Predicate)
        if test.find_ancestor(exp.Where, exp.Having, exp.Join, exp.AggFunc)
        for each in _filters_of(test)
    ]


def _filters_of(test: Any) -> Iterator[Filter]:
    from sqlglot import exp

    column = test.find(exp.Column)
    is_bound = isinstance(test, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between)
    is_equality = isinstance(test, exp.EQ | exp.In) and isinstance(test.this, exp.Column)
    comment = " ".join(text for node in (*test.walk(), test.parent) for text in node.comments or ())
    for side in test.iter_expressions():
        # In `> 2 * AVG(x)` or `> 5 * 1000`, no literal is the value that rows are compared with.
        if side.find(exp.Column, exp.Select, exp.Mul, exp.Div):
            continue
        for node in side.find_all(exp.Literal):
            if node is side or not _DATE_ARGUMENT.fullmatch(node.name):
                is_whole_cell = is_equality and node is side and not isinstance(test.parent, exp.Not)
                yield Filter(column.name if column else "", node.name, is_bound, is_whole_cell, comment)


def as_in_the_table(sql: str, tables: Sequence[Table]) -> str:
    """A cloud sees no rows, and writes 'pumps' or '研发' where the cells say Pump or 研發."""
    values = {column.title.lower(): column.values for table in tables for column in table.columns}
    for each in filters_in(sql):
        listed = values.get(each.title.lower(), ()) if each.is_whole_cell else ()
        if each.value.lower() in map(str.lower, listed):
            continue
        same = [one for one in listed if fold(one).removesuffix("s") == fold(each.value).removesuffix("s")]
        if len(same) == 1:
            sql = sql.replace(literal(each.value), literal(same[0]))
    return sql


def ungrounded(
    filters: Sequence[Filter], question: Question, absent: Sequence[str], *, by_cloud: bool
) -> list[Filter]:
    """`absent` are the patterns that no cell matches."""
    present = [each for each in filters if each.pattern not in absent]
    grounded = [each for each in filters if _is_grounded(each, question, each in present, by_cloud)]
    # A model that sees no rows lists several spellings. Beside the right one, the others match nothing.
    matched = {each.title for each in grounded if each in present and each.is_whole_cell}
    return [
        each
        for each in filters
        if each not in grounded and (each in present or not each.is_whole_cell or each.title not in matched)
    ]


def matching_nothing(filters: Sequence[Filter], absent: Sequence[str]) -> list[Filter]:
    """The texts that no cell holds, so that a count of 0 may come from their spelling."""
    texts = [each for each in filters if each.is_whole_cell and any(map(str.isalpha, each.value))]
    matched = {each.title for each in texts if each.pattern not in absent}
    return [each for each in texts if each.title not in matched]


def _is_grounded(given: Filter, question: Question, is_in_table: bool, by_cloud: bool) -> bool:
    value = given.value
    # The question's words without the title: "by region" asks for no one region.
    words = question.text.replace(fold(given.title), " ") if given.title else question.text
    cited = given.comment.strip(" '\"“”")
    is_cited = len(cited) <= _LONGEST_CITATION and has_words(question.text, cited)
    is_cited = is_cited and not has_words(fold(given.title), cited)
    if _DATE_SHIFT.fullmatch(value):
        return is_cited or question.counts_from_today
    if day := _DATE.fullmatch(value):
        year, month, number = int(day[1]), int(day[2]), int(day[3] or 0) or None
        return is_cited or question.says_date(year, month, number, is_bound=given.is_bound)
    if _NUMBER.fullmatch(value) or not any(map(str.isalpha, value)):
        numbers = map(float, [value] if _NUMBER.fullmatch(value) else re.findall(r"\d+", value))
        said = (each in (0, 1) or question.says_number(each, is_bound=given.is_bound) for each in numbers)
        return is_cited or all(said)
    if has_words(question.text, value):
        return True
    is_translated = bool(HAN.search(value)) != bool(HAN.search(words))
    # A cloud is shown no cell, so a text of its own that is in the table is a guess at what was meant.
    is_explained = is_cited or is_translated or by_cloud or fold(value) in _YES_OR_NO
    return is_in_table and (is_explained or has_a_part(words, value))
