"""Turns an API caller's request into a job: judges it, has its zone decided, and masks it for that zone."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pipeline.events import Event
from pipeline.gateway.closed_turns import mark_for_closed_question
from pipeline.gateway.history import Histories, History
from pipeline.gateway.masking import CannotLeave, Masking
from pipeline.gateway.outline import Assembled, Outline
from pipeline.gateway.view import View
from pipeline.guard.verdict import SEALED_KINDS, Reason
from pipeline.messages import Message
from pipeline.policy.decision import Facts, MaskedVerdict, decide
from pipeline.policy.instructions import Instructions
from pipeline.policy.job import Job
from pipeline.policy.judging import own_words, summarise, why_unjudgeable
from pipeline.prompts import instruction, language_instruction
from pipeline.request import Refusal, Request
from pipeline.routing.pool import Pool
from pipeline.store.conversations import Conversation
from pipeline.store.policy import KEY_CHAT_PREFIX
from pipeline.store.store import Store
from pipeline.store.traces import Trace
from pipeline.store.turns import MaskedTurn, Turn


@dataclass(frozen=True, repr=False)
class Exchange:
    job: Job
    outline: Outline
    history: History
    view: View
    prompt: Assembled
    has_private_instructions: bool
    is_closed: bool
    """Its switch is closed to it, or was to one of its earlier turns."""


@dataclass(frozen=True)
class CallerIntake:
    histories: Histories
    masking: Masking
    instructions: Instructions
    store: Store
    pools: Mapping[str, Pool]

    async def judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Exchange:
        started, chat = time.monotonic(), request.chat
        messages = [*(request.history or ()), *([Message("user", request.text)] if request.text else [])]
        if (length := len(own_words(messages[-1]))) > (limit := self.histories.limits.message_characters):
            raise Refusal("too_long", length=f"{length:,}", limit=f"{limit:,}")
        policy, version = await self.store.policy.of(chat), await self.histories.verdicts.version()
        if instructions_go := await self.instructions.may_leave(policy.switch):
            messages.insert(0, Message("system", self.instructions.text))
        outline = Outline(request, messages)
        if not outline.entries:
            raise Refusal("empty")
        history = await self.histories.judge(chat, version, outline)

        private = [each.verdict for each in history.items if not each.verdict.may_leave]
        summary = summarise(replace(verdict, findings=()) for verdict in private)
        level = max(each.verdict.level for each in history.items)
        uploads = (each.read for each in history.items if each.read and each.role != "tool")
        closure = policy.closed_to(level, request.received_at)
        if is_closed := bool(closure) or history.has_closed_turn:
            await self.store.known_parts.put(chat, mark_for_closed_question(outline.entries))
        why = closure or why_unjudgeable(uploads) or ("context" if is_closed else None)
        facts = Facts(policy.switch, level, summary.doubt, summary.reasons, never_leaves=why, can_ask=False)
        facts, view = await self._masked(request, history, facts)
        if not (prompt := outline.assemble(view.items, view.thinking)).messages:
            raise Refusal("empty")
        trace.guard_ms = round((time.monotonic() - started) * 1000, 2)

        job = _job(request, trace, emit, history, facts, view, prompt)
        if why == "context":
            job.notice("gateway.closed_turn")
        has_private = False
        if self.instructions.text and not (instructions_go or view.for_cloud):
            verdict = await self.instructions.verdict()
            job.system += f"\n\n{job.vault.admit(self.instructions.text, verdict.findings)}"
            has_private = not verdict.may_leave
        return Exchange(job, outline, history, view, prompt, has_private, is_closed)

    async def _masked(self, request: Request, history: History, facts: Facts) -> tuple[Facts, View]:
        # The shared key's plain chats are many people's, whose names a vendor should not link.
        is_keyed = request.chat.startswith(KEY_CHAT_PREFIX) or bool(request.tools)
        secret = self.store.known_parts.secret_of(request.chat) if is_keyed else None
        zones = {name: pool.profile.zone for name, pool in self.pools.items()}
        cloud_may_answer = "cloud" in zones.values() and zones.get(request.worker or "") != "local"
        zone, masked = decide(facts).zone, MaskedVerdict(hid_something=False)
        if cloud_may_answer and (zone == "cloud" or (zone == "mask" and facts.switch == "mask")):
            try:
                view = await self.masking.for_cloud(history, secret)
            except CannotLeave as refusal:
                masked = refusal.masked
            else:
                return (_after_hand_over(facts) if zone == "mask" else facts), view
        return replace(facts, masked=masked), await self.masking.for_local_model(history, secret)


def _after_hand_over(facts: Facts) -> Facts:
    """Each private item was decided on its own, and is now either masked or withheld."""
    return replace(facts, reasons=frozenset({Reason.PARTY}), masked=MaskedVerdict())


def _job(
    request: Request,
    trace: Trace,
    emit: Callable[[Event], None],
    history: History,
    facts: Facts,
    view: View,
    prompt: Assembled,
) -> Job:
    decision, question = decide(facts), prompt.messages[-1]
    turn = Turn(trace.id, request.user, question, question, facts.level, decision.level, request.mode, [])
    turn.sensitive, turn.local_only = decision.sensitive, decision.local_only
    conversation = Conversation(request.chat, request.thread)
    conversation.vault = view.vault.copy()  # The answer may add to it.
    request = replace(request, text=own_words(question))
    job = Job(request, trace, emit, conversation, turn, history.items[-1].verdict, facts, decision)
    job.local_because, job.may_take_long = decision.reason, True
    trace.level, trace.task, trace.mode = decision.level.name, job.task, request.mode
    trace.findings = view.vault.counts()
    job.history = [(message,) for message in prompt.messages[:-1]]
    job.system, job.callers_system = _own_prompt(job, view, prompt), prompt.system
    job.sent_before = frozenset((*view.sent, job.system))
    if view.handed_over:
        trace.hand_over, turn.masked = "automatic", MaskedTurn(question, hides_amounts=True)
    if view.withheld:
        job.notice("gateway.withheld", count=view.withheld)
    return job


def _own_prompt(job: Job, view: View, prompt: Assembled) -> str:
    """For a cloud it depends on no date and no message, so that a conversation always begins the same way."""
    lines = []
    if not (prompt.system or prompt.tools or prompt.schema):
        lines += [instruction("assistant"), language_instruction("en")]
    if view.for_cloud or any(kind in SEALED_KINDS for kind in job.trace.findings):
        lines += [instruction("placeholders"), *([instruction("secret_lines")] if prompt.tools else [])]
    if view.for_cloud and job.facts.switch == "mask":
        lines.append(instruction("amounts"))
    return " ".join(lines)
