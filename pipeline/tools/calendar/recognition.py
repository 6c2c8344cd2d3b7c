"""Catches calendar requests that the judge misses, since it knows no company's rooms, people or events."""

from collections.abc import Iterable
from datetime import timedelta

from pipeline.tools.calendar import keywords
from pipeline.tools.calendar.event import Calendar
from pipeline.tools.calendar.extraction import extract_request, opens_with_an_action, possible_tools
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.times.reading import normalise
from pipeline.tools.tool import ToolFailed
from pipeline.tools.words import content_words, find

_LONGEST = 200
_AHEAD = timedelta(days=30)
_HOW_TO = keywords.any_of(
    r"^\W*(?:how (?:do|can|should|to)|why|explain|write|draft|translate)\b|怎[么幺]|如何|为什[么幺]"
)
_SENDS_A_THING = keywords.any_of(r"\bsend\b(?!.{0,40}\b(?:message|note|reminder|heads.?up)\b)")
_ASKS_OF_AN_EVENT = keywords.any_of(r"^(?:when|where|who|what time|which room)\b")
_OF_THE_QUESTION = content_words("where who again start coming going")


def is_worth_a_look(text: str, rooms: Iterable[str]) -> bool:
    """Spares most ordinary questions any reading of the database."""
    if len(text) > _LONGEST or _HOW_TO.search(folded := normalise(text)):
        return False
    if _ASKS_OF_AN_EVENT.search(folded) or any(find(room, folded) for room in rooms):
        return True
    return opens_with_an_action(folded, keywords.verbs_in(folded))


async def names_what_the_company_knows(parsed: ParsedText, calendar: Calendar, user: str) -> bool:
    """A room and a time, a colleague to meet or tell, or one of the asker's coming events."""
    if not (tools := possible_tools(parsed)):
        return False
    if parsed.room and (parsed.time.when.names_a_time or tools == ["create_event"]):
        return True
    request = extract_request(tools[0], parsed, {})
    named = content_words(parsed.subject) & request.target.words
    if _ASKS_OF_AN_EVENT.match(parsed.text):
        named -= _OF_THE_QUESTION
        return bool(named) and named in await _titles(parsed, calendar, user)
    if not opens_with_an_action(parsed.text, parsed.verbs) or _SENDS_A_THING.search(parsed.text):
        return False
    if request.tool == "create_event":
        return bool(request.when.clock) and any(each.user for each in request.guests)
    if request.tool == "notify_participants" and request.recipients:
        return any(each.user or each.namesakes for each in request.recipients)
    return bool(named) and any(named <= title for title in await _titles(parsed, calendar, user))


async def _titles(parsed: ParsedText, calendar: Calendar, user: str) -> list[set[str]]:
    try:
        coming = await calendar.between(parsed.now, parsed.now + _AHEAD)
    except ToolFailed:
        return []
    return [content_words(event.title) for event in coming if event.involves(user)]
