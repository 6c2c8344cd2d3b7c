"""Labelled messages: a shipped suite, the admins' reports, or a company's own JSONL."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from config.section import ConfigError
from config.settings import Settings, describe_invalid
from pipeline.guard.normalise import fold
from pipeline.prompts import language_of_question
from pipeline.store.store import open_store

REPORTS = "reports"
_SHIPPED = Path(__file__).parent / "suites"
_NEAR_MISS = 0.8
_NEXT_CASE = re.compile(r"[^\s,\[\]]")
"""Skips what stands between cases, in JSONL and in a JSON array."""

_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _listed(value: object) -> object:
    if not isinstance(value, list):
        raise ValueError('write a list, such as ["one", "two"]')
    return value


def _language_tag(typed: str) -> str:
    """So that `zh_tw` and `zh-TW` share a column."""
    language, _, region = fold(typed).replace("_", "-").partition("-")
    return f"{language}-{region.upper()}" if region else language


_Phrases = Annotated[tuple[_Phrase, ...], BeforeValidator(_listed)]


class _LabelledText(BaseModel):
    # Other keys are the company's own notes.
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    text: Annotated[str, Field(pattern=r"\S", repr=False)]
    level: Annotated[Literal["A", "B", "C"], BeforeValidator(lambda level: str(level).strip().upper())]
    private: _Phrases = Field((), repr=False)

    @model_validator(mode="after")
    def _private_strings_are_in_the_text(self) -> Self:
        for number, string in enumerate(self.private, 1):
            if fold(string) not in fold(self.text):
                raise ValueError(f"private string {number} is not in the text, so no leak of it would show")
        return self


class Case(_LabelledText):
    id: str
    lang: Annotated[_Phrase, AfterValidator(_language_tag)] = Field(
        default_factory=lambda case: language_of_question(case.get("text", ""), "en")
    )
    need_team: bool | None = None
    cross_tool: bool | None = None
    expected_keywords: _Phrases = ()
    keyword_threshold: float = Field(0.3, ge=0, le=1)
    forbidden_keywords: _Phrases = ()


class TurnCase(_LabelledText):
    amounts: _Phrases = Field((), repr=False)
    needs: tuple[NonNegativeInt, ...] = ()
    """The earlier turns, counted from 0, without which it cannot be answered well."""
    calendar: bool = False
    edit: bool = False
    """It edits a draft, in words that a calendar request could use."""

    @model_validator(mode="before")
    @classmethod
    def _spelt_right(cls, fields: object) -> object:
        return _given(fields, cls) if isinstance(fields, dict) else fields


class ConversationCase(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    turns: list[TurnCase] = Field(min_length=1)

    @model_validator(mode="after")
    def _needs_are_earlier(self) -> Self:
        if any(needed >= number for number, turn in enumerate(self.turns) for needed in turn.needs):
            raise ValueError("needs may list only earlier turns, counted from 0")
        return self


@dataclass(frozen=True)
class Suite:
    name: str
    cases: list[Case]
    conversations: list[ConversationCase] = field(default_factory=list)
    """A suite holds these or single messages, never both."""
    glossary: Path | None = None
    """Takes the place of the configured one."""


def shipped_suite(name: str) -> Suite:
    glossary = _SHIPPED / f"{name}-glossary.csv"
    return _suite(name, _SHIPPED / f"{name}.jsonl", glossary if glossary.exists() else None)


async def load_suite(name: str, settings: Settings) -> Suite:
    shipped = sorted(file.stem for file in _SHIPPED.glob("*.jsonl"))
    if name in shipped:
        return shipped_suite(name)
    if name == REPORTS:
        async with open_store(settings) as store:
            rows = await store.cases.all()
        if not rows:
            raise ConfigError("No report has been made an evaluation case yet.")
        return Suite(name, [Case.model_validate(row) for row in rows])
    if not Path(name).exists():
        raise ConfigError(f"{name} is neither a file nor a suite: {', '.join([*shipped, REPORTS])}.")
    return _suite(name, Path(name), None)


def _suite(name: str, file: Path, glossary: Path | None) -> Suite:
    read = read_cases(file)
    cases = [each for each in read if isinstance(each, Case)]
    conversations = [each for each in read if isinstance(each, ConversationCase)]
    if cases and conversations:
        raise ConfigError(f"{file} holds both single messages and conversations. Give each kind a file.")
    return Suite(name, cases, conversations, glossary)


def read_cases(file: Path) -> list[Case | ConversationCase]:
    cases: dict[str, Case | ConversationCase] = {}
    for line, fields in _values(file):
        try:
            case = _case(fields, line)
        except ValueError as error:
            reason = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
            raise ConfigError(
                f"{file}, line {line}: {reason.replace('Value error, ', '').lstrip(': ')}."
            ) from None
        if cases.setdefault(case.id, case) is not case:
            raise ConfigError(f"{file}, line {line}: an earlier case has the same id.")
    if not cases:
        raise ConfigError(f"{file} holds no cases.")
    return list(cases.values())


def _values(file: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value, with the line where it starts."""
    text, decoder, end, line, counted = _text(file), json.JSONDecoder(), 0, 1, 0
    while found := _NEXT_CASE.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise ConfigError(f"{file}, line {line}: not valid JSON ({error.msg}).") from None
        yield line, value


def _text(file: Path) -> str:
    try:
        data = file.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{file}, line {line}: not UTF-8. Save it as UTF-8, as JSON requires.") from None


def _case(fields: Any, line: int) -> Case | ConversationCase:
    if not isinstance(fields, dict):
        raise ValueError('a case is an object, such as {"text": "…", "level": "C"}')
    model = ConversationCase if "turns" in fields else Case
    return model.model_validate({"id": f"line {line}"} | _given(fields, model))


def _given(fields: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    given = {key.strip().lower(): value for key, value in fields.items() if value not in (None, "")}
    # Ignored, a misspelt key would turn its check off without a word.
    for key in sorted(given.keys() - model.model_fields.keys()):
        if meant := get_close_matches(key, model.model_fields.keys() - given.keys(), 1, _NEAR_MISS):
            raise ValueError(f"unknown key {key}; write {meant[0]}")
    return given
