"""How a placeholder is written, and how models restyle it."""

import re

from pipeline.guard.verdict import Kind

BLANK = "\ufffc"

_UPPER = "|".join(kind.name for kind in Kind)
_TITLE = "|".join(kind.name.title() for kind in Kind)
_NUMBER = "[1-9][0-9]{0,5}"
# Without a number, and before a value, it is somebody's label: "[PHONE] 2712 3456".
_EXACT = re.compile(rf"\[(?:{_UPPER})(?:_{_NUMBER}\]|\](?! ?[:：=\d+(]))")

# A backslash belongs to the placeholder only if both brackets have one: C:\Users\[PERSON_1] keeps its own.
ANY_STYLE = re.compile(
    rf"(?P<escaped>\\)?[\[【［〔] ?(?P<kind>{_UPPER}|{_TITLE})(?:\\?[_＿-]| )?0?(?P<number>{_NUMBER}) ?"
    r"(?(escaped)\\)[\]】］〕]"
    rf"|(?<![A-Za-z0-9])(?<![A-Z0-9]_)(?P<bare_kind>{_UPPER})\\?_(?P<bare_number>{_NUMBER})"
    r"(?![A-Za-z0-9]|_[A-Z0-9])"
)
_UNFINISHED = re.compile(
    r"(?:\\?[\[【［〔] ?[A-Za-z]{0,7}(?:\\?[_＿ -]?\d{0,6} ?\\?)|(?<![A-Za-z])[A-Z]{1,7}\\?_?\d{0,6}_?)\Z"
)
_LONGEST = 24


def numbered(kind: Kind, number: int) -> str:
    return f"[{kind.name}_{number}]"


def unnumbered(kind: Kind) -> str:
    """For a value that no vault holds."""
    return f"[{kind.name}]"


def canonical(match: re.Match[str]) -> str:
    """The placeholder that a match of `ANY_STYLE` stands for."""
    return numbered(kind_of(match), int(match["number"] or match["bare_number"]))


def kind_of(match: re.Match[str]) -> Kind:
    return Kind((match["kind"] or match["bare_kind"]).lower())


def blank_out(text: str) -> str:
    """The same length, with nothing left to find inside a placeholder."""
    return _EXACT.sub(lambda match: BLANK * len(match[0]), text)


def without_unfinished(text: str) -> str:
    """Drops an ending that may yet become a placeholder: `[PERSON_1` could be `[PERSON_12]`."""
    unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST, 0))
    return text[: unfinished.start()] if unfinished else text
