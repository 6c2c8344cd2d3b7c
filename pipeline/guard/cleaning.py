"""Cleans text on every way in, so that nothing is sent which its sender could not see.

Only what carries no meaning is removed. A spelt-out `\\033[31m` may be what the question is about, so it
stays, and the guard reads through it: see `disguises`.
"""

import re

from pipeline.guard.disguises import CONTROLS, TAGS, TERMINAL_CODE, untagged
from pipeline.text import well_formed

_SELECTOR = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_UNSEEN = re.compile(
    rf"{TERMINAL_CODE}|[^\n\x08]\x08|[{CONTROLS}]"  # A terminal makes bold type by striking a letter twice.
    "|[\u200b\u202d\u202e\u2060-\u2064\ufeff\U000e0001]"
    f"|(?<=[{_SELECTOR}])[{_SELECTOR}]+"  # One selects a glyph. A row of them can spell a message.
)
_FLAG_OR_TAGS = re.compile(
    f"(?P<flag>🏴[\U000e0061-\U000e007a]{{4,6}}\U000e007f)|(?P<tags>[{TAGS}]+)\U000e007f?"
)


def clean(text: str) -> str:
    # JSON can carry half a surrogate pair, which no encoder downstream accepts.
    text = _UNSEEN.sub("", well_formed(text))
    return _FLAG_OR_TAGS.sub(lambda run: run["flag"] or untagged(run["tags"]), text)
