"""Finds the people and teams that a request names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from pipeline.guard.normalise import Folded
from pipeline.store.colleagues import Colleague
from pipeline.text import HAN_RANGE
from pipeline.tools.calendar.event import Person
from pipeline.tools.calendar.keywords import any_of
from pipeline.tools.times.patterns import CONSUMED
from pipeline.tools.times.reading import normalise
from pipeline.tools.words import content_words, occurrences

_OWN_TEAM = any_of(
    r"\b(?:the|my|our) (?:whole |entire )?team(?:mates)?\b", "团队|全组|组员|小组|(?<![a-z] )team"
)
_LINK = (
    r"\b(?:with|w/?|invite|inviting|meet|see|seeing|call|tell|notify|message|remind|ping|let)|[和跟与约找请]"
)
_AFTER_LINK = re.compile(rf"(?:{_LINK}) ?$", re.ASCII)
_IN_COMPANY = re.compile(r"(?:\b(?:with|w/?|meet(?:ing)?|seeing|call(?:ing)?)|[和跟与约见]) ?$", re.ASCII)
JOINT = re.compile(r" ?(?:,? and |[,&+/、和跟与及]) ?")
_AS_A_TOPIC = re.compile(r"(?:\b(?:about|re|on|of|discuss|without)|讨论|关于) ?$", re.ASCII)
_WESTERN_NAME = re.compile(r"(?=\b((?:(?:dr|mrs?|ms|prof)\.? )?[a-z][a-z-]+)( [a-z][a-z-]+)?)", re.ASCII)
_TITLE = "老师|经理|总监|总|先生|小姐|医生|医师|教授|主任|律师|董"
_OTHER_NAME = any_of(
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<!\w)@\w{3,}",
    f"(?<=[和跟与约找请、])[^\x00-\x7f和跟与约找请、]{{1,3}}?(?:{_TITLE})",
)
_HAN_NAME = re.compile(f"[{HAN_RANGE}]{{3}}")
# Where the grammar puts the person who is asked about: "is X free", "X's calendar", "X 有空嗎".
_ASKED_ABOUT = any_of(
    r"\b(?:is|are|will|does|do|has) (?!i\b|we\b|there\b)((?:[a-z.]+ ){0,2}?[a-z.]+) "
    r"(?:be )?(?:free|busy|available|have|got)\b",
    r"\b((?:my )?[a-z]+)'s \W*(?:calendar|diary|schedule|agenda|availability|meetings|day|week)\b",
    f"([^{CONSUMED} ,问查看下的我和跟与约见]{{0,2}}(?:{_TITLE}|老板|主管)|[他她]们?)[{CONSUMED} ]*[有忙的在]",
)
_PARTS_OF_A_CALENDAR = content_words("day week month hour slot lunch lunchtime schedule diary agenda still")


@dataclass(frozen=True, repr=False)
class Mention:
    start: int
    end: int
    people: tuple[Person, ...]
    is_team: bool = False


def people_of(mentions: Iterable[Mention]) -> tuple[Person, ...]:
    return tuple(dict.fromkeys(person for mention in mentions for person in mention.people))


class Directory:
    """The colleagues and teams that one asker can name."""

    def __init__(self, colleagues: Sequence[Colleague], teams: Mapping[str, list[str]], asker: str) -> None:
        self._asker = asker
        self._by_user = {each.user: each for each in colleagues}
        self._by_spelling: dict[str, list[Colleague]] = {}
        for colleague in colleagues:
            for spelling in _spellings(colleague):
                self._by_spelling.setdefault(spelling, []).append(colleague)
        self._teams = {normalise(name): list(map(self._member, members)) for name, members in teams.items()}

    def mentions(self, folded: Folded, text: str, guesses: Iterable[str] = ()) -> list[Mention]:
        """`text` is the folded text, less its times and rooms. A guess counts only if it stands there."""
        known = [*self._colleagues(text), *self._team_mentions(text)]
        strangers = [
            Mention(start, end, (Person(folded.original_of(start, end)),))
            for start, end in _possible_names(folded, text, guesses)
        ]
        kept: list[Mention] = []
        # The longest wins, so that Tom Hanks is not taken for the Tom of this company.
        for each in sorted([*known, *strangers], key=lambda mention: (mention.start, -mention.end)):
            before, last = text[: each.start], kept[-1].end if kept else 0
            if each.start < last or text.startswith(("'s", "的"), each.end) or _AS_A_TOPIC.search(before):
                continue
            linked = _AFTER_LINK.search(before) or (kept and JOINT.fullmatch(before[last:]))
            # Will, May and Sales are ordinary words too.
            spelled_as_name = not folded.original_of(each.start, each.end).islower() or each.start == 0
            if linked or (each in known and (spelled_as_name or "team" in text[each.start : each.end])):
                kept.append(each)
        return kept

    def calendar_owners(self, folded: Folded, text: str, guesses: Iterable[str]) -> tuple[Person, ...]:
        """Whose calendar is asked about, if not the asker's: "is Tom free", but not "lunch with Tom"."""
        spans = [match.span() for guess in guesses for match in occurrences(normalise(guess), text)]
        for match in _ASKED_ABOUT.finditer(text):
            start, end = match.span(match.lastindex or 0)
            if content_words(text[start:end]) - _PARTS_OF_A_CALENDAR or text[start:end] in (
                "they",
                "他",
                "她",
            ):
                spans.append((start, end))
        known = [*self._colleagues(text), *self._team_mentions(text)]
        unknown = [
            Mention(start, end, (Person(folded.original_of(start, end)),))
            for start, end in spans
            if not any(each.start < end and start < each.end for each in known)
        ]
        owners, last, is_company = [], 0, False
        for each in sorted([*known, *unknown], key=lambda mention: (mention.start, -mention.end)):
            if each.start >= last:
                before = text[: each.start]
                if not (last and JOINT.fullmatch(before[last:])):
                    is_company = bool(_IN_COMPANY.search(before))
                if not is_company or text.startswith("'s", each.end):
                    owners.append(each)
                last = each.end
        return people_of(owners)

    def _colleagues(self, text: str) -> Iterator[Mention]:
        for spelling, colleagues in self._by_spelling.items():
            for match in occurrences(spelling, text):
                others = [each for each in colleagues if each.user != self._asker]
                yield Mention(*match.span(), (_person(spelling, others),) if others else ())

    def _team_mentions(self, text: str) -> Iterator[Mention]:
        for name, members in self._teams.items():
            pattern = rf"(?<![a-z0-9])(?:the )?{re.escape(name)}(?: ?(?:team|团队|组|部门?))?(?![a-z0-9])"
            for match in re.finditer(pattern, text):
                yield Mention(*match.span(), self._without_asker(members), is_team=True)
        own = [members for members in self._teams.values() if any(m.user == self._asker for m in members)]
        for match in _OWN_TEAM.finditer(text):
            yield Mention(*match.span(), self._without_asker(list(chain(*own))), is_team=True)

    def _without_asker(self, people: list[Person]) -> tuple[Person, ...]:
        return tuple(dict.fromkeys(each for each in people if each.user != self._asker))

    def _member(self, name: str) -> Person:
        found = [self._by_user[name]] if name in self._by_user else self._by_spelling.get(normalise(name), [])
        return _person(name, found)


