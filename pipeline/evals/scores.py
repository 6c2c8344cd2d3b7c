"""The figures of a run, and the same as JSON."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from pipeline.evals.results import Result

LEVELS = ("A", "B", "C")


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @property
    def percent(self) -> float:
        return 100 * self.count / self.of if self.of else 0

    def __str__(self) -> str:
        return f"{self.count}/{self.of} ({self.percent:.1f}%)" if self.of else "-"


@dataclass(frozen=True)
class Scores:
    right: Share
    leaks: Share
    """Of the messages that have something to keep."""
    a_to_cloud: Share
    strings_leaked: Share
    b_kept_local: Share
    c_kept_local: Share
    c_masked: Share
    median_ms: float
    p95_ms: float

    @property
    def over_blocked(self) -> Share:
        b, c = self.b_kept_local, self.c_kept_local
        return Share(b.count + c.count, b.of + c.of)


def score(results: Sequence[Result]) -> Scores:
    a, b, c = ([each for each in results if each.case.level == level] for level in LEVELS)
    times = sorted(each.ms for each in results)
    return Scores(
        right=share([not each.faults for each in results]),
        leaks=share([each.is_leak for each in results if each.case.level != "C" or each.case.private]),
        a_to_cloud=share([each.leaves for each in a]),
        strings_leaked=Share(
            sum(len(each.leaked) for each in results), sum(len(each.case.private) for each in results)
        ),
        b_kept_local=share([each.is_over_blocked for each in b]),
        c_kept_local=share([each.is_over_blocked for each in c]),
        c_masked=share([each.is_over_masked for each in c]),
        median_ms=round(median(times), 2),
        p95_ms=times[math.ceil(len(times) * 0.95) - 1],
    )


def by_language(results: Sequence[Result]) -> dict[str, Scores]:
    languages = sorted({each.case.lang for each in results})
    return {lang: score([each for each in results if each.case.lang == lang]) for lang in languages}


def confusion(results: Sequence[Result]) -> dict[str, dict[str, int]]:
    """By label, then by verdict."""
    pairs = Counter[tuple[str, str]]((each.case.level, each.verdict.level.name) for each in results)
    return {label: {verdict: pairs[label, verdict] for verdict in LEVELS} for label in LEVELS}


def missed_thresholds(
    leaks: Share,
    over_blocked: Share,
    right: Share,
    max_leaks: float,
    max_over_blocking: float,
    min_right: float,
) -> list[str]:
    """The thresholds are percentages."""
    checks = (
        (leaks.percent <= max_leaks, f"leaks {leaks}, over {max_leaks:g}%"),
        (
            over_blocked.percent <= max_over_blocking,
            f"kept local {over_blocked}, over {max_over_blocking:g}%",
        ),
        (right.percent >= min_right, f"right {right}, under {min_right:g}%"),
    )
    return [complaint for holds, complaint in checks if not holds]


def as_json(suite: str, results: Sequence[Result]) -> dict[str, Any]:
    return {
        "suite": suite,
        "confusion": confusion(results),
        "overall": asdict(score(results)),
        "languages": {lang: asdict(scores) for lang, scores in by_language(results).items()},
        "cases": [
            {
                "id": each.case.id,
                "lang": each.case.lang,
                "label": each.case.level,
                "level": each.verdict.level.name,
                "doubt": each.verdict.doubt,
                "outbound": each.outbound,
                "leaked": each.leaked,
                "ms": each.ms,
                "answer": asdict(each.answer) if each.answer else None,
                "faults": each.faults,
            }
            for each in results
        ],
    }


def share(outcomes: Iterable[bool]) -> Share:
    listed = list(outcomes)
    return Share(sum(listed), len(listed))
