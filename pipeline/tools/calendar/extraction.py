"""Works out the action and the details of a calendar request. A model's arguments count only if the
message holds them.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from config.tools import CalendarTool
from pipeline.tools.calendar import keywords
from pipeline.tools.calendar.keywords import ONE_TO_ONE, ROOM, Verb, any_of
from pipeline.tools.calendar.notifications import notification, with_notification
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.calendar.people import people_of
from pipeline.tools.calendar.request import CalendarRequest, Target
from pipeline.tools.calendar.targets import describe
from pipeline.tools.times.patterns import CONSUMED
from pipeline.tools.times.when import DAY, When
from pipeline.tools.words import content_words, find, meaningful_span, word_set

_WRITES: tuple[CalendarTool, ...] = ("create_event", "cancel_event", "move_event")
_QUESTION = any_of(r"^\W*(?:is|are|am|was|do|does|did|have i|what|when|where|who|which|how|any)\b|吗\W*$")
_ASKS_A_FAVOUR = any_of(r"\b(?:if|possible|chance|way to|ok to|okay to|mind|able to|how about)\b|帮|可以|能")
_AVAILABILITY = any_of(
    r"\b(?:free|available|availability|open|empty|vacant|taken|booked|busy|in use|occupied|spare)\b",
    r"\b(?:which|what|any|check|show|list|see)\b",
    "空|有没有|哪|有人|可以?用|查",
)
_ROOM_OF_AN_EVENT = any_of(r"\bmy\b|\broom (?:is|was) (?:the|our)\b|\broom (?:am i|are we)\b|我的|在哪")
_ANOTHER_TIME = any_of(r"\b(?:instead|later|earlier|sooner|rather than)\b(?! (?:today|this|on|in)\b)")
_GATHERING = any_of(
    r"\b(?:meet|meeting|call|chat|sync|catch.?up|talk|sit down|lunch|dinner|coffee|session|with|w)\b",
    "开个?会|见面|碰面|吃饭|讨论|聊|面试|拜访|[跟和与](?![^,。]{1,12}[说讲])",
)
_COURTESIES = frozenset(["need", "want", "like", "hi", "hey", "kindly", "ahead", "麻烦"])
_INVITE = any_of(r"\binvit(?:e|es|ing|ations?)\b|邀请")
_CLAUSE_BREAK = any_of(r"[,;.。] ?| - |\b(?:because|since|as|so)\b")
_DESTINATION = any_of(r"\b(?:to|until|till|into|for)\b(?! \d+ ?(?:min|h))|[到成至为在]|改约")
_INSTEAD = any_of(r"\binstead\b")
_EARLIER = any_of(r"\b(?:earlier|forward|sooner|up)\b|提前|提早|往前")
_SHIFT_WORDS = any_of(r"\b(?:later|earlier|forward|sooner|back|out)\b")
_NAMED = any_of(
    r'["「『]([^"」』]{1,120})["」』]',
    rf"(?:\b(?:called|titled|named|call it|title:?) |(?:主题|标题)[是为:]? ?)([^,.;。{CONSUMED}]+)",
)
_STRETCH = re.compile(rf"[^,;:!?。、{CONSUMED}]+")
_BOOKING_WORDS = word_set(
    """find free need want slot something diary get out like would hi hey sometime available first
    earliest block every whole day quick start over enough 开会 时间 麻烦 记得 顺便 然后 下来"""
)
_PART_OF_THE_NAME = any_of(r"[ -](?:up|time|off|meeting|appointment)\b|-in\b|会议?")
_LONGEST_TITLE = 120


def possible_tools(parsed: ParsedText) -> list[CalendarTool]:
    """Empty when the words do not say. Finding a room and telling people are steps of a change."""
    notify = next((verb for verb in parsed.verbs if verb.tool == "notify_participants"), None)
    if notify is None:
        return _without_notify(parsed)
    before = parsed.part(0, notify.start)
    if any(verb.tool in _WRITES for verb in before.verbs) or _arranges_a_meeting(before):
        return _without_notify(before)
    # Any later verb belongs to the message, unless "and" joins it on.
    joined = _change_after_notify(parsed)
    return [joined.tool] if joined else ["notify_participants"]


def opens_with_an_action(text: str, verbs: Sequence[Verb]) -> bool:
    if not verbs or verbs[0].tool == "list_events":
        return False
    return not content_words(text[: verbs[0].start]) - _COURTESIES


def _change_after_notify(parsed: ParsedText) -> Verb | None:
    """The last verb of "let Priya know and cancel lunch"."""
    joined = (verb for verb in parsed.verbs if parsed.text.endswith(" and ", 0, verb.start))
    verb = next((each for each in joined if each.tool in _WRITES), None)
    return verb if verb and not content_words(parsed.rest[: verb.start]) - {"know", *_COURTESIES} else None


def _without_notify(parsed: ParsedText) -> list[CalendarTool]:
    text = parsed.text
    about_rooms = bool(parsed.room or ROOM.search(text)) and not _ROOM_OF_AN_EVENT.search(text)
    looking: CalendarTool = "query_rooms" if about_rooms else "list_events"
    is_question = bool(_QUESTION.search(text))
    if writes := [verb for verb in parsed.verbs if verb.tool in _WRITES]:
        if is_question and not _ASKS_A_FAVOUR.search(text):
            return [looking]
        # After a verb that opens the request, the others describe the event: "cancel what I put in".
        tools = list(dict.fromkeys(verb.tool for verb in writes))
        return tools[:1] if opens_with_an_action(text, writes) else tools
    if is_question:
        return [looking]
    if about_rooms:
        return [looking] if _AVAILABILITY.search(text) else ["create_event", looking]
    if parsed.verbs:
        return ["list_events"]
    if _ANOTHER_TIME.search(text):
        return ["move_event"]
    return ["create_event"] if _arranges_a_meeting(parsed) else []


def _arranges_a_meeting(parsed: ParsedText) -> bool:
    """With no verb for it, as in "coffee with Ana at 11"."""
    when = parsed.time.when
    return bool(_GATHERING.search(parsed.text) and parsed.mentions and (when.clock or when.minutes))


def extract_request(tool: CalendarTool, parsed: ParsedText, arguments: Mapping[str, Any]) -> CalendarRequest:
    parsed = replace(parsed, names=(*parsed.names, *arguments.get("attendees", ())))
    if tool == "notify_participants":
        return notification(parsed, arguments.get("message", ""))
    if tool == "list_events":
        return CalendarRequest(tool, describe(parsed), guests=parsed.calendar_owners)
    main, notify = _parts(parsed)
    if tool == "cancel_event":
        request = CalendarRequest(tool, _cancelled(main))
    elif tool == "move_event":
        request = _move(main)
    else:
        request = _booking(tool, main, arguments)
    return with_notification(request, notify) if notify else request


def _parts(parsed: ParsedText) -> tuple[ParsedText, ParsedText | None]:
    """The change, and the words that ask to tell somebody of it."""
    at = next((verb.start for verb in parsed.verbs if verb.tool == "notify_participants"), None)
    if at is None:
        return parsed, None
    if (change := _change_after_notify(parsed)) and change.start > at:
        return parsed.part(change.start), parsed.part(at, change.start - len(" and "))
    return parsed.part(0, at), parsed.part(at)


def _cancelled(parsed: ParsedText) -> Target:
    """A reason in another clause does not describe the event: "I am ill, cancel today"."""
    verb = next((verb.start for verb in parsed.verbs if verb.tool == "cancel_event"), 0)
    breaks = [match.span() for match in _CLAUSE_BREAK.finditer(parsed.time.rest)]
    start = max((end for _, end in breaks if end <= verb), default=0)
    end = min((start for start, _ in breaks if start > verb), default=None)
    own, whole = describe(parsed.part(start, end)), describe(parsed)
    if not (own.words or own.every or own.when.clock):
        return whole
    return own if own.when.names_a_time else replace(own, when=whole.when)


def _booking(tool: CalendarTool, parsed: ParsedText, arguments: Mapping[str, Any]) -> CalendarRequest:
    return CalendarRequest(
        tool,
        when=parsed.wanted_time(arguments.get("when", "")),
        any_free_time=bool(keywords.ANY_FREE_TIME.search(parsed.text)),
        whole_period=bool(keywords.BLOCK.search(parsed.text)),
        repeats=bool(keywords.REPEATS.search(parsed.text)),
        title=_title(parsed, arguments.get("title", "")),
        guests=people_of(parsed.mentions),
        room=parsed.room,
        any_room=bool(parsed.rooms and (parsed.seats or keywords.ROOM.search(parsed.text))),
        seats=parsed.seats,
        tell=bool(_INVITE.search(parsed.text)),
    )


def _move(parsed: ParsedText) -> CalendarRequest:
    for word in _DESTINATION.finditer(parsed.text):
        where = parsed.part(word.end())
        # A bare number after "to" is an hour.
        where = where if where.time.when.names_a_time else replace(where, typed=f"at {where.typed}")
        leading = where.time.rest.partition(CONSUMED)[0]
        if (where.time.when.names_a_time or where.room) and content_words(leading) <= {"same", "next"}:
            return CalendarRequest(
                "move_event", describe(parsed.part(0, word.start())), where.wanted_time(), room=where.room
            )
    when = parsed.time.when
    names_one_time = when.names_a_time and not (when.minutes or when.days or parsed.time.several)
    if names_one_time and _INSTEAD.search(parsed.text):
        return CalendarRequest("move_event", replace(describe(parsed), when=When()), parsed.wanted_time())
    minutes = (when.minutes or 0) + (when.days or 0) * DAY
    target = describe(replace(parsed, typed=_SHIFT_WORDS.sub("", parsed.text)))
    shift = -minutes if _EARLIER.search(parsed.text) else minutes
    return CalendarRequest("move_event", target, shift_minutes=shift)


def _title(parsed: ParsedText, copied: str) -> str:
    """Empty if the request gives none."""
    if (named := _NAMED.search(parsed.text)) and (span := named.span(named.lastindex or 0)):
        cut = parsed.time.rest.find(CONSUMED, *span) if named.lastindex == 2 else -1
        return _title_between(parsed, span[0], cut if cut > span[0] else span[1], trim=named.lastindex == 2)
    if (match := find(copied, parsed.text)) and _is_a_topic(parsed.rest[slice(*match.span())]):
        return _title_between(parsed, *match.span(), trim=False)
    stretches = (each for each in _STRETCH.finditer(parsed.rest) if content_words(each[0]) - _BOOKING_WORDS)
    longest = max(stretches, key=lambda each: len(content_words(each[0]) - _BOOKING_WORDS), default=None)
    if one_to_one := ONE_TO_ONE.search(parsed.text):
        return _title_between(parsed, *one_to_one.span(), trim=False)
    return _title_between(parsed, *longest.span(), trim=True) if longest else ""


def _is_a_topic(rest: str) -> bool:
    return bool(content_words(rest) - _BOOKING_WORDS) and rest == rest.strip(CONSUMED)


def _title_between(parsed: ParsedText, start: int, end: int, *, trim: bool) -> str:
    if trim:
        first, last = meaningful_span(parsed.text[start:end], _BOOKING_WORDS)
        start, end = start + first, start + last
        end += len(tail[0]) if last and (tail := _PART_OF_THE_NAME.match(parsed.rest, end)) else 0
    title = parsed.part(start, end).typed[:_LONGEST_TITLE]
    return title[:1].upper() + title[1:] if title.partition(" ")[0].islower() else title
