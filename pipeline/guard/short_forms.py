"""The short forms of legal names. Nobody types 嶸曜精密工業股份有限公司 or Quillmere Foods Pte. Ltd. in full.

Forms are cut by shape when the glossary loads. Whether one is an ordinary word is asked only when a text
holds it, which keeps the dictionaries out of the time to load.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from pipeline.guard.glossary_rows import Row
from pipeline.guard.normalise import fold
from pipeline.guard.ordinary_words import (
    chinese_words,
    is_chinese_place,
    is_common_in_chinese,
    is_english_word,
    is_ordinary,
    is_rare_english_word,
    places,
)
from pipeline.guard.term_index import Haystack, Hit, TermIndex
from pipeline.text import HAN, HAN_RANGE

_LEGAL_FORMS = frozenset(
    """ltd limited inc incorporated corp corporation co company llc llp lp plc pte pty pvt sdn bhd berhad tbk
    gmbh ag kg se sa sas sarl srl spa sl bv nv ab as oy oyj aps kk jsc ltda pllc cv""".split()  # noqa: SIM905
)
_LAST_WORDS = frozenset(
    form + dot for form in ("ltd", "limited", "inc", "llc", "gmbh", "bhd") for dot in ("", ".")
)
_ALSO_WORDS = frozenset({"spa", "as", "se", "ab", "sa", "ag"})
"""These end a legal name only in capitals or with dots: Harbour Spa is not Harbour S.p.A."""
_JOINERS = frozenset({"and", "&", "de", "private", "public"})
"""Parts of a longer legal form, as in & Co and Private Limited."""
_GROUP_WORDS = _JOINERS | {"group", "holding", "holdings", "international"}
_BRACKETED = re.compile(r"[(（][^()（）]*[)）]")
_NOTE = re.compile(rf"{_BRACKETED.pattern}| [-–] .*")
_BETWEEN_NAMES = re.compile(
    rf" / |(?<=[{HAN_RANGE}]) ?[/，] ?|[/，] ?(?=[{HAN_RANGE}])|(?<=[{HAN_RANGE}]) (?=[A-Za-z])|"
    rf"(?<=[A-Za-z.]) (?=[{HAN_RANGE}])"
)
_SURNAME_FIRST = re.compile(r"([^\W\d][\w'-]+), ([^\W\d][\w'-]+)")
_WORD = re.compile(r"[^\W_]+")
_LATIN_WORDS = re.compile(r"[A-Za-z0-9][A-Za-z0-9.&'-]*(?:[ ,]+[A-Za-z0-9.&'-]+)+")
_LATIN_NAME = re.compile("[A-Za-z0-9]{3,}")
_CHINESE_LEGAL_FORM = re.compile(
    "(?:集团|控股)*(?:股份)?(?:有限)?(?:责任)?公司|(?:集团|企业社|商行|事务所|工作室|合伙企业|株式会社|有限会社)$"
)
_CHINESE_STATUS = re.compile("(?:财团|社团)法人|株式会社|有限会社|[美日港英德法韩澳]商|英属.{2,6}?商")
_CHINESE_DIVISION = re.compile("(?:[省市县区]|商(?![业贸务事行旅]))(?=..)")
_CHINESE_CITY = re.compile("..[市县](?![场集民])..")
_DEPARTMENT = tuple("部课处组科室厂")
_NEIGHBOURS = 4

Condition = Literal["anywhere", "capitalised", "in_capitals", "between_words", "never"]


class ShortForm(NamedTuple):
    text: str
    is_whole: bool
    """It is all of the firm's own name, so it may consist of several ordinary words."""
    follows_a_place: bool = False
    """It may be the firm's trade instead of its name, as in Taiwan Petrochemical."""


def short_forms(name: str) -> list[str]:
    """Those that can be found in a text, for showing to an admin."""
    return list(dict.fromkeys(form.text for form in _cut(name) if _condition(form) != "never"))


class ShortForms:
    def __init__(self, rows: Iterable[Row]) -> None:
        # Many firms share a first word. One entry for it keeps a text with that word cheap to search.
        self._rows: dict[ShortForm, Row] = {}
        for row in rows:
            if row.kind == "allow":
                continue
            for name in row.names:
                for form in _cut(name):
                    if self._rows.setdefault(form, row).kind != "customer" and row.kind == "customer":
                        self._rows[form] = row
        self.index = TermIndex((form.text, form) for form in self._rows)

    def search(self, haystack: Haystack) -> list[Hit[Row]]:
        return [
            Hit(start, end, self._rows[form])
            for start, end, form in self.index.search(haystack)
            if _counts(_condition(form), haystack.original, start, end)
        ]


def _cut(cell: str) -> Iterator[ShortForm]:
    for name in _names_in(cell):
        if name.text != cell:
            yield name
        if name.text.isascii() or not HAN.search(name.text):
            yield from _cut_latin(name.text)
        elif (latin := _LATIN_WORDS.search(name.text)) and (forms := list(_cut_latin(latin[0]))):
            # Its names in both languages, with nothing between them.
            yield from (*forms, *_cut_chinese(name.text.replace(latin[0], "").strip(" /-,，")))
        else:
            yield from _cut_chinese(name.text)


def _names_in(cell: str) -> Iterator[ShortForm]:
    """A CRM's cell may add a note to the name, or a second name, or put the surname first."""
    plain = " ".join(_NOTE.sub(" " if cell.isascii() else "", cell).split())
    yield ShortForm(plain, True)
    others = [] if cell.isascii() and "/" not in cell else _BETWEEN_NAMES.split(plain)
    if len(others) > 1:
        yield from (ShortForm(name, " " in name) for name in others if len(name) > 1)
    if HAN.search(plain):
        in_brackets = (note[1:-1].strip() for note in _BRACKETED.findall(cell))
        yield from (ShortForm(name, False) for name in in_brackets if name.isascii() and len(name) > 4)
    elif (person := _SURNAME_FIRST.fullmatch(plain)) and not _is_legal_form(person[2]):
        yield ShortForm(f"{person[2]} {person[1]}", True)


