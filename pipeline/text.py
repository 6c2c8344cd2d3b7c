"""Facts about plain text that every layer shares."""

import asyncio
import re
from collections.abc import Callable
from typing import TypeVar

HAN_RANGE = "\u3400-\u9fff"
"""Chinese characters, for use inside a regular expression's brackets."""
HAN = re.compile(f"[{HAN_RANGE}]")

T = TypeVar("T")
# Below this, the hop to a thread costs more than the work.
_LONG = 4000


def estimate_tokens(text: str) -> int:
    """A token for three ASCII characters, and a little more than one for each Chinese character."""
    if text.isascii():
        return round(len(text) / 3 + 0.49)
    ascii_characters = len(text.encode("ascii", "ignore"))
    return round(ascii_characters / 3 + (len(text) - ascii_characters) * 1.2 + 0.49)


def well_formed(text: str) -> str:
    """Of the same length. JSON can carry half a surrogate pair, which nothing can encode."""
    return text.encode(errors="replace").decode()


def starts_a_formula(cell: str) -> bool:
    """Whether a spreadsheet would run the cell of a CSV file."""
    return cell.lstrip().startswith(tuple("=+-@＝＋－＠")) or cell.startswith(("\t", "\r"))


def ends_of(text: str, length: int) -> str:
    """The first and last `length` characters, since a request stands before or after its paste."""
    return text if len(text) <= 2 * length else f"{text[:length]}\n…\n{text[-length:]}"


async def off_loop_if_long(work: Callable[[str], T], text: str) -> T:
    """Keeps work on a long text from holding up other chats."""
    return await asyncio.to_thread(work, text) if len(text) > _LONG else work(text)