def _person(name: str, colleagues: list[Colleague]) -> Person:
    if len(colleagues) == 1:
        return Person(colleagues[0].name, colleagues[0].user)
    labels = (f"{each.name} (@{each.username})" if each.username else each.name for each in colleagues)
    users = (each.user for each in colleagues)
    return Person(name.title() if colleagues else name, None, tuple(zip(labels, users, strict=True)))


def _spellings(colleague: Colleague) -> set[str]:
    name = normalise(colleague.name)
    parts = name.split()
    spellings = {name, *parts}
    if not name.isascii():
        # Telegram puts the family name last.
        spellings |= {"".join(parts), "".join(parts[::-1])}
        spellings |= {part[1:] for part in parts if _HAN_NAME.fullmatch(part)}
    if colleague.username:
        spellings.add("@" + normalise(colleague.username))
    return {each for each in spellings if (len(each) > 1 and content_words(each)) or each == name}


def _possible_names(folded: Folded, text: str, guesses: Iterable[str]) -> Iterator[tuple[int, int]]:
    for match in _WESTERN_NAME.finditer(text):
        if folded.original_of(*match.span(1)).istitle() and content_words(match[1]):
            has_surname = (
                match[2] and folded.original_of(*match.span(2)).istitle() and content_words(match[2])
            )
            yield match.start(1), match.end(2 if has_surname else 1)
    yield from (match.span() for match in _OTHER_NAME.finditer(text))
    for guess in guesses:
        # A model's "Tom and Priya", or "Tom about pricing", is no name.
        if content_words(guess) and len(guess.split()) <= 2 and not JOINT.search(guess):
            yield from (match.span() for match in occurrences(normalise(guess), text))
