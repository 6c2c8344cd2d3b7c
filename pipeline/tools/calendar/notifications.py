"""Finds who is to be notified, and the message for them, which is always the asker's own words."""

import re
from dataclasses import replace

from pipeline.tools.calendar import keywords
from pipeline.tools.calendar.keywords import any_of
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.calendar.people import people_of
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
        request = (
            request
            if request.when.names_a_time
            else replace(request, when=parsed.wanted_time().over(request.when))
        )
    return replace(
        request, tell=True, recipients=recipients, message=message if content_words(message) else ""
    )


def notification(parsed: ParsedText, copied: str) -> CalendarRequest:
    address, message = _split_message(parsed, copied)
    recipients = people_of(address.mentions)
    names_an_event = _GROUP.search(address.text) or keywords.SUBJECT.search(address.text)
    if names_an_event and not any(mention.is_team for mention in address.mentions):
        # In "everyone in the lunch with Priya", the name only tells which event.
        recipients = () if _GROUP.search(address.text) else recipients
    target = describe(address)
    if not recipients and not (target.words or target.when.names_a_time or target.place is not None):
        target = describe(replace(parsed, typed=message))
    if _NAMES_A_TOPIC.match(message.casefold()) and not recipients:
        target = describe(replace(parsed, typed=message))
    if reminds := bool(keywords.REMIND.search(parsed.text)):
        message = _NAMES_A_TOPIC.sub("", message).strip()
    return CalendarRequest(
        "notify_participants",
        target,
        tell=True,
        recipients=recipients,
        message=message or _message_before_the_verb(parsed),
        reminds=reminds,
    )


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
    if (
        (guess := find(copied, parsed.text))
        and guess.start() > verb
        and not _is_inside_address(parsed, guess.start())
    ):
        starts.append(guess.start())
    if (end := _end_of_address(parsed)) is not None:
        starts.append(end)
    start = min(starts, default=len(parsed.text))
    message = _LEADS_INTO_MESSAGE.sub("", parsed.part(start).typed)
    is_a_message = not _STILL_ADDRESSING.match(message.casefold())
    return parsed.part(0, start), message.rstrip('"”」 ') if is_a_message else ""


def _is_inside_address(parsed: ParsedText, at: int) -> bool:
    group = _GROUP.search(parsed.text)
    first = min(
        [mention.start for mention in parsed.mentions] + ([group.start()] if group else []), default=-1
    )
    end = _end_of_address(parsed)
    return at <= first if end is None else at < end


def _end_of_address(parsed: ParsedText) -> int | None:
    """None if the address runs on, as in "everyone in the design review"."""
    group = _GROUP.search(parsed.text)
    if group and not (parsed.mentions and parsed.mentions[0].start < group.start()):
        runs_on = re.match(
            r" (?:in|at|on|from|of|for|invited|attending|coming|going|who)\b", parsed.text[group.end() :]
        )
        return None if runs_on else group.end()
    end = None
    for mention in parsed.mentions:
        if end is not None and not re.fullmatch(
            r" ?(?:,? and |[,&+、和跟与及]) ?", parsed.text[end : mention.start]
        ):
            break
        end = mention.end
    return end
