"""Which of the asker's events a description means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pipeline.tools.calendar.event import Event
from pipeline.tools.calendar.keywords import EVERY, ONE_TO_ONE, any_of
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.calendar.request import Target
from pipeline.tools.times.reading import normalise, read_time
from pipeline.tools.times.when import HOUR, When, on
from pipeline.tools.words import content_words

_ONE_TO_ONE_WORD = "1:1"
_PLACES = {
    0: any_of(r"\b(?:first|1st|next)\b|第[一1]|下一?[个场]"),
    1: any_of(r"\b(?:second|2nd)\b|第[二2]"),
    2: any_of(r"\b(?:third|3rd)\b|第[三3]"),
    3: any_of(r"\b(?:fourth|4th)\b|第[四4]"),
    4: any_of(r"\b(?:fifth|5th)\b|第[五5]"),
    -1: any_of(r"\blast\b|最后"),
}
_IN_TWO_PARTS = re.compile(r"\b([a-z]+)[ -](up|off|hands)\b")
_NUMBER_IN_LIST = re.compile(r"\W*(?:number |no\.? ?)?([1-9]\d?)\W*")
_ABOUT_EVENTS = content_words(
    """anymore attendee everybody everyone folk guest invitee participant people thing
    upcoming other session slot need want like booking note message reminder 大家 所有 全部"""
)


@dataclass(frozen=True, repr=False)
class Matches:
    events: list[Event]
    sure: bool
    """False when the asker must choose among them."""


def describe(parsed: ParsedText) -> Target:
    subject = parsed.subject
    place = next((place for place, words in _PLACES.items() if words.search(subject)), None)
    if number := _NUMBER_IN_LIST.fullmatch(parsed.text):
        return Target(place=int(number[1]) - 1)
    for pattern in (EVERY, *_PLACES.values()):
        subject = pattern.sub(" ", subject)
    words = content_words(subject) - _ABOUT_EVENTS | content_words(parsed.room or "") | _kind_of(parsed.text)
    # "stand up" and "stand-up" are the standup.
    words |= {first + second for first, second in _IN_TWO_PARTS.findall(subject) if first in words}
    every = bool(EVERY.search(parsed.time.rest)) and not re.search(
        r"\bno\b|\bnot\b|except|but\b|除了", subject
    )
    return Target(parsed.time.when, frozenset(words), place, every)


def find(target: Target, own: Sequence[Event], shown: Sequence[str], now: datetime) -> Matches:
    """`own` is earliest first."""
    in_view = [event for id in shown for event in own if event.id == id]
    at_that_time = [event for event in own if is_at(event, target.when, now)]
    if in_view and not target.when.span:
        if len(in_view) < len(shown) and target.place is not None:
            return Matches(in_view, sure=False)  # The numbers have shifted since the list was shown.
        fitting = best(target, [event for event in in_view if event in at_that_time], now)
        if fitting and (found := _chosen(target, fitting)).sure:
            return found
    fitting = best(target, at_that_time, now)
    if target.when.clock:
        # An hour says enough by itself, and "my 2pm" is today's if there is one.
        fitting = fitting or at_that_time
        fitting = [each for each in fitting if is_at(each, on(now.date()), now)] or fitting
    if fitting and not target.when.names_a_time and _is_another_name(target.words, fitting[0], now):
        return Matches(fitting, sure=False)
    if fitting:
        return _chosen(target, fitting)
    return Matches(best(target, own, now) or at_that_time, sure=False)


def best(target: Target, events: Sequence[Event], now: datetime) -> list[Event]:
    """Those that fit the words best. All, if there are no words."""
    scores = [_score(target.words, event, now) for event in events]
    highest = max(scores, default=0)
    return [
        event
        for event, score in zip(events, scores, strict=True)
        if not target.words or (score and score == highest)
    ]


def is_at(event: Event, when: When, now: datetime) -> bool:
    start = event.start.astimezone(now.tzinfo)
    minutes = start.hour * HOUR + start.minute
    if when.span and not when.span[0] <= start.date() <= when.span[1]:
        return False
    if when.clock and not when.until:
        return minutes in ([when.time_of_day] if when.period else when.clock.readings())
    if when.clock and (first := when.time_of_day) is not None:
        return first <= minutes < first + (when.length or 0)
    return not when.period or when.period[0] <= minutes < when.period[1]


def _chosen(target: Target, events: list[Event]) -> Matches:
    if target.place is not None and target.place < len(events):
        return Matches([events[target.place]], sure=True)
    return Matches(events, sure=target.place is None and (len(events) == 1 or target.every))


def _kind_of(text: str) -> set[str]:
    return {_ONE_TO_ONE_WORD} if ONE_TO_ONE.search(text) else set()


def _score(words: frozenset[str], event: Event, now: datetime) -> int:
    """A word of the title tells more than a guest's name, which many events share."""
    around = _words_around(event)
    title = _title_words(event, now) | {re.sub("[ -]", "", normalise(event.title))}
    return 2 * len(words & (title - around)) + len(words & around)


def _is_another_name(words: frozenset[str], event: Event, now: datetime) -> bool:
    """The sales review is not the design review: each has a word that the other lacks."""
    around, title = _words_around(event), _title_words(event, now)
    is_run_together = re.sub("[ -]", "", normalise(event.title)) in words
    return not is_run_together and bool(words - title - around) and bool(title - words - around)


def _title_words(event: Event, now: datetime) -> set[str]:
    return content_words(read_time(event.title, now).rest) | _kind_of(normalise(event.title))


def _words_around(event: Event) -> set[str]:
    return content_words(" ".join([event.room or "", *(guest.name for guest in event.guests)]))
