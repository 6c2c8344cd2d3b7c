"""What the guard says about a text, and what it asks of a judge."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Literal, Protocol

Intent = Literal["query", "codegen", "longform", "calendar", "tool"]
Doubt = Literal["judge_failed", "unsure", "nothing_to_mask"]


class Level(IntEnum):
    """Ordered so that `max` gives the stricter level."""

    C = 0
    B = 1
    A = 2


class Kind(StrEnum):
    """What a finding is. In capitals, the word in its placeholder: `[PERSON_1]`."""

    PERSON = "person"
    ORG = "org"
    PROJECT = "project"
    HOST = "host"
    EMAIL = "email"
    ADDRESS = "address"
    TERM = "term"
    AMOUNT = "amount"
    PHONE = "phone"
    ID = "id"
    CARD = "card"
    ACCOUNT = "account"
    SECRET = "secret"


class Reason(StrEnum):
    """Why a text is level A."""

    PARTY = "party"
    IDENTIFIER = "identifier"
    CREDENTIAL = "credential"
    PERSONAL = "personal"
    BUSINESS = "business"


# Hidden from the local model too, and never shown in a chat.
SEALED_KINDS = frozenset({Kind.PHONE, Kind.ID, Kind.CARD, Kind.ACCOUNT, Kind.SECRET})


@dataclass(frozen=True, slots=True)
class Finding:
    start: int
    end: int
    value: str = field(repr=False)
    kind: Kind
    level: Level
    source: str
    """The rule's name, `glossary`, `encoder` or `vault`."""
    confidence: float = 1.0


@dataclass(frozen=True)
class Opinion:
    """One judge's reading. Offsets are into the text that the judge was given."""

    level: Level
    unsure: bool = False
    findings: tuple[Finding, ...] = ()
    intent: Intent | None = None
    need_team: bool = False
    cross_tool: bool = False
    reasons: frozenset[Reason] = frozenset()
    amounts: tuple[Finding, ...] = ()
    leans: bool = True


class Judge(Protocol):
    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        """Reads all of the text on this company's machines. Any exception keeps the text local.

        `previous` is the asker's last message, which the text may continue. With `sensitive`, the text
        is about to be masked and sent whatever its level, so every doubtful string is reported.
        """


@dataclass(frozen=True)
class Verdict:
    level: Level
    findings: tuple[Finding, ...] = ()
    """In order, and not overlapping."""
    doubt: Doubt | None = None
    intent: Intent = "query"
    need_team: bool = False
    cross_tool: bool = False
    reasons: frozenset[Reason] = frozenset()
    """Why the level is A or, for a text that the judge is unsure of, why it might be."""
    amounts: tuple[Finding, ...] = ()
    """Sums, prices and rates. They raise no level, and overlap no finding."""
    leans: bool = True
    """Whether the text needs the asker's earlier messages to be understood. True when in doubt."""

    @property
    def may_leave(self) -> bool:
        return self.level < Level.A and self.doubt is None
