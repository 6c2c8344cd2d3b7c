"""Settings for teams, arbitration, money and limits."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from config.section import Section


class TeamSettings(Section):
    facets: list[str] = Field(default=["security", "testing", "performance", "documentation"], min_length=1)
    """The angles that a team works on in parallel."""
    automatic: bool = True
    """Whether the judge may start a team without `/team`."""


class CompareSettings(Section):
    candidates: int = Field(default=2, ge=2, le=3)
    """How many workers answer."""
    topics: list[str] = Field(default_factory=list)
    """A question that holds one of these words is always compared."""
    arbiter: str | None = None
    """The worker that decides, where the level allows it. Default: the router's first choice."""
    low_confidence: float = Field(default=0.6, ge=0, le=1)
    """Below this, the reply says that the arbiter was unsure."""


class BudgetSettings(Section):
    """US dollars, by UTC day and month. Unset means no limit."""

    user_daily: NonNegativeFloat | None = None
    """For each user."""
    user_monthly: NonNegativeFloat | None = None
    """For each user."""
    chat_daily: NonNegativeFloat | None = None
    """For each chat."""
    chat_monthly: NonNegativeFloat | None = None
    """For each chat."""
    company_daily: NonNegativeFloat | None = None
    """For everyone together."""
    company_monthly: NonNegativeFloat | None = None
    """For everyone together."""


class LimitSettings(Section):
    message_characters: PositiveInt = 250_000
    """The longest request, with its quote and the text of its files."""
    history_characters: PositiveInt = 2_000_000
    """All the text of an API request, with its history and tools."""
    messages_per_minute: PositiveInt = 60
    """For each Telegram user."""
    file_megabytes: PositiveFloat = 20
    """The largest file."""
    file_seconds: PositiveFloat = 30
    """The time for reading one file, one scanned page or half a minute of sound, or for one table query."""
    file_memory_megabytes: PositiveInt = 2048
    """The memory that reading one file may take."""
    picture_megapixels: PositiveFloat = 50
    """The largest picture."""
    scanned_pages: PositiveInt = 30
    """The most scanned pages and pictures in one file."""
    audio_minutes: PositiveFloat = 15
    """The longest recording."""
    table_cells: PositiveInt = 3_000_000
    """The most cells in one workbook or CSV file."""
    ask_first_seconds: PositiveFloat = 120
    """A local job estimated to take longer than this asks before it starts."""
