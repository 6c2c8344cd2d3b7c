"""Puts real values back into a tool call's arguments, and into an answer that is JSON."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from pipeline.gateway.history import JudgedItem
from pipeline.gateway.vault import CallerVault
from pipeline.guard import placeholders
from pipeline.guard.line_numbers import LINE_NUMBER
from pipeline.messages import ToolCall, ToolOffer, ToolResult
from pipeline.policy.fields import Item, layout_of
from pipeline.policy.structured_text import encoded_json

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)


def parse_json_answer(text: str) -> Any:
    """Raises ValueError. A model that no schema binds may put a code fence around its JSON."""
    fenced = _FENCED.fullmatch(text := text.strip())
    try:
        return json.loads(fenced[1] if fenced else text)
    except RecursionError:
        raise ValueError("nested too deep") from None


class Restorer:
    def __init__(self, vault: CallerVault, names: Mapping[str, str], history: Sequence[JudgedItem]) -> None:
        self._vault = vault
        self._given_names = {masked: given for given, masked in names.items()}
        self._history = history
        self._lines_of: dict[str, set[str]] = {}
        self.numbers: list[float] = []
        """Hidden figures that were restored as numbers, and so are spelled in a new way."""
        self.held_back = False
        """A credential was asked for outside its line."""

    def call(self, call: ToolCall, tools: Sequence[ToolOffer]) -> ToolCall:
        name = self._given_names.get(call.name, call.name)
        schema = next((tool.parameters for tool in tools if tool.name == name), {})
        return ToolCall(name, self.value(dict(call.arguments), schema, self._argument), call.id)

    def value(self, value: Any, schema: Mapping[str, Any], restore: Callable[[str], str]) -> Any:
        """A hidden figure was sent as a string, and becomes a number again where the schema wants one."""

        def restored(each: Any, forms: list[Mapping[str, Any]]) -> Any:
            if isinstance(each, dict):
                named = {self._given_names.get(key) or restore(key): item for key, item in each.items()}
                return {key: restored(item, _inside(forms, key, schema)) for key, item in named.items()}
            if isinstance(each, list):
                return [restored(item, _inside(forms, None, schema)) for item in each]
            if not isinstance(each, str) or (text := restore(each)) == each:
                return each
            types = str([form.get("type") for form in forms])
            wants_number = ("number" in types or "integer" in types) and "string" not in types
            if wants_number and _NUMBER.fullmatch(digits := text.replace(",", "").strip("$€£¥ ")):
                self.numbers.append(number := float(digits) if "." in digits else int(digits))
                return number
            return text

        return restored(value, list(_forms(schema, schema)))

    def _argument(self, text: str) -> str:
        return "\n".join(map(self._line, text.split("\n"))) if placeholders.ANY_STYLE.search(text) else text

    def _line(self, line: str) -> str:
        """A credential returns only inside the very line it came in, so no command can carry it off."""
        restored = self._vault.restore(line)
        # A patch writes a sign before each line.
        forms = {restored.strip(), restored[1:].strip() if restored.startswith(("+", "-")) else ""}

        def value(match: re.Match[str]) -> str:
            if (entry := self._vault.entry(match)) is None:
                return match[0]
            inside = (each for each in self._credentials if each in entry.value)
            if all(forms & self._lines(credential) for credential in inside):
                return entry.value
            self.held_back = True
            return match[0]

        return placeholders.ANY_STYLE.sub(value, line)

    @cached_property
    def _credentials(self) -> list[str]:
        return self._vault.credentials()

    def _lines(self, credential: str) -> set[str]:
        if credential not in self._lines_of:
            items = (each.item for each in self._history if credential in each.question.text)
            texts = (text for item in items if item for text in _texts_in(item))
            lines = {line for text in texts for line in _lines_holding(text, credential)}
            unnumbered = (line[number.end() :] for line in lines if (number := LINE_NUMBER.match(line)))
            self._lines_of[credential] = {line.strip() for line in (*lines, *unnumbered)} - {""}
        return self._lines_of[credential]


def _texts_in(item: Item) -> list[str]:
    """A result that is one line of JSON may be a tool's wrapping, or the very line of a file."""
    value = encoded_json(item.text) if isinstance(item, ToolResult) else None
    return layout_of(item).values + ([] if value is None else [json.dumps(value, ensure_ascii=False)])


def _lines_holding(text: str, value: str) -> Iterator[str]:
    end = 0
    while (at := text.find(value, end)) >= 0:
        end = text.find("\n", at + len(value)) % (len(text) + 1)
        yield text[text.rfind("\n", 0, at) + 1 : end]


def _inside(
    forms: list[Mapping[str, Any]], key: str | None, root: Mapping[str, Any]
) -> list[Mapping[str, Any]]:
    """The schemas of an object's property or, with no key, of a list's items."""
    inner = (form.get("items") if key is None else _member(form.get("properties"), key) for form in forms)
    return [form for each in inner for form in _forms(each, root)][:64]


def _forms(schema: object, root: Mapping[str, Any], depth: int = 0) -> Iterator[Mapping[str, Any]]:
    """A schema, and each that it refers to or offers as a choice."""
    if not isinstance(schema, Mapping) or depth > 3:
        return
    yield schema
    if isinstance(reference := schema.get("$ref"), str):
        target: object = root
        for step in reference.split("/")[1:]:
            target = _member(target, step)
        yield from _forms(target, root, depth + 1)
    for choices in map(schema.get, ("anyOf", "oneOf", "allOf")):
        for choice in choices[:16] if isinstance(choices, list) else ():
            yield from _forms(choice, root, depth + 1)


def _member(holder: object, key: str) -> object:
    return holder.get(key) if isinstance(holder, Mapping) else None
