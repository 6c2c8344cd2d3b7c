"""Markdown as Telegram's text and entities, in pieces that fit a message."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from telegramify_markdown import MessageEntity, RenderConfig, convert, split_entities, utf16_len

from pipeline.text import well_formed

MESSAGE_UNITS = 4096
MOST_ENTITIES = 100

# The converter would take these signs for markup. Noncharacters of the same width stand in while it runs.
_LITERAL = re.compile(
    r"""[<$&] | \|\|                     # List<int>, $5 or $6, a || b
    | (?<=[^\W_]|\))\*(?=[^\W_]|\()      # 2*3*4, (a+b)*(c+d)
    | \(\*\)                             # COUNT(*)
    | (?<!\w)__[a-z_]{1,30}__            # __init__
    | \\(?![_*\[\]`|\#]) | \\\*(?=\.\w)  # \d+\.\d+, logs\*.txt
    """,
    re.VERBOSE,
)
_SIGNS, _STAND_INS = "<$&|*_\\", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6"
_HIDE, _SHOW = str.maketrans(_SIGNS, _STAND_INS), str.maketrans(_STAND_INS, _SIGNS)
# Markdown sees no bold in `**注意：**這裡`, where punctuation meets a letter. Padding keeps them apart.
_BOLD = re.compile(r"\*\*([^\s*](?:[^*\n]{0,200}[^\s*])?)\*\*")
_PADDING = "\ufdd7"
_MARKUP = re.compile(r"[*_`~|\\]|\]\(|^[ \t]*[#>+-]", re.MULTILINE)
_DEEPLY_NESTED = re.compile(r"(?:\s*(?:>|[-*+]\s|\d+[.)]\s)){10}")
_LARGEST_TABLE = 200_000
_WORD = re.compile(r"[^\W_]+")
_WEB_ADDRESS = re.compile(r"https?://[^\s/]+\.[^\s/]+(/\S*)?")
_STYLES = ("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "blockquote")


@dataclass(frozen=True, repr=False)
class Formatted:
    text: str
    entities: tuple[MessageEntity, ...] = ()

    def followed_by(self, paragraph: str, style: str, bold: re.Pattern[str] | None = None) -> "Formatted":
        if not paragraph:
            return self
        start = f"{self.text}\n\n" if self.text else ""
        entities = [*self.entities, MessageEntity(style, utf16_len(start), utf16_len(paragraph))]
        for match in bold.finditer(paragraph) if bold else ():
            offset = utf16_len(start + paragraph[: match.start()])
            entities.append(MessageEntity("bold", offset, utf16_len(match[0])))
        return Formatted(start + paragraph, tuple(entities))


def is_plain(markdown: str) -> bool:
    """Whether it is shown as it stands."""
    return not _MARKUP.search(markdown)


def render(markdown: str, redact: Callable[[str], str]) -> Formatted:
    """`markdown` has passed the relay gate. Taking the markup out may join what the gate saw apart."""
    markdown = well_formed(markdown)
    if _would_swell(markdown):
        return Formatted(markdown)
    text, entities = _converted(markdown)
    if (safe := redact(text)) != text:
        return Formatted(safe)
    links = [entity.url for entity in entities if entity.url]
    kept = " ".join([text, *links, *(entity.language or "" for entity in entities)])
    lossy = not text.strip() or any(word not in kept for word in set(_WORD.findall(markdown)))
    swollen = len(text) > 2 * len(markdown) + MESSAGE_UNITS
    if lossy or swollen or any(redact(link) != link for link in links):
        return Formatted(markdown)
    return Formatted(text, tuple(entities))


def split(whole: Formatted, units: int = MESSAGE_UNITS) -> list[Formatted]:
    pieces = split_entities(well_formed(whole.text), list(whole.entities), units)
    return [Formatted(text, _most_needed(entities)) for text, entities in pieces]


def _most_needed(entities: list[MessageEntity]) -> tuple[MessageEntity, ...]:
    """Telegram ignores all past its limit. A link's address is nowhere else, and code needs its spacing."""
    needed = sorted(entities, key=lambda entity: entity.type not in ("text_link", "pre"))[:MOST_ENTITIES]
    return tuple(sorted(needed, key=lambda entity: (entity.offset, -entity.length)))


def _would_swell(markdown: str) -> bool:
    """The converter indents each level of a list and pads each cell of a table, in quadratic space."""
    lines = markdown.splitlines()
    widest_row = max((len(line) for line in lines if "|" in line), default=0)
    return widest_row * len(lines) > _LARGEST_TABLE or any(map(_DEEPLY_NESTED.match, lines))


def _converted(markdown: str) -> tuple[str, list[MessageEntity]]:
    config = RenderConfig.isolated()
    config.cite_expandable = False
    config.markdown_symbol.unordered_list_item = "•"
    for level in range(1, 5):
        setattr(config.markdown_symbol, f"heading_level_{level}", "")
    hidden = _LITERAL.sub(lambda match: match[0].translate(_HIDE), markdown)
    padded = _BOLD.sub(_padded, hidden)
    text, entities = convert(padded, latex_escape=False, config=config)
    shown = text.replace(_PADDING, "").rstrip()
    moved = _offsets_without_padding(text, utf16_len(shown))
    kept = [
        entity.copy_with(
            offset=moved(entity.offset),
            length=length,
            url=entity.url and _restored(entity.url),
            language=entity.language and _restored(entity.language),
        )
        for entity in entities
        if (length := moved(entity.offset + entity.length) - moved(entity.offset)) > 0
        and (entity.type in _STYLES or _WEB_ADDRESS.fullmatch(entity.url or ""))
    ]
    return _restored(shown), kept


def _padded(bold: re.Match[str]) -> str:
    inside = bold[1]
    return bold[0] if (inside[0] + inside[-1]).isalnum() else f"**{_PADDING}{inside}{_PADDING}**"


def _offsets_without_padding(text: str, end: int) -> Callable[[int], int]:
    pads = list(accumulate(utf16_len(piece) + 1 for piece in text.split(_PADDING)[:-1]))
    return lambda offset: min(offset - bisect_right(pads, offset), end)


def _restored(text: str) -> str:
    return text.replace(_PADDING, "").translate(_SHOW)
