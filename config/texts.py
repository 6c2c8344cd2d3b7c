"""Every text that the bot writes, in three languages.

`say("en", "reply.busy")` reads table `[busy]` of `locales/reply.toml`, where the three stand side by side.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

Language = Literal["en", "zh-TW", "zh-CN"]
LANGUAGES: tuple[Language, ...] = ("en", "zh-TW", "zh-CN")


def language_of(tag: str | None) -> Language:
    """The nearest language to an IETF or POSIX tag such as `zh-hant` or `zh_TW.UTF-8`."""
    parts = set((tag or "").lower().split(".")[0].replace("_", "-").split("-"))
    if "zh" not in parts:
        return "en"
    return "zh-TW" if parts & {"hant", "tw", "hk", "mo"} and "hans" not in parts else "zh-CN"


@cache
def _catalogue(area: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((files("config") / "locales" / f"{area}.toml").read_text(encoding="utf-8"))


def has_text(key: str) -> bool:
    area, name = key.split(".", 1)
    return name in _catalogue(area)


def texts_of(language: Language, area: str) -> dict[str, str]:
    """A whole file, with its `{values}` left for the reader to fill in."""
    return {name: texts[language] for name, texts in _catalogue(area).items()}


def say(language: Language, key: str, /, **values: object) -> str:
    area, name = key.split(".", 1)
    return _catalogue(area)[name][language].format(**values)
