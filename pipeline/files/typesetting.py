"""Undoes what a PDF's layout does to words: the guard masks a name only if it stands in one piece."""

import re
import unicodedata

from pipeline.text import HAN_RANGE

_WIDE = f"\u3001-\u303f{HAN_RANGE}\uff01-\uff5e"
_LETTER_SPACED = re.compile(rf"(?<![{_WIDE}])[{_WIDE}](?:[ \u3000]+[{_WIDE}](?![{_WIDE}]))+")
_COLUMN_GAP = re.compile(f"[{HAN_RANGE}] +[{HAN_RANGE}]")
_CHINESE_BREAK = re.compile(rf"[{HAN_RANGE}]\n[{_WIDE}]")
_HYPHEN_BREAK = re.compile(r"(?<=[0-9A-Za-z]-)\n(?=[0-9A-Za-z])")
_SHORTEST_WRAPPED_LINE = 8
# Fonts share one glyph between a character and its radical, and PDF writers often name the radical.
_RADICALS = zip(
    map(ord, "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰"),
    "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙",
    strict=True,
)
_GLYPH_FORMS = (*range(0x2E80, 0x2FE0), *range(0xF900, 0xFB07))
_CHARACTERS = {code: unicodedata.normalize("NFKC", chr(code)) for code in _GLYPH_FORMS} | dict(_RADICALS)


def as_typed(page: str) -> str:
    lines = [
        _LETTER_SPACED.sub(lambda run: "".join(run[0].split()), line.strip())
        for line in page.translate(_CHARACTERS).splitlines()
    ]
    ends = (
        "" if _wraps(line, following) else "\n"
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
    )
    return _HYPHEN_BREAK.sub("", "".join(map(str.__add__, lines, ends))).strip()


def _wraps(line: str, following: str) -> bool:
    """Chinese prose breaks anywhere. Table rows and short list items end where their line does."""
    if not _CHINESE_BREAK.match(f"{line[-1:]}\n{following}") or _COLUMN_GAP.search(f"{line}\n{following}"):
        return False
    is_vertical = len(line) == len(following) == 1
    return is_vertical or len(line) >= _SHORTEST_WRAPPED_LINE
