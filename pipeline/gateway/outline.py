"""A request as one row of items, in the order in which vendors cache them, and the way back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple, cast

from pipeline.messages import CacheMark, Message, Part, Text, Thinking, ToolOffer, ToolResult, Upload
from pipeline.options import Options
from pipeline.policy.fields import AnswerSchema, Item, StopSequence, written
from pipeline.request import Request

HEAD = -1
"""The place of all that comes before the first turn: tools, schema, stop sequences and system prompt."""


class OutlineEntry(NamedTuple):
    item: Item
    role: str
    message: int


@dataclass(frozen=True, repr=False)
class Assembled:
    system: tuple[Part, ...]
    messages: tuple[Message, ...]
    tools: tuple[ToolOffer, ...]
    schema: Any
    options: Options


class Outline:
    """Cache marks are kept apart, since a client moves them from one request to the next."""

    def __init__(self, request: Request, messages: Sequence[Message]) -> None:
        self._request = request
        self._marks: dict[int, CacheMark] = {}
        self.entries: list[OutlineEntry] = []
        for tool in request.tools:
            self._add(replace(tool, cache=None) if tool.cache else tool, "tools", HEAD)
            if tool.cache:
                self._add(tool.cache, "tools", HEAD)
        if request.schema:
            self._add(AnswerSchema(request.options.schema_name, request.schema), "tools", HEAD)
        for text in request.options.stop:
            self._add(StopSequence(text), "tools", HEAD)
        has_begun = False
        for place, message in enumerate(messages):
            has_begun = has_begun or message.role != "system"
            for part in message.parts:
                self._add(part, message.role, place if has_begun else HEAD)
        self._texts = [item.name if type(item) is Upload else written(item) for item, _, _ in self.entries]
        self.characters = sum(map(len, self._texts))

    def chain(self, seed: bytes) -> list[bytes]:
        """For each entry, a digest of it and all before it."""
        digest, chain = blake2b(seed, digest_size=20), []
        for (item, role, _), text in zip(self.entries, self._texts, strict=True):
            digest.update(f"{role} {type(item).__name__} {len(text)} {text}".encode(errors="surrogatepass"))
            if type(item) is Upload:
                digest.update(blake2b(item.data).digest())
            chain.append(digest.digest())
        return chain

    def assemble(self, items: Sequence[Item | None], thinking: dict[int, tuple[Thinking, ...]]) -> Assembled:
        """`items` take the entries' places. `thinking`, by entry, replaces that of the entry's message."""
        options, schema, tools, stop = self._request.options, None, list[ToolOffer](), list[str]()
        messages: dict[int, tuple[Any, list[Part]]] = {HEAD: ("system", [])}
        for place, (item, (given, role, message)) in enumerate(zip(items, self.entries, strict=True)):
            if item is None:
                continue
            if role != "tools":
                parts = messages.setdefault(message, (role, []))[1]
                parts.append(cast(Part, item))
                if place in self._marks:
                    parts.append(self._marks[place])
            elif isinstance(item, ToolOffer):
                tools.append(replace(item, cache=self._marks[place]) if place in self._marks else item)
                if isinstance(given, ToolOffer) and given.name == self._request.options.required_tool:
                    options = replace(options, required_tool=item.name)
            elif isinstance(item, AnswerSchema):
                schema, options = item.schema, replace(options, schema_name=item.name)
            elif isinstance(item, StopSequence):
                stop.append(item.text)
        for place, blocks in thinking.items():
            parts = messages[self.entries[place].message][1]
            parts[:] = [*blocks, *(part for part in parts if not isinstance(part, Thinking))]
        system = tuple(messages.pop(HEAD)[1])
        turns = tuple(_as_messages(messages.values()))
        return Assembled(system, turns, tuple(tools), schema, replace(options, stop=tuple(stop)))

    def _add(self, item: Item, role: str, message: int) -> None:
        if type(item) is CacheMark:
            self._marks[len(self.entries) - 1] = item
        elif type(item) is not Text or item.text.strip():
            self.entries.append(OutlineEntry(item, role, message))


def _as_messages(turns: Iterable[tuple[Any, list[Part]]]) -> Iterator[Message]:
    """Not every protocol lets a tool return a file, so its text follows all the results, as the user's."""
    files: list[Part] = []
    for role, parts in turns:
        if role == "tool":
            files += [part for part in parts if not isinstance(part, ToolResult | CacheMark)]
            parts = [part for part in parts if isinstance(part, ToolResult | CacheMark)]
        elif files:
            yield Message("user", files)
            files = []
        yield Message(role, parts)
    if files:
        yield Message("user", files)
