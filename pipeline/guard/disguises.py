"""Finds what a model reads through and a pattern does not: terminal codes, encodings, look-alikes, markup.

Each is reported as an edit, the span with what it reads as, so that a finding maps back to the text as typed.
"""

import base64
import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from pipeline.guard.line_numbers import find_line_numbers
from pipeline.guard.normalise import Edit, Span
from pipeline.guard.spans import SpanSet, apply_edits
from pipeline.text import HAN, HAN_RANGE

Form = tuple[str, Callable[[str], str]]
"""A pattern with no groups, and how to read its match. A reader that raises `ValueError` declines."""

TERMINAL_CODE = r"(?:\x1b\[|\x9b)[0-?]{0,64}[@-~]|\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|\x1b[()][0-B]"
CONTROLS = r"\x00-\x08\x0e-\x1b\x7f"
TAGS = "\U000e0020-\U000e007e"
"""Invisible copies of the ASCII characters."""

_SPELT_ESCAPE = (
    r"\\{1,2}(?:e|E|0?33|x1[bB]|u001[bB]|u\{1[bB]\})|\^\[|<?ESC>?|<0x1[bB]>|#033|%1[bB]|&#(?:27|x1[bB]);"
    r"|`e|[␛←\ufffd]"
)
_INVISIBLE = "\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\u20e3\u3164\ufe00-\ufe0f\ufeff"
_ENCLOSED = "²³¹⁰⁴-⁹₀-₉①-⓿❶-➓㊀-㊈\U0001f100-\U0001f10c\U0001f130-\U0001f189"
_LATIN_OF = dict(
    zip(
        "АВЕКМНОРСТУХЅІЈаеорсухѕіјԁԛԝһΑΒΕΖΗΙΚΜΝΟΡΤΥΧοᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢ",
        "ABEKMHOPCTYXSIJaeopcyxsijdqwhABEZHIKMNOPTYXoabcdefghijklmnopqrstuvwyz",
        strict=True,
    )
)
_LOOKALIKES = "".join(_LATIN_OF)
_HIGH_BYTES = "\x80-\xff" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")

_DIGIT_OF = {
    word: str(digit)
    for digit, words in enumerate((
        "zero 零 〇", "one 一 幺 壹", "two 二 兩 两 貳 贰", "three 三 參 叁", "four 四 肆",
        "five 五 伍", "six 六 陸 陆", "seven 七 柒", "eight 八 捌", "nine 九 玖",
    ))
    for word in words.split()
}  # fmt: skip
DIGIT_WORD = "|".join(rf"\b{word}\b" if word.isascii() else word for word in _DIGIT_OF)
_DIGIT_WORD = re.compile(DIGIT_WORD)
_HAN_DIGITS = "".join(word for word in _DIGIT_OF if not word.isascii())
_INLINE_TAGS = "[abius]|em|strong|code|span|font|mark|ins|del|sub|sup|wbr|tg-spoiler"


def untagged(tags: str) -> str:
    return "".join(chr(ord(tag) & 0x7F) for tag in tags)


def _nothing(_markup: str) -> str:
    return ""


def _unenclosed(character: str) -> str:
    number = unicodedata.numeric(character, None)
    return unicodedata.name(character)[-1] if number is None else str(int(number))


def _readable(data: bytes) -> str:
    text = data.decode()
    if not "".join(text.split()).isprintable():
        raise ValueError("binary data")
    return text


def _from_base64(run: str) -> str:
    run = "".join(run.split()).rstrip("=")
    return _readable(base64.b64decode(run + "=" * (-len(run) % 4)))


def _from_hex(run: str) -> str:
    return _readable(bytes.fromhex(re.sub(r"\\x|=", "", run)))


def _from_wrong_code_page(run: str) -> str:
    """Chinese that was opened as Windows-1252. Accented words are made of the same bytes, but of letters."""
    data = b"".join(each.encode("latin-1" if each <= "\xff" else "cp1252") for each in run)
    for encoding in ("utf-8", "gb2312", "big5") if len(set(run)) > 2 and not run.isalpha() else ():
        with suppress(UnicodeDecodeError):
            if len(HAN.findall(text := data.decode(encoding))) * 3 >= len(text) * 2:
                return text
    raise ValueError("not Chinese")


def _spelled_digits(words: str) -> str:
    return _DIGIT_WORD.sub(lambda word: _DIGIT_OF[word[0]], words.lower().replace(", ", " ")).replace(" ", "")


class _Forms:
    def __init__(self, first_characters: str, *forms: Form) -> None:
        """`first_characters` lets the search skip most positions with one test."""
        self._readers = [reader for _, reader in forms]
        self._any = re.compile(f"(?={first_characters})(?:{'|'.join(f'({form[0]})' for form in forms)})")

    def find(self, text: str) -> Iterator[Edit]:
        position = 0
        while match := self._any.search(text, position):
            position = match.end()
            try:
                plain = self._readers[(match.lastindex or 1) - 1](match[0])
            except ValueError:
                position = max(match.start() + 1, position - len("ESC"))  # Its end may begin another form.
                continue
            if plain != match[0]:
                yield (*match.span(), plain)


