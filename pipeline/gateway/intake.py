"""Turns an API caller's request into a job: judges it, has its zone decided, and masks it for that zone."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from config.settings import Settings
from pipeline.events import Event
from pipeline.gateway.history import Histories, History
from pipeline.gateway.masking import CannotLeave, Masking
from pipeline.gateway.outline import Assembled, Outline
from pipeline.gateway.vault import CallerVault
from pipeline.gateway.verdicts import Question, Verdicts
from pipeline.gateway.view import View
from pipeline.guard.cleaning import clean
from pipeline.guard.verdict import SEALED_KINDS, Level, Reason, Verdict
from pipeline.messages import Message
from pipeline.policy.decision import Facts, MaskedVerdict, decide
from pipeline.policy.job import Job
from pipeline.policy.judging import own_words, summarise, why_unjudgeable
from pipeline.prompts import instruction, language_instruction
from pipeline.request import Refusal, Request
from pipeline.routing.pool import Pool
from pipeline.store.conversations import Conversation
from pipeline.store.policy import KEY_CHAT_PREFIX, Switch, allows, switch_needed_for
from pipeline.store.store import Store
from pipeline.store.traces import Trace
from pipeline.store.turns import MaskedTurn, Turn


@dataclass(frozen=True, repr=False)
class Exchange:
    job: Job
    history: History
    view: View
    prompt: Assembled
    vault: CallerVault
    """The job's own, to which the answer may add."""
    has_private_instructions: bool


class CallerIntake:
    def __init__(
        self,
        histories: Histories,
        verdicts: Verdicts,
        masking: Masking,
        store: Store,
        pools: Mapping[str, Pool],
        settings: Settings,
    ) -> None:
        self._histories = histories
        self._verdicts = verdicts
        self._masking = masking
        self._store = store
        self._zones = {name: pool.profile.zone for name, pool in pools.items()}
        self._limits = settings.limits
        self._instructions = clean(settings.instructions).strip()

    async def judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Exchange:
        started, chat = time.monotonic(), request.chat
        messages = [*(request.history or ()), *([Message("user", request.text)] if request.text else [])]
        if (length := len(own_words(messages[-1]))) > (limit := self._limits.message_characters):
            raise Refusal("too_long", length=f"{length:,}", limit=f"{limit:,}")
        policy, version = await self._store.policy.of(chat), await self._verdicts.version()
        held_instructions = await self._instructions_that_stay(chat, version, policy.switch)
        if self._instructions and not held_instructions:
            messages.insert(0, Message("system", self._instructions))
        outline = Outline(request, messages)
        if not outline.entries:
            raise Refusal("empty")
        history = await self._histories.judge(chat, version, outline)

        private = [each.verdict for each in history.items if not each.verdict.may_leave]
        summary = summarise(replace(verdict, findings=()) for verdict in private)
        level = max(each.verdict.level for each in history.items)
        uploads = (each.read for each in history.items if each.read and each.role != "tool")
        closure = policy.closed_to(Level.C, request.received_at) or why_unjudgeable(uploads)
        facts = Facts(
            policy.switch, level, summary.doubt, summary.reasons, never_leaves=closure, can_ask=False
        )
        facts, view = await self._masked(request, history, facts)
        if not (prompt := outline.assemble(view.items, view.thinking)).messages:
            raise Refusal("empty")
        trace.guard_ms = round((time.monotonic() - started) * 1000, 2)

        vault = view.vault.copy()
        job = _job(request, trace, emit, history, facts, view, prompt, vault)
        if held_instructions and not view.for_cloud:
            job.system += f"\n\n{vault.admit(self._instructions, held_instructions.findings)}"
        has_private = held_instructions is not None and not (view.for_cloud or held_instructions.may_leave)
        return Exchange(job, history, view, prompt, vault, has_private)

    async def _masked(self, request: Request, history: History, facts: Facts) -> tuple[Facts, View]:
        # The shared key's plain chats are many people's, whose names a vendor should not link.
        is_keyed = request.chat.startswith(KEY_CHAT_PREFIX) or bool(request.tools)
        secret = self._store.known_parts.secret_of(request.chat) if is_keyed else None
        cloud_may_answer = (
            "cloud" in self._zones.values() and self._zones.get(request.worker or "") != "local"
        )
        zone, masked = decide(facts).zone, MaskedVerdict(hid_something=False)
        if cloud_may_answer and (zone == "cloud" or (zone == "mask" and facts.switch == "mask")):
            try:
                view = await self._masking.for_cloud(history, secret)
            except CannotLeave as refusal:
                masked = refusal.masked
            else:
                return (_after_hand_over(facts) if zone == "mask" else facts), view
        return replace(facts, masked=masked), await self._masking.for_local_model(history, secret)

    async def _instructions_that_stay(self, chat: str, version: bytes, switch: Switch) -> Verdict | None:
        """The verdict on the company's own lines, if only local models may have them."""
        if not self._instructions:
            return None
        (verdict,) = await self._verdicts.of(chat, version, [Question(self._instructions)])
        may_leave = verdict.may_leave and allows(switch, switch_needed_for(verdict.level))
        return None if may_leave or (verdict.may_leave and switch == "off") else verdict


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
    vault: CallerVault,
) -> Job:
    decision, question = decide(facts), prompt.messages[-1]
    turn = Turn(trace.id, request.user, question, question, facts.level, decision.level, request.mode, [])
    turn.sensitive, turn.local_only = decision.sensitive, decision.local_only
    conversation = Conversation(request.chat, request.thread)
    conversation.vault = vault
    request = replace(request, text=own_words(question))
    job = Job(request, trace, emit, conversation, turn, history.items[-1].verdict, facts, decision)
    job.local_because, job.may_take_long = decision.reason, True
    trace.level, trace.task, trace.mode = decision.level.name, job.task, request.mode
    trace.findings = vault.counts()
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
