"""The one way out to a cloud."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.guard.verdict import Level
from pipeline.offload import off_loop_if_long
from pipeline.workers.protocol import Message, Prompt

if TYPE_CHECKING:
    from pipeline.guard.scanner import Scanner
    from pipeline.guard.vault import Vault
    from pipeline.job import Job
    from pipeline.store.policy import ChatPolicy, Policy

_ISSUED_BY_THE_GATE = object()


class Cleared:
    """A prompt that may be sent, once, now."""

    def __init__(self, prompt: Prompt, proof: object) -> None:
        if proof is not _ISSUED_BY_THE_GATE:
            raise TypeError("only the egress gate clears a prompt")
        self._prompt: Prompt | None = prompt

    def spend(self) -> Prompt:
        prompt, self._prompt = self._prompt, None
        if prompt is None:
            raise TypeError("a retry must pass the egress gate again")
        return prompt


class EgressBlocked(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class EgressGate:
    def __init__(self, scanner: Scanner, policy: Policy) -> None:
        self._scanner = scanner
        self._policy = policy

    async def clear(self, job: Job, prompt: Prompt, worker: str, purpose: str) -> Cleared:
        """Masks the prompt, scans it once more, reads the switch and writes the ledger. Send at once."""
        if job.local_because or job.turn.kept or job.turn.level is Level.A:
            raise EgressBlocked(job.local_because or "level_a")
        if prompt.tools or any(message.call or message.role == "tool" for message in prompt.messages):
            raise EgressBlocked("tools")
        messages = [
            Message(message.role, await masked_for_cloud(message.content, job.vault, self._scanner))
            for message in prompt.messages
        ]
        level = job.turn.level
        payload = [{"role": message.role, "content": message.content} for message in messages]

        def check(policy: ChatPolicy) -> None:
            if closure := policy.closed_to(level, job.request.received_at):
                raise EgressBlocked(closure)

        await self._policy.record_cloud_call(
            check,
            {"purpose": purpose, "mode": job.trace.mode, "masked": job.trace.findings},
            chat=job.request.chat,
            user=job.request.user,
            trace=job.trace.id,
            worker=worker,
            level=level.name,
            payload=payload,
        )
        return Cleared(replace(prompt, messages=tuple(messages)), _ISSUED_BY_THE_GATE)


async def masked_for_cloud(text: str, vault: Vault, scanner: Scanner) -> str:
    # Threads read copies of the vault, because a parallel call may add to it meanwhile.
    text = await off_loop_if_long(vault.copy().mask, text)
    findings = await off_loop_if_long(scanner.rescan, text)
    if findings and all(finding.level < Level.A for finding in findings):
        # A term added to the glossary since, or a name that a local model wrote.
        vault.learn(findings)
        text = await off_loop_if_long(vault.copy().mask, text)
        findings = await off_loop_if_long(scanner.rescan, text)
    if findings or await off_loop_if_long(vault.copy().find, text):
        raise EgressBlocked("final_scan")
    return text
