"""Settings for the Telegram front."""

from pydantic import Field, PositiveFloat, PositiveInt

from config.section import ConfigPath, Section


class TelegramSettings(Section):
    api_url: str = Field(default="https://api.telegram.org", pattern=r"^https?://\S+$")
    """The Bot API server's root."""
    files_dir: ConfigPath | None = None
    """A self-hosted server's `--dir`, as Sluice sees it. Not needed if it runs here with `--local`."""
    admins: list[PositiveInt] = Field(default_factory=list)
    """User ids that may switch the cloud and admit people."""
    users: list[PositiveInt] = Field(default_factory=list)
    """User ids that may use the bot. Admins add more, and groups, with `/allow`."""
    merge_wait_seconds: float = Field(default=0.3, ge=0, le=10)
    """How long a message waits for a forward that it may be the comment on."""
    paste_wait_seconds: float = Field(default=1.5, ge=0, le=10)
    """How long a long message, a forward or part of an album waits for the next part. A full one waits 5×."""
    edit_seconds: PositiveFloat = 1.2
    """The time between edits of an answer that streams in. In a group it is five times this."""
    sends_per_second: PositiveInt = 30
    """The most messages and edits that the bot sends in a second, which is Telegram's cap."""
    poll_seconds: int = Field(default=20, ge=1, le=30)
    """How long Telegram may hold a poll that has no news."""
    timeout_seconds: float = Field(default=15, gt=0, le=30)
    """How long Telegram may stay silent, beyond that, before a call is made again. A send waits 5×."""
