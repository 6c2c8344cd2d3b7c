"""Turns a draft into an answer, through the relay gate."""

from collections import Counter
from dataclasses import replace
from functools import partial

from pipeline.events import Answer, File, Notification
from pipeline.guard.scanner import Scanner
from pipeline.guard.verdict import SEALED_KINDS, Level
from pipeline.job import Draft, Job
from pipeline.offload import off_loop_if_long
from pipeline.policy.relay import Relayed, RelayGate
from pipeline.request import Button

# The level says it already, or a notice does.
_UNSPOKEN_REASONS = (None, "level_a", "tools", "over_budget")


class Replies:
    def __init__(self, relay: RelayGate, scanner: Scanner) -> None:
        self._relay = relay
        self._scanner = scanner

    async def relay(self, job: Job, text: str) -> Relayed:
        vault = job.vault.copy()
        return await off_loop_if_long(lambda text: self._relay.relay(text, vault), text)

    async def adopt(self, job: Job, text: str, *, from_cloud: bool = False) -> Relayed:
        """Relays a model's text. An address that it made up raises no level, and is masked if sent on."""
        relay = partial(self._relay.filter, vault=job.vault.copy(), from_cloud=from_cloud)
        relayed, masked = await off_loop_if_long(relay, text)
        job.masked_in_reply.update(masked)
        findings = await off_loop_if_long(self._scanner.scan, relayed)
        job.vault.learn(replace(finding, level=Level.B) for finding in findings)
        return relayed

    async def answer(self, job: Job, draft: Draft, refusal: str | None = None) -> Answer:
        """Also notes the outcome in the job's turn and trace."""
        from_cloud = draft.worker is not None and draft.worker.zone == "cloud"
        text = await self.adopt(job, draft.text, from_cloud=from_cloud)
        job.turn.private |= draft.private
        if draft.in_history:
            job.turn.answer = text
        trace = job.trace
        trace.level, trace.local_because = job.turn.level.name, job.local_because
        trace.outcome = refusal or "answered"
        if not refusal:
            trace.worker, trace.zone = (
                (draft.worker.name, draft.worker.zone) if draft.worker else (None, "local")
            )
        if (failed := trace.fallback_from) and draft.worker:
            job.notice("reply.degraded", failed=", ".join(failed), worker=draft.worker.name)
        buttons = draft.buttons
        if job.local_because in ("context", "final_scan") and job.request.history is None and not refusal:
            job.notice("reply.stays_local")
            buttons = (*buttons, Button("fresh", trace.id))
        return Answer(
            text,
            trace,
            refusal,
            notices=tuple([await self.relay(job, notice) for notice in job.notices]),
            footer=None if refusal else await self.relay(job, _footer(job, draft)),
            degraded=job.degraded or bool(failed),
            cut_short=any(step.cut_short for step in trace.steps[-1:]),
            buttons=buttons,
            private=job.turn.private,
            files=tuple([File(name, await self.relay(job, body)) for name, body in draft.files]),
            notifications=tuple(
                [Notification(to, await self.relay(job, body)) for to, body in draft.notifications]
            ),
        )


def _footer(job: Job, draft: Draft) -> str:
    zone = job.say(f"reply.{job.trace.zone}")
    left = any(step.zone == "cloud" and step.outcome in ("ok", "failed") for step in job.trace.steps)
    if job.local_because not in _UNSPOKEN_REASONS:
        zone = job.say("reply.zone_because", zone=zone, why=job.say(f"reply.short_{job.local_because}"))
    parts = [job.turn.level.name, zone]
    if draft.worker:
        parts.append(draft.worker.model.rpartition("/")[2] or draft.worker.name)
        if job.trace.mode in ("team", "compare") and len(job.trace.steps) > 1:
            parts.append(job.say(f"reply.mode_{job.trace.mode}"))
    counts = Counter({kind: n for kind, n in job.trace.findings.items() if left or kind in SEALED_KINDS})
    masked = [
        job.say(f"reply.kind_{kind}") + (f" ×{count}" if count > 1 else "")
        for kind, count in (counts + job.masked_in_reply).items()
    ]
    listed = job.say("reply.between_items").join(masked)
    parts.append(job.say("reply.masked", what=listed) if masked else job.say("reply.nothing_masked"))
    return " · ".join(parts)
