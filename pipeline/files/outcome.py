"""What reading a file is given and what it yields. Both the bot and the child process import this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from pipeline.messages import Table


class Cause(StrEnum):
    """Each is a table in `config/locales/files.toml`."""

    EMPTY = auto()
    ENCRYPTED = auto()
    GARBLED = auto()
    ENCODING = auto()
    DAMAGED = auto()
    OPEN_QUOTE = auto()
    NO_TEXT = auto()
    NO_SPEECH = auto()
    NO_SPEECH_MODEL = auto()
    UNSUPPORTED = auto()
    TOO_LARGE = auto()
    TOO_LONG = auto()
    TOO_SLOW = auto()
    TOO_MUCH_MEMORY = auto()
    TOO_MANY_PIXELS = auto()
    TOO_MANY_PAGES = auto()
    TOO_MANY_MINUTES = auto()
    TOO_MANY_CELLS = auto()
    TOO_DEEP = auto()
    FAILED = auto()


DEEPEST_NESTING = 3
"""How many levels of attachments a mail may have."""


class Unreadable(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause)
        self.cause = cause


@dataclass(frozen=True)
class Limits:
    memory_bytes: int
    characters: int
    pixels: int
    pages: int
    """Pictures and scanned pages."""
    minutes: float
    cells: int


@dataclass(repr=False)
class Reading:
    """Collects what the parsers find in one file, beside its lines of text."""

    limits: Limits
    step_done: Callable[[], None] = lambda: None
    """Starts the time limit anew, after a scanned page or half a minute of sound."""
    speech_model: str | None = None
    """The folder of the converted model."""
    pages: int = 0
    recognised_from: str | None = None
    unclear: bool = False
    abridged: bool = False
    picture: str = ""
    tables: list[Table] = field(default_factory=list)
    rows: list[list[list[Any]]] = field(default_factory=list)
    """Of each table."""

    def count_pages(self, pages: int) -> None:
        """Called before they are recognised, so that too many are refused at once."""
        self.pages += pages
        if self.pages > self.limits.pages:
            raise Unreadable(Cause.TOO_MANY_PAGES)
