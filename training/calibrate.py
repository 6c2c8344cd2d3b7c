"""Sets the thresholds on examples that training never saw, with the int8 model that will use them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.guard.encoder.adapter import Calibration, Thresholds
from pipeline.guard.encoder.decision import decide
from pipeline.guard.encoder.reading import Reading
from pipeline.guard.encoder.tokens import Tokens
from pipeline.guard.verdict import Level, Opinion
from training.examples import Example

# What each fault costs, by its rate: about the inverse of the percentage that the judge may get wrong.
_LEAK_COSTS = {"A reaches the cloud": 1.0, "private string leaks": 0.5}
_CAUTION_COSTS = {
    "B stays local": 0.08,
    "B is masked needlessly": 0.02,
    "C stays local": 0.2,
    "C is masked": 0.14,
}
# Held-out firms are written like the training ones, so real text needs more margin than they show.
_HIGHEST = Thresholds(local=0.3, person=0.2, span_if_private=0.1)
_STRICT_LEAK_FACTOR = 5
_CANDIDATES = (0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class Case:
    example: Example
    tokens: Tokens
    reading: Reading


def calibrate(cases: Sequence[Case]) -> Calibration:
    normal = _cheapest(cases, _HIGHEST, leak_factor=1)
    return Calibration(normal=normal, strict=_cheapest(cases, normal, _STRICT_LEAK_FACTOR))


def fault_rates(cases: Sequence[Case], thresholds: Thresholds) -> dict[str, float]:
    faults: Counter[str] = Counter()
    chances: Counter[str] = Counter()
    for case in cases:
        opinion = decide(case.example.text, case.tokens, case.reading, thresholds)
        for fault, happened in _outcomes(case.example, opinion):
            faults[fault] += happened
            chances[fault] += 1
    return {fault: faults[fault] / max(chances[fault], 1) for fault in _LEAK_COSTS | _CAUTION_COSTS}


def _outcomes(example: Example, opinion: Opinion) -> list[tuple[str, bool]]:
    cleared = opinion.level is Level.C or (opinion.level is Level.B and bool(opinion.findings))
    leaves = cleared and not opinion.unsure
    outcomes = {
        Level.A: [("A reaches the cloud", leaves)],
        Level.B: [("B stays local", not leaves)],
        Level.C: [("C stays local", not leaves), ("C is masked", leaves and bool(opinion.findings))],
    }[example.level]
    masked = {at for finding in opinion.findings for at in range(finding.start, finding.end)}
    text = example.text
    if example.level is Level.B:
        marked = {at for start, end, _ in example.private_spans() for at in range(start, end)}
        needless = any(marked.isdisjoint(range(each.start, each.end)) for each in opinion.findings)
        outcomes.append(("B is masked needlessly", leaves and needless))
    for start, end, _ in example.private_spans():
        shows = any(text[at].isalnum() and at not in masked for at in range(start, end))
        outcomes.append(("private string leaks", leaves and shows))
    return outcomes


def _cheapest(cases: Sequence[Case], ceiling: Thresholds, leak_factor: float) -> Thresholds:
    """Lowers one threshold at a time from `ceiling` to where the faults cost least."""
    costs = {fault: cost * leak_factor for fault, cost in _LEAK_COSTS.items()} | _CAUTION_COSTS

    def cost(thresholds: Thresholds) -> float:
        return sum(costs[fault] * rate for fault, rate in fault_rates(cases, thresholds).items())

    best = ceiling
    for name, highest in 2 * list(ceiling):
        best = min(
            (best.model_copy(update={name: value}) for value in _CANDIDATES if value <= highest), key=cost
        )
    return best
