"""Judges a request with all that comes with it, and settles whether a cloud may see it."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from config.routing import LimitSettings
from pipeline.events import Event
from pipeline.files.reader import read_attachment
from pipeline.guard.guard import Guard
from pipeline.guard.vault import Vault
from pipeline.guard.verdict import SEALED_KINDS, Level, Verdict
from pipeline.job import Job
from pipeline.messages import Message
from pipeline.offload import off_loop_if_long
from pipeline.prompts import language_of_question, system_prompt
from pipeline.request import Refusal, Request
from pipeline.store.conversations import Conversation, Conversations, Turn
from pipeline.store.policy import Policy
from pipeline.store.traces import Trace

_LISTED_FINDINGS = 50


@dataclass(frozen=True, repr=False)
class _Judged:
    text: str
    verdict: Verdict


class Intake:
    def __init__(
        self, guard: Guard, conversations: Conversations, policy: Policy, limits: LimitSettings
    ) -> None:
        self._guard = guard
        self._conversations = conversations
        self._policy = policy
        self._limits = limits

    async def judge(self, request: Request, trace: Trace, emit: Callable[[Event], None]) -> Job:
        """The job, with its turn stored."""
        remembered = request.history is None
        earlier = request.history or ()
        texts = await self._texts(request)
        started = time.monotonic()
        parts = [_Judged(text, await self._guard.judge(text)) for text in texts]
        context = [_Judged(message.content, await self._guard.judge(message.content)) for message in earlier]
        trace.guard_ms = round((time.monotonic() - started) * 1000, 2)
        parts, inherited, inherits_kept = await self._inherit(request, parts)

        conversation = Conversation(request.chat, request.thread)
        if remembered:
            conversation = await self._conversations.current(request.chat, request.thread)
        admitted = await _admit(conversation.vault, [*context, *parts])
        question = "\n\n".join(admitted[len(context) :])
        verdicts = [part.verdict for part in (*context, *parts)]
        findings = _findings(verdicts)
        level = max(inherited, *(verdict.level for verdict in verdicts))
        if question.strip() and level < Level.A:
            # A name from an earlier turn is as private here, whether or not a judge saw it again.
            for known in await off_loop_if_long(conversation.vault.find, question):
                if known.level is Level.B and not any(known.value == value for *_, value in findings):
                    findings.append((known.kind, known.source, known.value))
                    level = Level.B

        typed = "\n\n".join(texts)
        turn = Turn(
            trace.id, request.user, typed, question, level, level, False, False, request.mode, findings
        )
        agreed = request.press is not None and request.press.kind == "proceed"
        own_words = parts[-1].verdict if request.text.strip() else Verdict(level)
        job = Job(request, trace, emit, conversation, turn, own_words, may_take_long=not remembered or agreed)
        trace.task, trace.mode = job.task, request.mode
        trace.findings = dict(Counter(kind for kind, *_ in findings))
        del turn.findings[_LISTED_FINDINGS:]

        await self._settle_zone(job, verdicts, inherits_kept)
        trace.level = turn.level.name
        given = [Message(message.role, text) for message, text in zip(earlier, admitted, strict=False)]
        _brief(job, given)
        if remembered:
            await self._conversations.save(conversation, turn)
        return job

    async def _texts(self, request: Request) -> list[str]:
        """The quote, each file under its name, then the user's own words."""
        texts = (
            [f'Quoted message:\n"""\n{request.quote.text}\n"""']
            if request.quote and request.quote.text
            else []
        )
        self._check_length(request, texts)
        for attachment in request.attachments:
            text = await read_attachment(attachment, self._limits)
            texts.append(f'File {attachment.name}:\n"""\n{text}\n"""')
            self._check_length(request, texts)
        if request.text.strip():
            texts.append(request.text)
        if not texts:
            raise Refusal("empty")
        # JSON can carry half a surrogate pair, which no encoder downstream accepts.
        return [text.encode(errors="replace").decode() for text in texts]

    def _check_length(self, request: Request, texts: list[str]) -> None:
        earlier = (message.content for message in request.history or ())
        if (length := sum(map(len, (request.text, *texts, *earlier)))) > self._limits.message_characters:
            raise Refusal("too_long", length=f"{length:,}", limit=f"{self._limits.message_characters:,}")

    async def _inherit(self, request: Request, parts: list[_Judged]) -> tuple[list[_Judged], Level, bool]:
        """A quoted or repeated turn hands on its level, the values found in it, and whether it is kept."""
        if not request.quote or not request.quote.trace:
            return parts, Level.C, False
        if (found := await self._conversations.find(request.quote.trace)) is None:
            return parts, Level.C, True
        conversation, turn = found

        async def with_known_values(part: _Judged) -> _Judged:
            known = await off_loop_if_long(conversation.vault.find, part.text)
            return replace(part, verdict=replace(part.verdict, findings=(*part.verdict.findings, *known)))

        parts = [await with_known_values(part) for part in parts]
        return (
            (parts, turn.level, turn.kept) if request.quote.text else (parts, turn.own_level, turn.own_kept)
        )

    async def _settle_zone(self, job: Job, verdicts: list[Verdict], inherits_kept: bool) -> None:
        turn, conversation = job.turn, job.conversation
        doubt = next((verdict.doubt for verdict in verdicts if verdict.doubt), None)
        own_level = turn.level
        past = [each for each in conversation.turns if each.answer is not None and each.trace != turn.trace]
        past = [each for each in past if not each.private or each.user == turn.user]
        turn.level = max([own_level, *(each.level for each in past if not each.kept)])
        policy = await self._policy.of(job.request.chat)

        if own_level is Level.A:
            job.local_because = "level_a"
        if because := policy.closed_to(own_level, job.request.received_at) or doubt:
            job.keep_local(because)
        if inherits_kept:
            job.keep_local("quote")
        if conversation.stays_local or policy.closed_to(turn.level):
            job.local_because, turn.kept = job.local_because or "context", True
        if own_level is Level.A or any(
            verdict.doubt in ("unsure", "nothing_to_mask") for verdict in verdicts
        ):
            conversation.stays_local = True

        if past and not job.local_because:
            if past[-1].kept:
                job.notice("reply.kept_left_out")
            past = [each for each in past if not each.kept]
        turn.level = max([turn.level, *(each.level for each in past)])
        turn.private = any(each.private for each in past)
        job.history = [
            (Message("user", each.question), Message("assistant", each.answer or "")) for each in past
        ]