_DISGUISES = _Forms(
    rf"[^a-zA-Z0-9 {HAN_RANGE}]|E|[A-Za-z0-9+/]{{8}}",
    (rf"{TERMINAL_CODE}|(?:{_SPELT_ESCAPE})(?:\[[0-9;?]{{0,32}}[A-Za-z]|\(B)", _nothing),
    # Copying from a terminal often drops the escape character alone.
    (r"\[\d{1,3}(?:[;:]\d{1,3}){0,12}[mKGJ](?:\[K)?|\[m(?:\[K|(?![a-z\]]))", _nothing),
    (f"[{CONTROLS}{_INVISIBLE}]+", _nothing),
    (f"[{TAGS}]", untagged),
    (f"[{_ENCLOSED}]", _unenclosed),
    (
        rf"(?<=[A-Za-z0-9])[{_LOOKALIKES}]+|(?<![{_LOOKALIKES}])[{_LOOKALIKES}]+(?=[A-Za-z0-9])|[ᴀ-ᴢ]",
        lambda run: "".join(_LATIN_OF.get(letter, letter) for letter in run),
    ),
    (r"\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}", lambda escape: chr(int(escape[2:], 16))),
    (r"(?i:%0[9ad]|%[2-7][0-9a-f]|%[cd][0-9a-f]%[89ab][0-9a-f]|%e[0-9a-f](?:%[89ab][0-9a-f]){2})", unquote),
    (r"&(?:#[0-9]{1,6}|#[xX][0-9a-fA-F]{1,5}|[a-z]{2,8});", html.unescape),
    (r"(?:\\x|=)(?:[2-7][0-9A-Fa-f](?=\\x)|[eE][0-9A-Fa-f](?:(?:\\x|=)[89ABab][0-9A-Fa-f]){2})", _from_hex),
    (r"\\x[2-7][0-9A-Fa-f]|\b(?:[0-9a-f]{2}){9,}\b|\b(?:[0-9A-F]{2}){9,}\b", _from_hex),
    (
        r"(?<![A-Za-z0-9+/])(?:(?:[A-Za-z0-9+/]{64,76}\r?\n)+[A-Za-z0-9+/]+|[A-Za-z0-9+/]{12,}"
        r"|[A-Za-z0-9+/]{10,11}(?==)|(?<=\?[bB]\?)[A-Za-z0-9+/]{8})={0,2}",
        _from_base64,
    ),
    (f"(?:[ä-é][{_HIGH_BYTES}]{{2}}){{2,}}|(?:[\xa1-\xf9][@-~\xa1-\xfe]){{2,}}", _from_wrong_code_page),
)
_MARKUP = _Forms(
    rf"[\\<`~|*_\[\]\n0-9A-Z{''.join(word[0] for word in _DIGIT_OF)}]",
    (r"\\[nrt]|<br ?/?>", lambda escape: "\t" if escape == r"\t" else "\n"),
    (r"\\[!-/:-@\[-`{-~]", lambda escape: escape[1]),
    (rf"</?(?:{_INLINE_TAGS})(?: [a-z-]+=[^<>\n]{{1,200}})?>|<!--[^<>\n]{{0,80}}-->", _nothing),
    (r"`+|~~|\|\||(?<=\d-)\n(?=\d)", _nothing),
    # One star between digits multiplies, and so do stars between spaces.
    (r"(?<!\*)(?!(?<=\d)\*\d)(?:(?<=\S)\*{1,3}(?!\*)|\*{1,3}(?=[^\s*]))", _nothing),
    (r"(?<![A-Za-z0-9_])_{1,3}(?!_)|(?<!_)_{1,3}(?![A-Za-z0-9_])", _nothing),
    (r"\[(?=[^\[\]\n]{1,80}\]\()|\]\([^()\n]{0,200}\)", _nothing),
    (rf"(?ai:{DIGIT_WORD})(?:(?:, |[ -])?(?ai:{DIGIT_WORD})){{6,}}", _spelled_digits),
    (rf"(?<=\d)[{_HAN_DIGITS}]{{2,}}|[{_HAN_DIGITS}]{{2,6}}(?=\d)", _spelled_digits),
    (r"(?a:\b[A-Z0-9](?: [A-Z0-9]\b){8,})", lambda spaced: spaced.replace(" ", "")),
    # A long number in text that lost its spaces gets its word edges back.
    (r"(?<=[a-z]{2})[A-Z](?=\d{8})|(?<=[a-z][g-z])\d(?=\d{8})", lambda first: f" {first}"),
    (r"(?<=\d{8})\d(?=[a-f]{0,3}[g-z][a-z])", lambda last: f"{last} "),
)


class Undisguised:
    """A text as a judge should read it. Its markup stays, since that tells code from prose."""

    def __init__(self, original: str) -> None:
        self.edits = list(_DISGUISES.find(original))
        self.text = apply_edits(original, self.edits)
        self._starts: list[int] = []
        self._ends: list[int] = []
        shift = 0
        for start, end, plain in self.edits:
            self._starts.append(start + shift)
            shift += len(plain) - (end - start)
            self._ends.append(end + shift)

    def original_span(self, start: int, end: int) -> Span:
        """A span that touches a disguise's reading takes in the whole disguise."""
        if (before := bisect_right(self._starts, start) - 1) >= 0:
            first, last, _ = self.edits[before]
            start = first if start < self._ends[before] else last + start - self._ends[before]
        if (before := bisect_left(self._starts, end) - 1) >= 0:
            end = self.edits[before][1] + max(end - self._ends[before], 0)
        return start, end


def find_disguises(text: str) -> list[Edit]:
    """Every disguise, line number and piece of markup, in order and apart."""
    plain = Undisguised(text)
    markup = [(*plain.original_span(start, end), reading) for start, end, reading in _MARKUP.find(plain.text)]
    edits = plain.edits
    for more in ([(*span, "") for span in find_line_numbers(text)], markup):
        taken = SpanSet((start, end) for start, end, _ in edits)
        edits = [*edits, *(edit for edit in more if not taken.overlaps(*edit[:2]))]
    return sorted(edits)
