"""The numbers that editors and agents' tools write before each line of a file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from pipeline.guard.normalise import Span
from pipeline.guard.spans import SpanSet
from pipeline.guard.verdict import Finding

# "  12\t", "12→", "12: ", "12 | " or "app/.env:12:".
LINE_NUMBER = re.compile(r" {0,8}(?:[\w./-]{1,200}:)?(?P<number>\d{1,7})(?P<mark>[\t→]|(?::| {0,8}\|) ?)")
_NUMBERED_LINE = re.compile(f"\n{LINE_NUMBER.pattern}")
_LINE = re.compile(r"[^\r\n]+")


def find_line_numbers(text: str) -> list[Span]:
    """Those that count up with the lines. Under a row of titles they are a table's first column instead."""
    if not _NUMBERED_LINE.search(text):
        return []
    numbered, start, above = [], 0, ""
    for index, line in enumerate(text.split("\n")):
        if match := LINE_NUMBER.match(line):
            is_column = match["mark"].strip(" ") in set(above) & {"\t", "|"}
            numbered.append((int(match["number"]) - index, is_column, (start, start + match.end())))
        start, above = start + len(line) + 1, "" if match else line
    runs = (list(run) for _, run in groupby(numbered, key=lambda each: each[0]))
    return [span for run in runs if len(run) > 1 and not run[0][1] for *_, span in run]


def without_line_numbers(text: str, findings: list[Finding]) -> list[Finding]:
    """Splits a finding that runs over numbered lines, so that no restored value holds a line number."""
    if not any("\n" in each.value for each in findings) or not (numbers := find_line_numbers(text)):
        return findings
    cover, ends = SpanSet(numbers), dict(numbers)

    def by_line(finding: Finding) -> Iterator[Finding]:
        for line in _LINE.finditer(text, finding.start, finding.end):
            if (start := ends.get(line.start(), line.start())) < line.end():
                yield replace(finding, start=start, end=line.end(), value=text[start : line.end()])

    return [
        part
        for each in findings
        for part in (by_line(each) if cover.overlaps(each.start, each.end) else [each])
    ]
