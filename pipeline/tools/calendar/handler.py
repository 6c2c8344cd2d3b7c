"""Answers a calendar request. A model may choose the action and point at words; code does the rest."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import cast, get_args

from config.tools import CalendarTool, ToolSettings
from pipeline.guard import placeholders
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import Kind
from pipeline.messages import Message, Quote, ToolOffer
from pipeline.policy.job import Draft, Job
from pipeline.policy.judging import own_words
from pipeline.request import Refusal
from pipeline.store.colleagues import Colleagues
from pipeline.tools.calendar import keywords, lookups, recognition, targets
from pipeline.tools.calendar.changes import Changes
from pipeline.tools.calendar.event import Calendar
from pipeline.tools.calendar.extraction import extract_request, possible_tools
from pipeline.tools.calendar.followups import continue_request, with_earlier_context
from pipeline.tools.calendar.parsed_text import ParsedText
from pipeline.tools.calendar.people import Directory
from pipeline.tools.calendar.planner import HORIZON, NeedsAnswer, Planner
from pipeline.tools.calendar.request import CalendarRequest, Change, Target
from pipeline.tools.calendar.wording import Wording
from pipeline.tools.output import redact_markdown
from pipeline.tools.picker import NO_TOOL, Menu, Picker, prompts
from pipeline.tools.schemas import problem_with
from pipeline.tools.tool import Json, ToolFailed

_LONGEST_QUOTE = 1000
# A move or a search for a room needs a word that asks for it. A small model would guess them wrongly.
_USUAL = [tool for tool in get_args(CalendarTool) if tool != "move_event"]
_WITHOUT_VERB = [tool for tool in _USUAL if tool != "query_rooms"]
# For these, a model marks the title, the guests or the message, even when the action is clear.
_NEED_A_MODEL = {"create_event", "notify_participants"}


@dataclass(frozen=True)
class CalendarHandler:
    settings: ToolSettings
    calendar: Calendar
    changes: Changes
    colleagues: Colleagues
    picker: Picker
    scanner: Scanner

    async def parse(self, job: Job, now: datetime) -> ParsedText:
        """The asker's own words, without a quote or a file."""
        # An asker who is no known colleague, as at the terminal, can neither message nor look up any.
        is_colleague = await self.colleagues.get(job.request.user) is not None
        reachable = await self.colleagues.everyone() if is_colleague else []
        directory = Directory(reachable, self.settings.teams, job.request.user)
        names = [value for kind, _, value in job.turn.findings if kind in (Kind.PERSON, Kind.ORG)]
        own = " ".join(own_words(job.turn.question).split())
        return ParsedText(own, now, directory, self.settings.rooms, names)

    def follow_up(self, parsed: ParsedText, earlier: CalendarRequest | Change) -> CalendarRequest | None:
        if isinstance(earlier, CalendarRequest):
            return continue_request(earlier, parsed, awaited=earlier.missing is not None)
        if keywords.YES.fullmatch(parsed.text):
            return earlier.request
        return continue_request(earlier.request, parsed, awaited=True)

    async def recognises(self, job: Job, now: datetime) -> bool:
        """Whether a request that the judge did not take for a calendar one plainly is."""
        parsed = await self.parse(job, now)
        return await recognition.names_what_the_company_knows(parsed, self.calendar, job.request.user)

    async def is_edit_of_answer(self, job: Job, parsed: ParsedText) -> bool:
        """For a message that follows an ordinary answer, and that the judge took for a calendar request.

        "Move it to Wednesday" and "tell them we can talk" name no event or colleague, so they edit a text.
        """
        leans, now = job.verdict.leans, parsed.now
        if not (tools := possible_tools(parsed)):
            return leans
        request = extract_request(tools[0], parsed, {})
        target, names_a_meeting = request.target, keywords.SUBJECT.search(parsed.text)
        if request.tool == "query_rooms" or keywords.OWN_CALENDAR.search(parsed.time.rest):
            return False
        if request.tool == "create_event":
            return leans and not (request.room or any(each.user for each in request.guests))
        if request.tool == "notify_participants":
            if request.recipients:
                return leans and not any(each.user or each.namesakes for each in request.recipients)
        elif request.tool == "list_events":
            if not leans or target.when.names_a_time or request.guests or names_a_meeting:
                return False
        elif not leans and (names_a_meeting or target != Target()):
            return False
        try:
            coming = await self.calendar.between(now, now + HORIZON)
        except ToolFailed:
            raise Refusal("calendar.unreachable") from None
        own = [each for each in coming if each.involves(job.request.user)]
        # A time alone may match an event by chance.
        return not (target.words and targets.best(target, own, now))

    async def interpret(
        self, job: Job, parsed: ParsedText, earlier: CalendarRequest | None
    ) -> CalendarRequest | None:
        """None if the model finds that no tool fits."""
        if (call := await self._pick(job, parsed)) is None:
            return None
        request = extract_request(call[0], parsed, call[1])
        if quoted := next((part.text for part in job.turn.question.parts if isinstance(part, Quote)), None):
            request = _with_quote(request, parsed, quoted)
        return with_earlier_context(request, earlier) if earlier else request

    async def handle(
        self, job: Job, request: CalendarRequest, now: datetime
    ) -> tuple[Draft, CalendarRequest | Change]:
        if request.tool not in self.settings.calendar:
            raise Refusal("tools.not_allowed", tool=f"`{request.tool}`")
        if request.tell and "notify_participants" not in self.settings.calendar:
            job.notice("tools.not_allowed", tool="`notify_participants`")
            request = replace(request, tell=False, message="")
        title = self._title_to_store(job, request.title)
        request = replace(request, title=title, message=_without_placeholder_numbers(request.message))
        words = Wording(job.request.language, now.tzinfo, now.year)
        names = {each.user: each.name for each in await self.colleagues.everyone()}
        planner = Planner(
            self.calendar, self.settings.rooms, names, words, now, job.request.user, job.trace.id
        )
        plan: CalendarRequest | Change
        try:
            if request.tool in ("list_events", "query_rooms"):
                look_up = lookups.list_events if request.tool == "list_events" else lookups.query_rooms
                text, plan = await look_up(planner, request)
            else:
                plan = await planner.plan(request)
                text = await self.changes.proposal(job, plan)
        except NeedsAnswer as question:
            text, plan = question.text, question.request
        except ToolFailed:
            raise Refusal("calendar.unreachable") from None
        return Draft(await redact_markdown(self.scanner, job, text), private=True), plan

    async def _pick(self, job: Job, parsed: ParsedText) -> tuple[CalendarTool, Json] | None:
        possible = possible_tools(parsed)
        is_settled = len(possible) == 1
        if is_settled and (possible[0] not in _NEED_A_MODEL or possible[0] not in self.settings.calendar):
            return possible[0], {}
        allowed = [tool for tool in possible or _WITHOUT_VERB if tool in self.settings.calendar]
        if not allowed:
            return None
        may_decline = not (possible or parsed.time.when.names_a_time or parsed.mentions)
        menu = _menu(self.settings.calendar, allowed, may_decline=may_decline)
        picked = await self.picker.pick(job, menu, [Message("user", parsed.typed)])
        if picked is None:
            return (possible[0], {}) if is_settled else None
        is_valid = not problem_with(picked.arguments, _offers()[picked.name].parameters)
        known = _offers()[picked.name].parameters["properties"]
        arguments = {name: value for name, value in picked.arguments.items() if is_valid and name in known}
        return cast(CalendarTool, picked.name), arguments

    def _title_to_store(self, job: Job, title: str) -> str:
        """Restores a phone number or id in the title, but only if the scanner will find it again."""
        restored = job.vault.restore(title)
        if restored == title:
            return title
        found = {each.value for each in self.scanner.scan(restored) if each.kind is not Kind.SECRET}
        hidden = (job.vault.restore(match[0]) for match in placeholders.ANY_STYLE.finditer(title))
        return restored if found.issuperset(hidden) else _without_placeholder_numbers(title)


