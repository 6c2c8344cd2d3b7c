"""A tool, the ways it can fail, and the report of a confirmed action."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from config.environment import secret
from config.section import ConfigError
from pipeline.messages import ToolOffer

Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    offer: ToolOffer
    read_only: bool
    run: Callable[[Mapping[str, Any], str], Awaitable[object]]
    """Takes the arguments and the asker. Raises ToolFailed."""


class ToolFailed(Exception):
    """The tool returned an error. Its message is as private as a result."""


class Unreachable(ToolFailed):
    """Nothing was sent."""


class NoReply(ToolFailed):
    """The request was sent, and may have taken effect."""


@dataclass(frozen=True, repr=False)
class Report:
    """What came of a confirmed action. Its texts are not redacted yet."""

    text: str
    files: tuple[tuple[str, str], ...] = ()
    notifications: tuple[tuple[str, str], ...] = ()


def required_secret(name: str) -> str:
    if (value := secret(name)) is None:
        raise ConfigError(f"[tools] names the secret {name}. Set that variable or systemd credential.")
    return value