async def _admit(vault: Vault, parts: list[_Judged]) -> list[str]:
    """Every part's findings are known first, so that a password found in one is sealed in all."""
    if len(parts) > 1:
        vault.learn(finding for part in parts for finding in part.verdict.findings)
    return [
        await off_loop_if_long(lambda text: vault.admit(text, part.verdict.findings), part.text)  # noqa: B023
        for part in parts
    ]


def _findings(verdicts: list[Verdict]) -> list[tuple[str, str, str]]:
    distinct = {finding.value.casefold(): finding for verdict in verdicts for finding in verdict.findings}
    return [
        (finding.kind.value, finding.source, "…" if finding.kind in SEALED_KINDS else finding.value)
        for finding in distinct.values()
    ]


def _brief(job: Job, given: list[Message]) -> None:
    """Sets the system prompt, and the history of a caller that keeps its own."""
    language = language_of_question(job.request.text or job.question, job.request.language)
    sealed = any(kind in SEALED_KINDS for kind in job.trace.findings)
    masked = sealed or (job.turn.level is Level.B and not job.local_because)
    own = system_prompt(job.task, language, placeholders=masked)
    job.system = "\n\n".join([own, *(message.content for message in given if message.role == "system")])
    job.history += [(message,) for message in given if message.role != "system"]