def _without_placeholder_numbers(text: str) -> str:
    """In another conversation, a placeholder's number would stand for another value."""
    return placeholders.ANY_STYLE.sub(
        lambda match: placeholders.canonical(match).rpartition("_")[0] + "]", text
    )


def _with_quote(request: CalendarRequest, parsed: ParsedText, quoted: str) -> CalendarRequest:
    """For "book this" or "cancel this", in reply to a message that says when."""
    quote = replace(parsed, typed=" ".join(quoted[:_LONGEST_QUOTE].split()))
    if request.tool in ("create_event", "query_rooms"):
        when = request.when if quote.time.several else request.when.over(quote.wanted_time())
        return replace(request, when=when)
    if request.target == Target():
        return replace(request, target=replace(targets.describe(quote), every=False))
    return request


def _menu(enabled: Collection[CalendarTool], only: Collection[CalendarTool], *, may_decline: bool) -> Menu:
    """Lists the same tools whenever it can, so that the model server reuses its cached prompt."""
    listed = only if "move_event" in only else [tool for tool in _USUAL if tool in enabled]
    examples = [
        each for each in prompts()["calendar"]["examples"] if each["call"]["tool"] in (*listed, NO_TOOL)
    ]
    messages = [
        message
        for each in examples
        for message in (Message("user", each["say"]), Message("assistant", json.dumps(each["call"])))
    ]
    return Menu([_offers()[tool] for tool in listed], messages, only, may_decline, with_history=False)


@cache
def _offers() -> dict[str, ToolOffer]:
    def parameter(name: str) -> dict[str, object]:
        return {"type": "array", "items": {"type": "string"}} if name == "attendees" else {"type": "string"}

    return {
        name: ToolOffer(
            name,
            tool["description"],
            {"type": "object", "properties": {each: parameter(each) for each in tool["parameters"]}},
        )
        for name, tool in prompts()["calendar"]["tools"].items()
    }
