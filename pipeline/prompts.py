"""The instructions that workers get, from `config/prompts/work.toml`."""

import re
import tomllib
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any

import opencc

from config.texts import Language
from pipeline.messages import Message
from pipeline.tasks import TaskType
from pipeline.text import HAN, ends_of

_KANA = re.compile(r"[\u3040-\u30ff]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_SAMPLE = 400


@cache
def _texts() -> dict[str, Any]:
    return tomllib.loads((files("config") / "prompts" / "work.toml").read_text(encoding="utf-8"))


@cache
def _converter(direction: str) -> opencc.OpenCC:
    return opencc.OpenCC(direction)


def instruction(name: str, **values: str) -> str:
    return str(_texts()[name]).format(**values)


def has_chinese(text: str) -> bool:
    return bool(HAN.search(ends_of(text, _SAMPLE)))


def language_of_question(text: str, users_language: Language) -> Language:
    sample = ends_of(text, _SAMPLE)
    han = "".join(HAN.findall(sample))
    # A Chinese name in an English sentence does not make it a Chinese question.
    if _KANA.search(sample) or len(han) < 2 or len(han) < min(len(_LATIN_WORD.findall(sample)), 6):
        return "en"
    traditional, simplified = (
        sum(old != new for old, new in zip(han, _converter(direction).convert(han), strict=False))
        for direction in ("t2s", "s2tw")
    )
    if traditional == simplified:
        return "zh-CN" if users_language == "zh-CN" else "zh-TW"
    return "zh-TW" if traditional > simplified else "zh-CN"


def language_instruction(language: Language) -> str:
    return str(_texts()["language"]["same" if language == "en" else language])


def system_prompt(
    task: TaskType, language: Language, today: date, *, placeholders: bool, amounts: bool
) -> str:
    """What never changes comes first, where a server can cache it."""
    lines = [instruction("assistant"), instruction("today", date=f"{today:%A}, {today.day} {today:%B %Y}")]
    if task != "query":
        lines.append(instruction(task))
    if placeholders:
        lines.append(instruction("placeholders"))
    if amounts:
        lines.append(instruction("amounts"))
    return " ".join([*lines, language_instruction(language)])


def general_word(kind: str, language: Language) -> str:
    """What stands for a hidden value in a text from which a general question is written."""
    words = _texts()["general"][language]["words"]
    return str(words.get(kind, words["other"]))


def table_examples() -> list[Message]:
    """Questions about tables, each with its query."""
    examples = _texts()["table_examples"]
    return [
        message
        for table, question, query in examples["pairs"]
        for message in (Message("user", f"{examples[table]}\n\n{question}"), Message("assistant", query))
    ]


def general_examples(language: Language) -> list[Message]:
    """A small model follows examples better than rules."""
    return [
        message
        for private, general in _texts()["general"][language]["examples"]
        for message in (
            Message("user", instruction("generalise_this", text=private)),
            Message("assistant", general),
        )
    ]
