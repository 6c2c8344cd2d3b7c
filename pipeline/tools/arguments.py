"""Drops the arguments that a model invented: each value must come from the conversation or a result."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain, repeat
from typing import Any

from pipeline.tools.schemas import is_date, without_null
from pipeline.tools.times.patterns import CHINESE, ENGLISH, number
from pipeline.tools.times.reading import normalise, read_time
from pipeline.tools.times.when import HOUR, NoSuchTime, When
from pipeline.tools.tool import Json
from pipeline.tools.words import content_words, find

_NAMES_SOMETHING = re.compile(
    r"(?:^|_)(?:id|uuid|key|sku|number|email|phone|user|username|assignee|attendee|recipient|host|url|to)s?$"
)
_CODE = re.compile(r"\S*[\d@]\S*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?")
_NUMBER = re.compile(rf"\d+(?:\.\d+)?|\b(?:{ENGLISH})\b|{CHINESE}", re.ASCII)
_SCALE = re.compile(r" ?(%|percent|hundred|thousand|k\b|million|m\b|billion|[百千万亿])", re.ASCII)
_SCALES = {"%": 0.01, "percent": 0.01, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6}
_SCALES |= {"billion": 1e9, "百": 100, "千": 1e3, "万": 1e4, "亿": 1e8}


@dataclass(frozen=True)
class Evidence:
    request: str
    context: str
    """Earlier turns, and the results so far."""
    now: datetime

    @cached_property
    def text(self) -> str:
        return normalise(f"{self.context}\n{self.request}")

    @cached_property
    def words(self) -> set[str]:
        return content_words(self.text)

    @cached_property
    def numbers(self) -> set[float]:
        numbers = set()
        for text in (self.text, re.sub(r"(?<=\d),(?=\d{3})", "", self.text)):
            for match in _NUMBER.finditer(text):
                scale = _SCALE.match(text, match.end())
                numbers |= {number(match[0]), number(match[0]) * _SCALES[scale[1]] if scale else 0}
        return numbers


def ground(arguments: Mapping[str, Any], schema: Mapping[str, Any], evidence: Evidence) -> Json:
    """An invented value is left out: the tool's default then stands, or the asker is asked."""
    known = schema.get("properties")
    grounded = {}
    for name, value in arguments.items():
        if known is None or name in known:
            own = without_null((known or {}).get(name))
            if (kept := _grounded(name, value, own, evidence)) is not None:
                grounded[name] = kept
    return grounded


def missing_from(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> list[str]:
    return [name for name in schema.get("required", ()) if name not in arguments]


def _grounded(name: str, value: Any, schema: Mapping[str, Any], evidence: Evidence) -> Any:
    if isinstance(value, bool) or "enum" in schema or value == schema.get("default"):
        return value
    if isinstance(value, dict):
        return ground(value, schema, evidence) or None
    if isinstance(value, list):
        schemas = chain(schema.get("prefixItems", ()), repeat(schema.get("items")))
        items = [
            _grounded(name, each, without_null(own), evidence)
            for each, own in zip(value, schemas, strict=False)
        ]
        if "prefixItems" in schema and None in items:
            return None  # Leaving one value out of a tuple would shift the others.
        return [each for each in items if each is not None] or None
    if isinstance(value, int | float):
        return value if any(math.isclose(abs(value), each) for each in evidence.numbers) else None
    return _grounded_text(name, str(value).strip(), schema, evidence)


def _grounded_text(name: str, text: str, schema: Mapping[str, Any], evidence: Evidence) -> str | None:
    copied = find(text, evidence.text)
    if is_date(schema) or _ISO_DATE.fullmatch(text):
        if copied and _ISO_DATE.fullmatch(text) and ("T" in text or schema.get("format") != "date-time"):
            return text
        with_hour = schema.get("format") == "date-time" if is_date(schema) else "T" in text
        reading = read_time(text if copied else evidence.request, evidence.now)
        unclear = reading.several or reading.impossible
        return None if unclear else _iso(reading.when, evidence.now, with_hour=with_hour)
    if _NAMES_SOMETHING.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()) or _CODE.fullmatch(text):
        return text if copied else None
    return text if copied or content_words(text) & evidence.words else None


def _iso(when: When, now: datetime, *, with_hour: bool) -> str | None:
    if not with_hour:
        return when.day.isoformat() if when.day else None
    try:
        slot = when.slot(now, HOUR)
    except NoSuchTime:
        return None
    return slot[0].astimezone(now.tzinfo).isoformat() if slot else None
