"""JSON as the guard reads it: one text, free of escapes, in which each value stands after its key."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# The words of JSON Schema itself, and the bounds that schema generators give every integer.
_VOCABULARY = frozenset(
    """
    $schema $id $ref $defs definitions type properties patternProperties additionalProperties propertyNames
    required items prefixItems additionalItems anyOf oneOf allOf not enum const default examples title
    description format pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength
    maxLength minItems maxItems uniqueItems nullable deprecated object array string number integer boolean
    null http://json-schema.org/draft-07/schema# https://json-schema.org/draft/2020-12/schema
    2147483647 -2147483648 4294967295 9007199254740991 -9007199254740991
    9223372036854775807 -9223372036854775808 18446744073709551615
    """.split()  # noqa: SIM905
)
# These say something about a property, but give no value of it: a password's `maxLength` is no password.
_NOT_VALUES = re.compile(r"description|title|format|pattern|multipleOf|(?:min|max|exclusiveM)\w+")
_NAMING_KEYS = ("required", "$ref")


class Field(NamedTuple):
    start: int
    end: int
    is_name: bool
    """A key, or a string that must stay equal to one."""


@dataclass(frozen=True, repr=False)
class Layout:
    text: str
    fields: Sequence[Field]
    """The spans of `text` that can be rewritten, in the order in which `rebuild` wants them."""
    rebuild: Callable[[Sequence[str]], Any]

    @property
    def values(self) -> list[str]:
        return [self.text[start:end] for start, end, _ in self.fields]


def of_text(text: str) -> Layout:
    return Layout(text, (Field(0, len(text), False),), lambda texts: texts[0])


def of_json(value: Any, *, is_schema: bool = False, names: Sequence[str] = ()) -> Layout:
    """It rebuilds as a pair: `names`, such as a tool's, and the value."""
    leaves = [(name, None) for name in names] + _leaves(value, is_schema)
    pieces: list[str] = []
    spans: dict[int, Field] = {}
    length = 0

    def write(before: str, place: int, after: str) -> None:
        nonlocal length
        text, label = leaves[place]
        spans[place] = Field(length + len(before), length + len(before) + len(text), label is None)
        pieces.extend((before, text, after))
        length = spans[place].end + len(after)

    for place, (_, label) in enumerate(leaves):
        if label is not None:
            write(f"{label}: " if label else "", place, "\n")
    # Keys come last and in brackets: one after another, `password` would make a secret of the next.
    for place, (_, label) in enumerate(leaves):
        if label is None:
            write("(", place, ") ")

    def rebuild(texts: Sequence[str]) -> tuple[Sequence[str], Any]:
        rest = iter(texts[len(names) :])
        return texts[: len(names)], _rewritten(value, is_schema, lambda *_: next(rest))

    return Layout("".join(pieces), [spans[place] for place in range(len(leaves))], rebuild)


def of_tool_result(text: str) -> Layout:
    """A result that a program encoded as JSON is read decoded, so that no value is hidden with an escape."""
    if (value := encoded_json(text)) is None:
        return of_text(text)
    layout = of_json(value)

    def rebuild(texts: Sequence[str]) -> str:
        unchanged = list(texts) == layout.values
        return text if unchanged else json.dumps(layout.rebuild(texts)[1], ensure_ascii=False)

    return Layout(layout.text, layout.fields, rebuild)


def encoded_json(text: str) -> Any:
    """The value of a text that is one line of JSON with escapes in it. Else None."""
    if not text.startswith(("{", "[", '"')) or "\\" not in text or "\n" in text.rstrip():
        return None
    try:
        value = json.loads(text, object_pairs_hook=_without_repeated_keys)
        json.dumps(value, ensure_ascii=False).encode()
        _leaves(value, is_schema=False)
    except (ValueError, RecursionError):
        return None
    return value


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a repeated key would hide a value")
    return value


def _leaves(value: Any, is_schema: bool) -> list[tuple[str, str | None]]:
    """Each key, string and number, with its label. A name has None."""
    found: list[tuple[str, str | None]] = []

    def note(text: str, label: str | None) -> str:
        found.append((text, label))
        return text

    _rewritten(value, is_schema, note)
    return found


def _rewritten(
    value: Any, is_schema: bool, change: Callable[[str, str | None], str], label: str | None = ""
) -> Any:
    if isinstance(value, dict):
        rewritten = {}
        for key, each in value.items():
            if is_schema and key in _VOCABULARY:
                inner = None if key in _NAMING_KEYS else "" if _NOT_VALUES.fullmatch(key) else label or ""
                rewritten[key] = _rewritten(each, is_schema, change, inner)
            else:
                name = change(key, None)
                # In {"password": {"value": …}}, only the outer key says what the value is.
                is_wrapped = label and key == "value" and not value.keys() & {"name", "key"}
                rewritten[name] = _rewritten(each, is_schema, change, label if is_wrapped else key[-64:])
        return rewritten
    if isinstance(value, list | tuple):
        return [_rewritten(each, is_schema, change, label) for each in value]
    if value is None or isinstance(value, bool) or (is_schema and str(value) in _VOCABULARY):
        return value
    if not isinstance(value, str | int | float):
        raise TypeError("not a JSON value")
    return value if (changed := change(str(value), label)) == str(value) else changed
