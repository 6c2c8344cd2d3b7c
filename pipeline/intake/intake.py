"""Turns a request into a job: reads it, judges it in its context, and has its zone decided."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from config.routing import LimitSettings
from pipeline import messages
from pipeline.events import Event
from pipeline.files.reader import FileReader
from pipeline.guard.cleaning import clean
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Level, Reason, Verdict
from pipeline.intake.attachments import read_part
from pipeline.intake.repeats import ResolvedRequest
from pipeline.messages import File, Message, Part, ReadFile, Text, Transcript
from pipeline.policy.context import ContextBuilder, earlier_turns, turns_to_build_on
from pipeline.policy.continued_turn import continued_turn
from pipeline.policy.decision import Facts, ask_would_help, decide, never_leaves
from pipeline.policy.hand_over import without_false_names
from pipeline.policy.job import Job, Repeat
from pipeline.policy.judging import (
    admit,
    judge_message,
    leans_on,
    own_words,
    previous_text,
    summarise,
    why_unjudgeable,
    with_known_values,
)
from pipeline.request import Refusal, Request
from pipeline.store.conversations import Conversation
from pipeline.store.policy import allows
from pipeline.store.store import Store
from pipeline.store.traces import Trace
from pipeline.store.turns import Turn

_LISTED_FINDINGS = 50


@dataclass(frozen=True, repr=False)
class _Inherited:
    """What a message takes over from a turn that it quotes or repeats."""

    level: Level = Level.C
    local_only: bool = False
    origin: Conversation | None = None
    leans_on: str | None = None
    unexplained: bool = False
    """Its level comes from another text, so its own reasons are not the whole story."""


class Intake:
    def __init__(
        self, guard: Guard, context: ContextBuilder, store: Store, reader: FileReader, limits: LimitSettings
    ) -> None:
        self._reader = reader
        self._table_rows = store.table_rows
        self._guard = guard
        self._context = context
        self._conversations = store.conversations
        self._policy = store.policy
        self._limits = limits

    async def judge(self, asked: ResolvedRequest, trace: Trace, emit: Callable[[Event], None]) -> Job:
        """The job, with its turn stored."""
        request, repeat = self._cleaned(asked.request), asked.repeat
        request, inherited = await self._inherit(request, asked)
        typed = repeat.turn.typed if repeat and repeat.action != "edit" else await self._read(request, emit)
        if any(isinstance(part, Transcript) for part in typed.parts):
            request = replace(request, text=own_words(typed))
        previous = previous_text([turn.typed for turn in asked.before])

        started = time.monotonic()
        judged = await judge_message(self._guard, typed, previous)
        trace.guard_ms = round((time.monotonic() - started) * 1000, 2)
        policy = await self._policy.of(request.chat)
        if allows(policy.switch, "ask"):
            judged = await without_false_names(self._guard, judged, previous)

        conversation = await self._conversation(request)
        if inherited.origin and inherited.origin.id != conversation.id:
            judged = await with_known_values(inherited.origin.vault, judged)
        judged = await with_known_values(conversation.vault, judged)
        [question] = await admit(conversation.vault, [judged])
        summary = summarise(each.verdict for each in judged)
        level = max(summary.level, inherited.level)
        verdict = judged[-1].verdict if request.text.strip() else Verdict(level)

        facts = Facts(
            policy.switch,
            level,
            summary.doubt,
            frozenset(Reason) if inherited.unexplained else summary.reasons,
            earlier_turns(conversation.turns, request.user),
            inherited.leans_on or await self._continued_turn(asked, typed, verdict, conversation),
            policy.closed_to(Level.C, request.received_at)
            or ("quote" if inherited.local_only else why_unjudgeable(typed.parts)),
            _why_answered_locally(request, repeat),
            can_ask=request.interactive and request.history is None,
            was_held_back=bool(repeat and repeat.turn.sensitive and not repeat.turn.masked),
        )
        findings = summary.findings[:_LISTED_FINDINGS]
        turn = Turn(
            trace.id, request.user, typed, Message("user", question), level, level, request.mode, findings
        )
        turn.leans_on, turn.own_local_only = facts.leans_on, bool(never_leaves(facts))
        turn.chose_local = facts.answer_locally == "chosen"
        if conversation.stays_local:
            facts = replace(facts, never_leaves=facts.never_leaves or "context")

        job = Job(request, trace, emit, conversation, turn, verdict, facts, decide(facts), repeat, previous)
        job.may_take_long = request.history is not None or bool(repeat and repeat.action == "proceed")
        trace.task, trace.mode, trace.findings = job.task, request.mode, summary.counts
        trace.ask_would_help = ask_would_help(facts)
        await self._context.apply(job, facts)
        if request.history is None:
            await self._save(conversation, turn)
        return job

    async def _save(self, conversation: Conversation, turn: Turn) -> None:
        """A table's rows are stored apart, since every later message loads the turn."""
        files = [part for part in turn.typed.parts if isinstance(part, ReadFile) and part.rows]
        parts = (replace(part, rows=()) if isinstance(part, ReadFile) else part for part in turn.typed.parts)
        turn.typed = Message("user", parts)
        await self._conversations.save(conversation, turn)
        if rows := {
            table.id: each for file in files for table, each in zip(file.tables, file.rows, strict=True)
        }:
            await self._table_rows.put(turn.trace, rows)

    def _cleaned(self, request: Request) -> Request:
        self._check_length(request, [])
        quote = request.quote
        return replace(
            request,
            text=clean(request.text),
            quote=quote and replace(quote, text=clean(quote.text)),
        )

    async def _read(self, request: Request, emit: Callable[[Event], None]) -> Message:
        """The quote, each file, then the user's own words."""
        parts: list[Part] = (
            [messages.Quote(request.quote.text)] if request.quote and request.quote.text else []
        )
        for attachment in sorted(request.attachments, key=lambda each: each.is_own_voice):
            parts.append(await read_part(self._reader, attachment, request, emit))
            self._check_length(request, [part for part in parts if isinstance(part, File)])
        if request.text.strip():
            parts.append(Text(request.text))
        if not parts:
            raise Refusal("empty")
        return Message("user", parts)

    def _check_length(self, request: Request, files: list[File]) -> None:
        texts = [request.text, request.quote.text if request.quote else "", *(file.text for file in files)]
        if (length := sum(map(len, texts))) > self._limits.message_characters:
            raise Refusal("too_long", length=f"{length:,}", limit=f"{self._limits.message_characters:,}")

    async def _conversation(self, request: Request) -> Conversation:
        """With the turns that this asker may build on."""
        if request.history is not None:
            return Conversation(request.chat, request.thread)
        conversation = await self._conversations.current(request.chat, request.thread)
        turns = turns_to_build_on(conversation, request.user)
        conversation.turns = [turn for turn in turns if turn.trace != request.trace]
        return conversation

    async def _inherit(self, request: Request, asked: ResolvedRequest) -> tuple[Request, _Inherited]:
        if repeat := asked.repeat:
            turn = repeat.turn
            # An edit may have taken the private part out. Text typed behind a closed switch still stays.
            level = Level.C if repeat.action == "edit" else turn.own_level
            if repeat.action != "edit" or not request.quote:
                quoted = any(isinstance(part, messages.Quote) for part in turn.typed.parts)
                return request, _Inherited(level, turn.own_local_only, repeat.conversation, None, quoted)
            request, inherited = await self._inherit(request, ResolvedRequest(request, asked.before))
            return request, replace(inherited, local_only=inherited.local_only or turn.own_local_only)
        if not (quote := request.quote) or not quote.trace:
            return request, _Inherited()
        if (found := await self._conversations.find(quote.trace)) is None:
            return request, _Inherited(local_only=True)
        origin, turn = found
        if not quote.text:
            return request, _Inherited(
                turn.own_level, turn.own_local_only, origin, turn.trace, turn.sensitive
            )
        if turn.masked and turn.answer and not quote.by_user and len(quote.text) * 2 > len(turn.answer):
            # Replying to an answer is how a group follows up. The cloud has that answer, masked, already.
            turns = (await self._conversation(request)).turns
            if turns and turns[-1].trace == turn.trace and request.text.strip():
                return replace(request, quote=None), _Inherited(leans_on=turn.trace)
        level = Level.A if turn.sensitive else turn.level
        # Only its writer can hand a private message over.
        stays = turn.local_only or (turn.sensitive and not turn.masked and turn.user != request.user)
        return request, _Inherited(level, stays, origin, turn.trace, turn.sensitive)

    async def _continued_turn(
        self, asked: ResolvedRequest, typed: Message, verdict: Verdict, conversation: Conversation
    ) -> str | None:
        """The asker's last turn or, if they have none here, the last of anyone's. None if it stands alone."""
        if (repeat := asked.repeat) and repeat.action != "edit":
            leaned_on = None if repeat.action == "fresh" else repeat.turn.leans_on
            return leaned_on and await self._latest_form(leaned_on, conversation)
        own = [turn for turn in conversation.turns if turn.user == asked.request.user]
        if not (last := next(reversed(own or conversation.turns), None)):
            return None
        is_only_text = own and all(isinstance(part, Text) for part in typed.parts)
        leans = verdict.leans if is_only_text else await leans_on(self._guard, typed, last.typed)
        turn = continued_turn(own_words(typed), own or [last], leans=leans)
        return turn.trace if turn else None

    async def _latest_form(self, trace: str, conversation: Conversation) -> str | None:
        """A turn that was since asked again is gone from the history. In doubt, it is the last one."""
        while (found := await self._conversations.find(trace)) and found[1].replaced_by:
            trace = found[1].replaced_by
        if any(turn.trace == trace for turn in conversation.turns):
            return trace
        return conversation.turns[-1].trace if conversation.turns else None


def _why_answered_locally(request: Request, repeat: Repeat | None) -> str | None:
    action = repeat.action if repeat else None
    chose_earlier = repeat and action in ("retry", "proceed") and repeat.turn.chose_local
    # No cloud was up for its hand-over, and the asker has agreed to the local model's long wait.
    waits = repeat and action == "proceed" and repeat.turn.masked and repeat.turn.masked.handed_over
    if request.mode == "escalate" or action in ("keep", "local") or chose_earlier or waits:
        return "chosen"
    return "unfinished" if request.unfinished else None
