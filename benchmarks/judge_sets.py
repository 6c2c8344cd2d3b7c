"""The messages that the judge is measured on. Those called blind guided no part of its development."""

import json
import sysconfig
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.judge_rates import Outcome
from training.examples import Example
from training.real_text import read_real_text
from training.sources import read_files

SUITES = Path(__file__).parent.parent / "pipeline" / "evals" / "suites"
WRITTEN = Path(__file__).parent / "judge_data"
_SYNTH_KINDS = {
    *("PERSON", "STREET_ADDRESS", "PHONE_NUMBER", "EMAIL_ADDRESS"),
    *("CREDIT_CARD", "US_SSN", "US_DRIVER_LICENSE", "IBAN_CODE"),
}
_MOST_ROWS = 300
_SOURCE_FILES = 40
_SOURCE_BYTES = range(3_000, 14_000)


def written_examples(part: str, pattern: str = "*") -> list[Example]:
    """`part` is `blind` or `development`."""
    return read_files(sorted((WRITTEN / part).glob(f"{pattern}.txt")))


def as_cases(examples: Iterable[Example]) -> list[Outcome]:
    """The examples that have no earlier message."""
    return [
        Outcome(each.text, None, each.level.name, [piece.text for piece in each.pieces if piece.is_private])
        for each in examples
        if each.level is not None and not each.earlier
    ]


def routing_cases() -> list[Outcome]:
    return [
        Outcome(row["text"], None, row["level"], row["private"]) for row in _rows(SUITES / "routing.jsonl")
    ]


def real_cases(folder: Path) -> dict[str, list[Outcome]]:
    """The sources of real text that training sets aside, with an invented name in each name's place."""
    from training.augment import with_other_values
    from training.pools import Pools

    pools, cases = Pools(Random(1)), {}
    for source, examples in read_real_text(folder).blind.items():
        drawn = pools.random.sample(examples, min(len(examples), _MOST_ROWS))
        cases[source] = as_cases(with_other_values(each, pools, share=1) for each in drawn)
    return cases


def arena_cases(path: Path) -> list[Outcome]:
    return [Outcome(row["text"], None) for row in _rows(path)]


def synth_cases(path: Path) -> list[Outcome]:
    cases = []
    for row in json.loads(path.read_bytes()):
        if values := [span["entity_value"] for span in row["spans"] if span["entity_type"] in _SYNTH_KINDS]:
            cases.append(Outcome(row["full_text"], None, "A", values))
    return cases


def source_cases() -> list[Outcome]:
    """Whole files of this Python's standard library, chosen by the hash of their names."""
    library = Path(sysconfig.get_path("stdlib"))
    skipped = {"site-packages", "dist-packages", "test", "tests", "encodings"}
    paths = [
        path
        for path in library.rglob("*.py")
        if skipped.isdisjoint(path.parts) and path.stat().st_size in _SOURCE_BYTES
    ]
    paths.sort(key=lambda path: sha256(str(path.relative_to(library)).encode()).digest())
    return [Outcome(path.read_text(encoding="utf-8"), None) for path in paths[:_SOURCE_FILES]]


def _rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]
