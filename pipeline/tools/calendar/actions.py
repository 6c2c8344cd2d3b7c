"""Which calendar actions a request's verbs allow. Where several remain, a model chooses among them."""

from collections.abc import Sequence

from config.tools import CalendarTool
from pipeline.tools.calendar.keywords import ROOM, Verb, any_of
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.words import content_words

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


def possible_tools(parsed: ParsedText) -> list[CalendarTool]:
    """Empty when the words do not say. Finding a room and telling people are steps of a change."""
    notify = next((verb for verb in parsed.verbs if verb.tool == "notify_participants"), None)
    if notify is None:
        return _without_notify(parsed)
    before = parsed.part(0, notify.start)
    if any(verb.tool in _WRITES for verb in before.verbs) or _arranges_a_meeting(before):
        return _without_notify(before)
    # Any later verb belongs to the message, unless "and" joins it on.
    joined = change_after_notify(parsed)
    return [joined.tool] if joined else ["notify_participants"]


def _opens_with_an_action(text: str, verbs: Sequence[Verb]) -> bool:
    return not content_words(text[: verbs[0].start]) - _COURTESIES


def change_after_notify(parsed: ParsedText) -> Verb | None:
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
        return tools[:1] if _opens_with_an_action(text, writes) else tools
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
