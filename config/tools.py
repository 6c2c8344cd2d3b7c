"""Settings for the calendar and a company's own tools."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, WrapValidator, model_validator

from config.section import ConfigPath, Section
from config.workers import Command, ServerUrl, VariableName

CalendarTool = Literal[
    "list_events", "create_event", "cancel_event", "move_event", "query_rooms", "notify_participants"
]


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("give an IANA time zone, such as Asia/Taipei") from None


def _keeping_last_slash(text: object, validate: Callable[[object], str]) -> str:
    """Some MCP servers answer at `/mcp/` and not at `/mcp`."""
    return validate(text) + "/" * str(text).endswith("/")


class CalDavSettings(Section):
    url: ServerUrl
    """One calendar collection inside the company, which holds everybody's bookings."""
    username: str | None = None
    """The account that Sluice uses for it."""
    password_env: VariableName | None = None
    """The environment variable or systemd credential that holds its password."""


class McpSettings(Section):
    command: Command | None = None
    """A server that Sluice starts, and talks to over stdio."""
    folder: ConfigPath = Field(default=Path(), validate_default=True)
    """Where `command` runs."""
    url: Annotated[ServerUrl, WrapValidator(_keeping_last_slash)] | None = None
    """A streamable HTTP server inside the company, in place of `command`."""
    allow: list[str] = Field(min_length=1)
    """The tools that exist for the bot. The server's others are never offered or called."""
    read_only: list[str] = Field(default_factory=list)
    """Those of `allow` that run without confirmation."""
    pass_env: list[VariableName] = Field(default_factory=list)
    """Environment variables or credentials to hand to `command`."""
    api_key_env: VariableName | None = None
    """The environment variable or systemd credential that holds a bearer token for `url`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("an MCP server needs either command or url")
        if (self.url and self.pass_env) or (self.command and self.api_key_env):
            raise ValueError("pass_env goes with command, and api_key_env with url")
        if stray := set(self.read_only) - set(self.allow):
            raise ValueError(f"read_only names {', '.join(sorted(stray))}, which allow does not")
        return self


class ToolSettings(Section):
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    """The company's, such as `Asia/Taipei`: for the admin page, and for a chat that has set none. Default:
    this machine's."""
    calendar: list[CalendarTool] = Field(default=list(get_args(CalendarTool)))
    """The calendar tools that exist. An empty list turns the calendar off."""
    rooms: dict[str, PositiveInt] = Field(default_factory=dict)
    """Each meeting room's name, and its seats."""
    teams: dict[str, list[str]] = Field(default_factory=dict)
    """Each team's members, by Telegram name, `@username` or id. "The team" is the asker's own."""
    caldav: CalDavSettings | None = None
    """A CalDAV server, in place of the embedded calendar."""
    mcp: dict[str, McpSettings] = Field(default_factory=dict)
    """The company's MCP servers, by a name of your choice."""
    picker: str | None = None
    """The local worker that picks tools and fills in their arguments. Default: the router's choice."""
    writer: str | None = None
    """The local worker that writes a reply from their results. Default: the router's choice."""
    min_similarity: float = Field(default=0.15, ge=-1, le=1)
    """If no MCP tool's description is this much like a request, they are offered only under `/do`."""
    confirm_minutes: PositiveInt = 15
    """How long a confirmation or a question waits for its answer."""
    timeout_s: PositiveFloat = 30
    """The longest wait for an MCP or CalDAV server."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone) if self.timezone else tzlocal.get_localzone()