def _cut_latin(name: str) -> Iterator[ShortForm]:
    words = name.replace("，", " ").replace(",", " ").split()
    # A branch or a note may follow the legal form.
    del words[
        next((at + 1 for at, word in enumerate(words) if at and word.lower() in _LAST_WORDS), len(words)) :
    ]
    length = len(words)
    while len(words) > 1 and (
        _is_legal_form(words[-1]) or (len(words) < length and words[-1].lower() in _JOINERS)
    ):
        words.pop()
    if len(words) == length and not name.startswith(("PT ", "PT. ")):
        return
    if len(words) > 1 and words[0].lower() in ("the", "pt", "pt."):
        del words[0]
    yield ShortForm(" ".join(words), True)
    while len(words) > 1 and (words[-1].lower() in _GROUP_WORDS or fold(words[-1]) in places()):
        words.pop()
        yield ShortForm(" ".join(words), True)
    if len(words) > 2 and words[1].lower() not in _JOINERS:
        yield ShortForm(" ".join(words[:2]), False)
    if len(words) > 1 and len(words[0]) > 3:
        yield ShortForm(words[0], False)
    if len(words) > 1 and words[0].lower() in places():
        yield from (ShortForm(" ".join(words[1:end]), False, True) for end in (3, 2) if end <= len(words))


@lru_cache(maxsize=1000)
def _is_legal_form(word: str) -> bool:
    plain = word.lower().replace(".", "").replace("/", "")
    if plain in _ALSO_WORDS:
        return word[-1].isupper() or "." in word
    # Pte.Ltd. and Co.Ltd are often written without a space.
    return plain in _LEGAL_FORMS or word.lower().rstrip(".").endswith(".ltd")


def _cut_chinese(name: str) -> Iterator[ShortForm]:
    if len(folded := fold(name)) != len(name):
        name = folded
    status, legal_form = _CHINESE_STATUS.match(folded), _CHINESE_LEGAL_FORM.search(folded)
    if not (status or legal_form):
        return
    start, end = status.end() if status else 0, legal_form.start() if legal_form else len(name)
    if end - start < 2:
        return
    yield ShortForm(name[start:end], True)
    own = start
    while length := _place_length(folded[own:end]):
        own += length
    if own > start:
        yield ShortForm(name[own:end], False)
    if own == start + 2 and own + 2 < end and not is_common_in_chinese(folded[start:own]):
        yield ShortForm(name[start : own + 2], True)  # A small place may be the trade name itself.
    # A trade name of two to four characters comes first, and words of two for the line of business follow.
    for size in (4, 3, 2) if (end - own) % 2 else (4, 2):
        if own + size < end and HAN.match(name, own + size - 1):
            yield ShortForm(name[own : own + size], own == start and size == 4)
    if latin := _LATIN_NAME.match(name, own, end):
        yield ShortForm(latin[0], False)


def _place_length(folded: str) -> int:
    """Of the place that a firm's name begins with, as in 深圳市, 上海 or 新加坡商."""
    for size in (3, 2):
        if len(folded) >= size + 2 and is_chinese_place(folded[:size]):
            return size + bool(_CHINESE_DIVISION.match(folded, size))
    return 3 if _CHINESE_CITY.match(folded) else 0


@lru_cache(maxsize=100_000)
def _condition(form: ShortForm) -> Condition:
    """When a text that holds the form means the firm."""
    folded = fold(form.text)
    if HAN.search(folded):
        if is_ordinary(folded):
            return "never"
        words = chinese_words(folded[:-1] if folded.endswith(_DEPARTMENT) else folded)
        if not form.is_whole and len(folded) > 2 and all(word[1:] and is_ordinary(word) for word in words):
            return "never"
        return "between_words"
    words = _WORD.findall(folded)
    if form.is_whole and form.text.isupper() and 1 < len(form.text) <= 3:
        return "in_capitals"
    if not words or folded in places() or (form.follows_a_place and is_rare_english_word(words[0])):
        return "never"
    if not all(map(is_ordinary, words)):
        return "anywhere" if len(folded) > 3 else "capitalised"
    if not form.is_whole:
        return "never"
    if len(words) < 2:
        return "capitalised" if folded.isalpha() and folded[2:] and not is_english_word(folded) else "never"
    return "capitalised" if len(words) == 2 else "anywhere"


def _counts(condition: Condition, text: str, start: int, end: int) -> bool:
    if condition == "in_capitals":
        return text[start:end].isupper()
    if condition == "capitalised":
        return not any(word[0].islower() for word in _WORD.findall(text[start:end]))
    if condition == "between_words":
        return end - start > 3 or not _splits_a_word(text, start, end)
    return condition == "anywhere"


def _splits_a_word(text: str, start: int, end: int) -> bool:
    """Chinese has no spaces, so a short name turns up by chance: 天一 is not in 今天一起."""
    before, name = fold(text[max(start - _NEIGHBOURS, 0) : start]), fold(text[start:end])
    edges, at = (len(before), len(before) + len(name)), 0
    for word in chinese_words(before + name + fold(text[end : end + _NEIGHBOURS])):
        if any(at < edge < at + len(word) for edge in edges) and is_ordinary(word):
            return True
        at += len(word)
    return False
