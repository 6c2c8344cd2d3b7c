"""Reads a short message as the answer to the bot's question, or as a change to what it just showed."""

from dataclasses import replace

from pipeline.tools.calendar import keywords
from pipeline.tools.calendar.event import Person
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.calendar.people import people_of
from pipeline.tools.calendar.request import CalendarRequest, Target
from pipeline.tools.calendar.targets import describe
from pipeline.tools.words import content_words

_LONGEST_CHOICE_WORDS = 4
_ASIDES = frozenset(["sorry", "oh", "hmm", "mean", "meant", "rather", "tell", "know", "same"])


def continue_request(
    request: CalendarRequest, parsed: ParsedText, *, awaited: bool
) -> CalendarRequest | None:
    """None if the message is about something else. `awaited` is false after a list or a finished change."""
    answered = replace(request, missing=None)
    if request.missing == "message":
        starts_anew = any(verb.start == 0 for verb in parsed.verbs)
        return None if starts_anew else replace(answered, message=parsed.typed)
    if request.missing == "which" and all(verb.tool == request.tool for verb in parsed.verbs):
        target = describe(parsed)
        says_something = target != Target() and len(content_words(parsed.subject)) <= _LONGEST_CHOICE_WORDS
        return replace(answered, target=target) if says_something and "?" not in parsed.text else None
    if request.missing == "who":
        named = people_of(replace(parsed, typed=f"tell {parsed.typed}").mentions)
        is_known = any(each.user or each.namesakes for each in named)
        return _with_recipients(answered, named) if is_known else None
    if request.tool == "list_events":
        return _next_lookup(request, parsed)
    return _amended(answered, parsed, awaited=awaited, was_asked=request.missing is not None)


def with_earlier_context(request: CalendarRequest, earlier: CalendarRequest) -> CalendarRequest:
    """A new request may point at what was just shown: "cancel the second one", "book it"."""
    if request.tool == "create_event" and earlier.tool == "query_rooms":
        room, seats = request.room or earlier.room, request.seats or earlier.seats
        return replace(request, when=request.when.over(earlier.when), room=room, any_room=True, seats=seats)
    return replace(request, shown=earlier.shown)


def _next_lookup(request: CalendarRequest, parsed: ParsedText) -> CalendarRequest | None:
    """After a list, "and Tuesday?" keeps its people, and "what about Tom?" keeps its time."""
    when, owners = parsed.wanted_time(), parsed.calendar_owners
    names = content_words(" ".join(each.name for each in owners))
    is_short = not (parsed.verbs or content_words(parsed.rest) - _ASIDES - names)
    if not (is_short and (when.names_a_time or any(each.user for each in owners))):
        return None
    people = owners or (() if keywords.ASKER.search(parsed.text) else request.guests)
    return replace(request, target=Target(when.over(request.target.when)), guests=people, shown=())


def _amended(
    request: CalendarRequest, parsed: ParsedText, *, awaited: bool, was_asked: bool
) -> CalendarRequest | None:
    if parsed.text.strip(" .!").replace(":", "").isdigit() and awaited:
        parsed = replace(parsed, typed=f"at {parsed.typed}")
    when, people = parsed.wanted_time(), people_of(parsed.mentions)
    gives_time = when.names_a_time or when.minutes is not None or parsed.time.impossible
    if content_words(parsed.rest) - _ASIDES or not (gives_time or parsed.room or people):
        return None
    tools = {verb.tool for verb in parsed.verbs}
    means_this_one = keywords.PRONOUN.search(parsed.text) or (was_asked and not people) or not gives_time
    if tools and not (awaited and means_this_one and tools <= {"create_event", "move_event"}):
        return None
    if request.tool not in (("create_event",) if people else ("create_event", "move_event", "query_rooms")):
        return None
    picks_a_room = request.tool == "query_rooms" and parsed.room and "?" not in parsed.text
    return replace(
        request,
        tool="create_event" if picks_a_room else request.tool,
        when=when if parsed.time.impossible else when.over(request.when),
        shift_minutes=0 if gives_time else request.shift_minutes,
        room=parsed.room or request.room,
        guests=tuple(dict.fromkeys((*request.guests, *people))),
    )


def _with_recipients(request: CalendarRequest, named: tuple[Person, ...]) -> CalendarRequest:
    """The people just named replace those whose names were ambiguous or unknown."""

    def settled(people: tuple[Person, ...]) -> tuple[Person, ...]:
        return tuple(dict.fromkeys((*(each for each in people if not each.namesakes), *named)))

    guests = settled(request.guests) if any(each.namesakes for each in request.guests) else request.guests
    if guests != request.guests and not request.recipients:
        return replace(request, guests=guests)
    recipients = tuple(each for each in settled(request.recipients) if each.user or each.namesakes)
    return replace(request, guests=guests, recipients=recipients)
