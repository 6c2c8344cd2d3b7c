"""Turns a draft into an answer, through the relay gate."""

from collections import Counter
from dataclasses import replace
from functools import partial

from pipeline import messages
from pipeline.events import Answer, File, Notification, Relayed
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import SEALED_KINDS, Level
from pipeline.messages import Text
from pipeline.policy.job import Draft, Job
from pipeline.policy.judging import is_spoken
from pipeline.policy.relay import RelayGate
from pipeline.request import Button, ButtonKind
from pipeline.text import off_loop_if_long

# The level says it already, or a notice does.
_UNSPOKEN_REASONS = (None, "level_a", "tools", "over_budget", "still_private")
_LONGEST_QUOTED_TRANSCRIPT = 1500


class Replies:
    def __init__(self, relay: RelayGate, scanner: Scanner) -> None:
        self._relay = relay
        self._scanner = scanner

    async def relay(self, job: Job, text: str) -> Relayed:
        vault = job.vault.copy()
        return await off_loop_if_long(lambda text: self._relay.relay(text, vault), text)

    async def adopt(self, job: Job, text: str, *, from_cloud: bool = False) -> Relayed:
        """A worker's text, fit to show to another worker."""
        relayed = await self._relay_and_learn(job, text, from_cloud)
        return await self._unrestored(job, text) if job.turn.masked else relayed

    async def answer(self, job: Job, draft: Draft, refusal: str | None = None) -> Answer:
        """Also notes the outcome in the job's turn and trace."""
        turn, trace, worker = job.turn, job.trace, draft.worker
        from_cloud = worker is not None and worker.zone == "cloud" and not draft.computed
        text = await self._relay_and_learn(job, draft.text, from_cloud)
        turn.private |= draft.private
        turn.local_only |= turn.private
        if draft.in_history:
            turn.answer = text
            if turn.masked:
                turn.masked = replace(turn.masked, answer=await self._unrestored(job, draft.text))
        trace.level, trace.local_because = turn.level.name, job.local_because
        trace.outcome = refusal or ("answered" if draft.preview is None else "offered")
        buttons = draft.buttons
        if answered := trace.outcome == "answered":
            trace.worker, trace.zone = (worker.name, worker.zone) if worker else (None, "local")
            buttons += _explain_the_context(job) if worker and job.request.history is None else ()
        if (failed := trace.fallback_from) and worker:
            job.notice("reply.degraded", failed=", ".join(failed), worker=worker.name)
        heard, transcripts = await self.transcript(job)
        return Answer(
            Relayed(heard + text),
            trace,
            refusal,
            preview=None if draft.preview is None else Relayed(draft.preview),
            notices=tuple([await self.relay(job, notice) for notice in job.notices]),
            footer=await self.relay(job, _footer(job, draft)) if answered else None,
            degraded=job.degraded or bool(failed),
            cut_short=any(step.cut_short for step in trace.steps[-1:]),
            buttons=buttons,
            private=turn.private or draft.preview is not None,
            files=tuple(
                [File(name, await self.relay(job, body)) for name, body in draft.files + transcripts]
            ),
            notifications=tuple(
                [Notification(to, await self.relay(job, body)) for to, body in draft.notifications]
            ),
        )

    async def transcript(self, job: Job) -> tuple[Relayed, tuple[tuple[str, str], ...]]:
        """What was heard, as a quotation to stand above the answer, or as a file if it is long."""
        pairs = zip(job.turn.typed.parts, job.turn.question.parts, strict=False)
        texts = [
            each.text for typed, each in pairs if is_spoken(typed) and isinstance(each, Text | messages.File)
        ]
        if not texts or job.request.history is not None or (job.repeat and job.repeat.action != "edit"):
            return Relayed(""), ()
        if len(heard := " ".join(" ".join(texts).split())) > _LONGEST_QUOTED_TRANSCRIPT:
            return Relayed(""), (("transcript.txt", "\n\n".join(texts)),)
        return await self.relay(job, f"> 🎙 {heard}\n\n"), ()

    async def _relay_and_learn(self, job: Job, text: str, from_cloud: bool) -> Relayed:
        """An address that a model made up raises no level, and is masked if it is sent on."""
        relay = partial(self._relay.filter, vault=job.vault.copy(), from_cloud=from_cloud)
        relayed, masked = await off_loop_if_long(relay, text)
        job.masked_in_reply.update(masked)
        findings = await off_loop_if_long(self._scanner.scan, relayed)
        job.vault.learn(replace(finding, level=Level.B) for finding in findings)
        return relayed

    async def _unrestored(self, job: Job, text: str) -> Relayed:
        """Amounts are not searched for, so one that was restored could not be masked again."""
        vault = job.vault.copy()
        return await off_loop_if_long(
            lambda text: self._relay.redact(vault.mask(text, up_to=Level.A), vault), text
        )


def _explain_the_context(job: Job) -> tuple[Button, ...]:
    """Says what the earlier turns did to this answer, and offers the other way."""
    kind: ButtonKind
    if job.local_because in ("context", "final_scan"):
        job.notice("reply.leans_on_private")
        kind = "fresh"
    elif job.local_because == "still_private":
        job.notice("reply.still_private")
        kind = "general"
    elif job.decision.left_out:
        job.notice("reply.private_left_out")
        kind = "local"
    else:
        return ()
    return (Button(kind, job.trace.id),) if job.request.interactive else ()


def _footer(job: Job, draft: Draft) -> str:
    zone = job.say(f"reply.{job.trace.zone}")
    sent = (step for step in job.trace.steps if step.zone == "cloud" and step.purpose != "general")
    left = any(step.outcome in ("ok", "failed") for step in sent)
    if job.local_because not in _UNSPOKEN_REASONS and job.trace.hand_over != "general":
        zone = job.say("reply.zone_because", zone=zone, why=job.say(f"reply.short_{job.local_because}"))
    elif job.trace.hand_over and job.trace.zone == "cloud":
        zone = job.say("reply.zone_because", zone=zone, why=job.say("reply.short_hand_over"))
    parts = [job.turn.level.name, zone]
    if draft.worker:
        parts.append(draft.worker.model.rpartition("/")[2] or draft.worker.name)
        if job.trace.mode in ("team", "compare", "escalate") and len(job.trace.steps) > 1:
            parts.append(job.say(f"reply.mode_{job.trace.mode}"))
    counts = Counter({kind: n for kind, n in job.trace.findings.items() if left or kind in SEALED_KINDS})
    masked = [
        job.say(f"reply.kind_{kind}") + (f" ×{count}" if count > 1 else "")
        for kind, count in (counts + job.masked_in_reply).items()
    ]
    listed = job.say("reply.between_items").join(masked)
    parts.append(job.say("reply.masked", what=listed) if masked else job.say("reply.nothing_masked"))
    return " · ".join(parts)
