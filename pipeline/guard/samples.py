"""Values that documentation and models use as stand-ins. They are listed in `config/rules/samples.toml`."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import re2

from pipeline.guard.normalise import fold
from pipeline.guard.verdict import Finding, Kind


@cache
def _pack() -> dict[str, Any]:
    return tomllib.loads((files("config") / "rules" / "samples.toml").read_text(encoding="utf-8"))


@cache
def generic_words() -> Any:
    """Matches any run of the words that stock accounts, stand-in names and log levels are made of."""
    return re2.compile(f"(?:{'|'.join(_pack()['generic_words'].split())})*")


@cache
def _patterns(table: str) -> dict[Kind, Any]:
    return {Kind(kind): re2.compile("|".join(patterns)) for kind, patterns in _pack()[table].items()}


def _is_listed(table: str, kind: Kind, folded_value: str) -> bool:
    return kind in _patterns(table) and _patterns(table)[kind].fullmatch(folded_value) is not None


def is_sample(kind: Kind, folded_value: str) -> bool:
    """A stand-in, whoever wrote it."""
    return _is_listed("samples", kind, folded_value)


def is_textbook(finding: Finding) -> bool:
    """A stand-in if a model wrote it. From a user, `admin123` or a random string may well be real."""
    return finding.source == "random_key" or _is_listed("textbook", finding.kind, fold(finding.value))
