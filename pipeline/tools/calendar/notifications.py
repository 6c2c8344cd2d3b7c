"""Finds who is to be notified, and the message for them, which is always the asker's own words."""

import re
from dataclasses import replace

from pipeline.tools.calendar import keywords
from pipeline.tools.calendar.keywords import any_of
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.calendar.people import JOINT, people_of
from pipeline.tools.calendar.request import CalendarRequest
from pipeline.tools.calendar.targets import describe
from pipeline.tools.words import content_words, find

_MESSAGE_FOLLOWS = any_of(
    r"(?<!\d):|:(?!\d)|[\"「]|[说讲]|(?<=[^\d ]) - |,(?!.{1,30} and )",
    r"\b(?:that|saying|know|(?<!ing )(?<!invited )to|about|i|we)\b",
)
_GROUP = any_of(
    r"\b(?:everyone|everybody|people|attendees|participants|guests|folks|invitees|them|those|others)\b",
    "大家|所有人|(?:与会|参[加与会])(?:的人|者|人员?)|的人|他们",
)
_LEADS_INTO_MESSAGE = re.compile(
    r"^(?:[\s:：,，\"“「-]|(?:a (?:heads.?up|note|message|reminder)|that|saying|know|to)\b"
    r"|[說说講讲]|一下|一[聲声])+",
    re.I,
)
_NAMES_ITS_EVENT = any_of(r" (?:in|at|on|from|of|for|invited|attending|coming|going|who)\b")
_NAMES_A_TOPIC = any_of(r"^(?:about|of|re|for)\b")
_STILL_ADDRESSING = any_of(
    r"(?:an? (?:\w+ )?(?:heads.?up|note|message|reminder)|too|as well|please|thanks|她|他)\W*$"
)


def with_notification(request: CalendarRequest, parsed: ParsedText) -> CalendarRequest:
    """Takes in the "and tell the team" that follows a change."""
    address, message = _split_message(parsed, "")
    recipients = people_of(address.mentions)
    if request.tool == "create_event":
        teams = people_of(mention for mention in address.mentions if mention.is_team)
        request = replace(request, guests=tuple(dict.fromkeys((*request.guests, *teams))))
        # "Tell Priya to meet at 3" may be all that is said of the time.
        if not request.when.names_a_time:
            request = replace(request, when=parsed.wanted_time().over(request.when))
    message = message if content_words(message) else ""
    return replace(request, tell=True, recipients=recipients, message=message)


def notification(parsed: ParsedText, copied: str) -> CalendarRequest:
    address, message = _split_message(parsed, copied)
    recipients = people_of(address.mentions)
    if _GROUP.search(address.text) and not any(mention.is_team for mention in address.mentions):
        # In "everyone in the lunch with Priya", the name only tells which event.
        recipients = ()
    target = describe(address)
    names_an_event = target.words or target.when.names_a_time or target.place is not None
    if not recipients and (not names_an_event or _NAMES_A_TOPIC.match(message.casefold())):
        target = describe(replace(parsed, typed=message))
    if reminds := bool(keywords.REMIND.search(parsed.text)):
        message = _NAMES_A_TOPIC.sub("", message).strip()
    request = CalendarRequest("notify_participants", target, tell=True, recipients=recipients)
    return replace(request, message=message or _message_before_the_verb(parsed), reminds=reminds)


def _message_before_the_verb(parsed: ParsedText) -> str:
    """As in "I am stuck in traffic, please tell Tom"."""
    verb = next((verb.start for verb in parsed.verbs if verb.tool == "notify_participants"), 0)
    clause_end = max(parsed.text.rfind(mark, 0, verb) for mark in (",", ".", ";", "。", " - ", " so "))
    news = parsed.part(0, max(clause_end, 0)).typed
    return news if content_words(news) - {"hi", "hey", "hello"} else ""


def _split_message(parsed: ParsedText, copied: str) -> tuple[ParsedText, str]:
    """The words that say who is to be told, and what they are told, as it was typed."""
    verb = next((verb.end for verb in parsed.verbs if verb.tool == "notify_participants"), 0)
    marks = (match.start() for match in _MESSAGE_FOLLOWS.finditer(parsed.text, verb))
    starts = [at for at in marks if not _is_inside_address(parsed, at)][:1]
    guess = find(copied, parsed.text)
    if guess and guess.start() > verb and not _is_inside_address(parsed, guess.start()):
        starts.append(guess.start())
    if (end := _end_of_address(parsed)) is not None:
        starts.append(end)
    start = min(starts, default=len(parsed.text))
    message = _LEADS_INTO_MESSAGE.sub("", parsed.part(start).typed)
    is_a_message = not _STILL_ADDRESSING.match(message.casefold())
    return parsed.part(0, start), message.rstrip('"”」 ') if is_a_message else ""


def _is_inside_address(parsed: ParsedText, at: int) -> bool:
    if (end := _end_of_address(parsed)) is not None:
        return at < end
    group = _GROUP.search(parsed.text)
    return group is not None and at <= group.start()


def _end_of_address(parsed: ParsedText) -> int | None:
    """None if the address runs on, as in "everyone in the design review"."""
    group = _GROUP.search(parsed.text)
    if group and not (parsed.mentions and parsed.mentions[0].start < group.start()):
        return None if _NAMES_ITS_EVENT.match(parsed.text, group.end()) else group.end()
    end = None
    for mention in parsed.mentions:
        if end is not None and not JOINT.fullmatch(parsed.text, end, mention.start):
            break
        end = mention.end
    return end
