"""Reads a JSON body field by field, and says what is wrong with it without quoting it."""

import asyncio
import codecs
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast, overload

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from bot.http.errors import HttpError
from bot.http.incoming import with_body_limit
from bot.http.login import http_settings
from config.settings import Settings

T = TypeVar("T")
Word = TypeVar("Word", bound=str)
_TYPE_NAMES = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}
_LARGEST_INTEGER = 2**63 - 1
_LONG_BODY = 500_000
_MOST_VALUES = 200_000
# An unknown key is the caller's text too. It is repeated only if it looks like a field's name.
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}[0-9]{0,2}")
_OWN_WORDS = {
    "extra_forbidden": "Sluice cannot judge this field, so it is refused. Leave it out",
    "string_pattern_mismatch": "it must not be blank",
    "model_type": "it must be an object",
}


class Fields:
    """One JSON object. A null, or an empty list or object, counts as a field that was left out."""

    __slots__ = ("_left", "path")

    def __init__(self, value: object, path: str = "") -> None:
        if not isinstance(value, dict):
            raise HttpError(400, "invalid_value", f"{path}: it must be an object.", path)
        self._left: dict[str, Any] = dict(value)
        self.path = path

    @overload
    def take(self, name: str, kind: type[T]) -> T | None: ...
    @overload
    def take(self, name: str, kind: type[T], default: T) -> T: ...
    def take(self, name: str, kind: type[T], default: T | None = None) -> T | None:
        if type(value := self._left.pop(name, None)) is kind:
            return value
        if _is_empty(value):
            return default
        raise self.invalid(name, f"it must be {_TYPE_NAMES[kind]}")

    def require(self, name: str, kind: type[T]) -> T:
        if (value := self.take(name, kind)) is None:
            raise self.invalid(name, "it is required")
        return value

    def holds(self, name: str, kind: type) -> bool:
        return type(self._left.get(name)) is kind

    def word(self, name: str, words: Collection[Word], default: Word | None = None) -> Word:
        """Without a default, it is required."""
        if (given := self.take(name, str, default or "")) not in words:
            raise self.invalid(name, f"it must be one of {', '.join(words)}")
        return cast(Word, given)

    def optional_word(self, name: str, words: Collection[Word]) -> Word | None:
        return self.word(name, words) if self.holds(name, str) else None

    def kind(self, kinds: Collection[Word], default: Word | None = None) -> Word:
        """The object's `type`. Any other than these is something that Sluice cannot judge."""
        try:
            return self.word("type", kinds, default)
        except HttpError:
            raise self.unsupported("type", f"Sluice can judge only these: {', '.join(kinds)}") from None

    def number(self, name: str, lowest: float, highest: float) -> float | None:
        if (value := self._left.pop(name, None)) is None:
            return None
        if type(value) not in (int, float) or not lowest <= value <= highest:
            raise self.invalid(name, f"it must be a number from {lowest} to {highest}")
        return value  # type: ignore[no-any-return]

    def integer(self, name: str, lowest: int = 1, highest: int = _LARGEST_INTEGER) -> int | None:
        if (value := self.take(name, int)) is not None and not lowest <= value <= highest:
            raise self.invalid(name, f"it must be a whole number from {lowest:,} to {highest:,}")
        return value

    def object(self, name: str) -> "Fields":
        """Empty if it was left out."""
        return Fields(self.take(name, dict, {}), self._path(name))

    def values(self, name: str, most: int | None = None) -> list[Any]:
        values = self.take(name, list, [])
        if most and len(values) > most:
            raise self.invalid(name, f"it may hold at most {most:,}")
        return values

    def objects(self, name: str, most: int | None = None) -> Iterator["Fields"]:
        path = self._path(name)
        return (Fields(value, f"{path}[{place}]") for place, value in enumerate(self.values(name, most)))

    def strings(self, name: str, most: int) -> tuple[str, ...]:
        values = [self.require(name, str)] if self.holds(name, str) else self.take(name, list, [])
        if len(values) > most or not all(isinstance(each, str) for each in values):
            raise self.invalid(name, f"it must be at most {most} strings")
        return tuple(filter(None, values))

    def done(self, dropped: Collection[str] = (), idle: Mapping[str, tuple[Any, ...]] | None = None) -> None:
        """`dropped` fields change no answer, and go nowhere. `idle` lists the values that ask for nothing."""
        for name, value in self._left.items():
            if not (name in dropped or _is_empty(value) or value in (idle or {}).get(name, ())):
                raise self.unsupported(name, _OWN_WORDS["extra_forbidden"])

    def __bool__(self) -> bool:
        return bool(self._left)

    def invalid(self, name: str, problem: str) -> HttpError:
        return HttpError(400, "invalid_value", f"{self._path(name)}: {problem}.", self._path(name))

    def unsupported(self, name: str, problem: str) -> HttpError:
        return HttpError(400, "unsupported_parameter", f"{self._path(name)}: {problem}.", self._path(name))

    def _path(self, name: str) -> str:
        return f"{self.path}.{field_path([name])}".removeprefix(".")


def _is_empty(value: object) -> bool:
    return value is None or value in ([], {})


async def read_json(request: Request, settings: Settings) -> dict[str, object]:
    body = await with_body_limit(request, round(http_settings(settings).body_megabytes * 1_000_000)).body()
    return await asyncio.to_thread(_parsed, body) if len(body) > _LONG_BODY else _parsed(body)


def _parsed(body: bytes) -> dict[str, object]:
    if len(body) > 2 * _MOST_VALUES and _count_values(body) > _MOST_VALUES:
        raise HttpError(413, "body_too_large", f"The body holds more than {_MOST_VALUES:,} JSON values.")
    try:
        # This parser stops at 200 levels of nesting, and its errors give a position and no text.
        value = from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise HttpError(400, "invalid_json", f"The body is not usable UTF-8 JSON: {error}.") from None
    if not isinstance(value, dict):
        raise HttpError(400, "invalid_json", "The body must be a JSON object.")
    return value


def _count_values(body: bytes) -> int:
    """Counts the punctuation outside strings. Parsing a great many values would stall the event loop."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = b"".join(unescaped.split(b'"')[::2])
    return sum(map(structure.count, b",[{"))


def invalid(error: ValidationError, status: int) -> HttpError:
    """Names one field. One that is refused goes first, since it explains the rest."""
    problems = error.errors(include_url=False, include_input=False, include_context=False)
    problem = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
    field = field_path(problem["loc"])
    code = "unsupported_parameter" if problem["type"] == "extra_forbidden" else "invalid_value"
    return HttpError(status, code, f"{field}: {_OWN_WORDS.get(problem['type'], problem['msg'])}.", field)


def field_path(location: Sequence[int | str]) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{step}" if _FIELD_NAME.fullmatch(step) else ".?"
        for step in location
    )
    return "".join(steps).removeprefix(".")
