"""Facts about plain text that every layer shares."""

import re

HAN_RANGE = "\u3400-\u9fff"
"""Chinese characters, for use inside a regular expression's brackets."""
HAN = re.compile(f"[{HAN_RANGE}]")


def estimate_tokens(text: str) -> int:
    """A token for three ASCII characters, and a little more than one for each Chinese character."""
    ascii_characters = len(text.encode("ascii", "ignore"))
    return round(ascii_characters / 3 + (len(text) - ascii_characters) * 1.2 + 0.49)
