"""Reads one JSON object of a request field by field. A field that nobody takes is refused by name."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar, overload

from bot.http.api.parsing import field_path
from bot.http.errors import HttpError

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


class Fields:
    """A null, an empty list and an empty object all count as a field that was left out."""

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
        given = self.take(name, str, default or "")
        for word in words:
            if word == given:
                return word
        raise self.invalid(name, f"it must be one of {', '.join(words)}")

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

    def objects(self, name: str, most: int | None = None) -> Iterator["Fields"]:
        values, path = self.take(name, list, []), self._path(name)
        if most and len(values) > most:
            raise self.invalid(name, f"it may hold at most {most:,}")
        return (Fields(value, f"{path}[{place}]") for place, value in enumerate(values))

    def strings(self, name: str, most: int) -> tuple[str, ...]:
        values = [self.require(name, str)] if self.holds(name, str) else self.take(name, list, [])
        if len(values) > most or not all(isinstance(each, str) for each in values):
            raise self.invalid(name, f"it must be at most {most} strings")
        return tuple(filter(None, values))

    def done(self, dropped: Collection[str] = (), idle: Mapping[str, tuple[Any, ...]] | None = None) -> None:
        """`dropped` fields change no answer, and go nowhere. `idle` lists the values that ask for nothing."""
        for name, value in self._left.items():
            if not (name in dropped or _is_empty(value) or value in (idle or {}).get(name, ())):
                raise self.unsupported(name, "Sluice cannot judge this field, so it is refused. Leave it out")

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
