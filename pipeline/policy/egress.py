"""The one way out to a cloud."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pipeline.guard.verdict import Level
from pipeline.messages import File, Message, Part, Quote, Reasoning, Text
from pipeline.store.policy import allows
from pipeline.text import off_loop_if_long
from pipeline.workers.cloud import ISSUED_BY_THE_GATE, Cleared
from pipeline.workers.protocol import Prompt

if TYPE_CHECKING:
    from pipeline.guard.scanner import Scanner
    from pipeline.guard.vault import Vault
    from pipeline.policy.job import Job
    from pipeline.store.policy import ChatPolicy, Policy

# Every field that the gate checks. A field or a kind of part that is added elsewhere is refused until
# it is both listed here and checked below.
_KNOWN_FIELDS: dict[type, set[str]] = {
    Prompt: {"messages", "max_tokens", "temperature", "schema", "tools"},
    Message: {"role", "parts"},
    Text: {"text"},
    Quote: {"text"},
    File: {"name", "text"},
    Reasoning: {"text"},
}
_ROLES = ("system", "user", "assistant")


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
        if job.local_because or job.turn.local_only or job.decision.zone != "cloud":
            raise EgressBlocked(job.local_because or "level_a")
        prompt = await self._masked_prompt(prompt, job.vault)
        level, needs = job.turn.level, job.decision.needs
        payload = [{"role": message.role, "content": message.content} for message in prompt.messages]
        if prompt.schema:
            payload.append({"role": "schema", "content": _as_json(prompt.schema)})
        sampling = {"max_tokens": prompt.max_tokens, "temperature": prompt.temperature}

        def check(policy: ChatPolicy) -> None:
            if closure := policy.closed_to(level, job.request.received_at):
                raise EgressBlocked(closure)
            if not allows(policy.switch, needs):
                raise EgressBlocked("switch_lowered")

        detail: dict[str, object] = {
            "purpose": purpose,
            "mode": job.trace.mode,
            "masked": job.trace.findings,
            **sampling,
        }
        if job.trace.hand_over:
            detail["hand_over"] = job.trace.hand_over
        if job.trace.hand_over in ("approved", "general"):
            detail["approved_by"] = job.request.user

        await self._policy.record_cloud_call(
            check,
            detail,
            chat=job.request.chat,
            user=job.request.user,
            trace=job.trace.id,
            worker=worker,
            level=level.name,
            payload=payload,
        )
        return Cleared(prompt, ISSUED_BY_THE_GATE)

    async def _masked_prompt(self, prompt: Prompt, vault: Vault) -> Prompt:
        _require_known(prompt)
        if prompt.tools or any(message.tool_calls or message.tool_results for message in prompt.messages):
            raise EgressBlocked("tools")
        if not all(
            isinstance(value, int | float | None) for value in (prompt.max_tokens, prompt.temperature)
        ):
            raise EgressBlocked("unknown_field")
        messages = tuple([await self._masked_message(message, vault) for message in prompt.messages])
        if not prompt.schema:
            return replace(prompt, messages=messages)
        # Masking would change what a schema asks for, so one with a private value stays local. It is read
        # whole, for a value that its key gives away, and string by string, free of JSON's escapes.
        written = _as_json(prompt.schema)
        schema = json.loads(written)
        for text in (written, "\n".join(_strings(schema))):
            await self._require_clean(text, vault)
        return replace(prompt, messages=messages, schema=schema)

    async def _masked_message(self, message: Message, vault: Vault) -> Message:
        for each in (message, *message.parts):
            _require_known(each)
        if message.role not in _ROLES:
            raise EgressBlocked("unknown_field")
        parts = [part for part in message.parts if not isinstance(part, Reasoning)]
        masked = Message(message.role, [await self._masked_part(part, vault) for part in parts])
        if [type(part) for part in parts] != [Text]:
            # A secret can run from one part into the next.
            await self._require_clean(masked.content, vault)
        return masked

    async def _masked_part(self, part: Part, vault: Vault) -> Part:
        texts: dict[str, Any] = {
            name: await masked_for_cloud(text, vault, self._scanner) for name, text in vars(part).items()
        }
        return replace(part, **texts)

    async def _require_clean(self, text: str, vault: Vault) -> None:
        if await masked_for_cloud(text, vault, self._scanner) != text:
            raise EgressBlocked("final_scan")


def _require_known(value: object) -> None:
    if type(value) not in _KNOWN_FIELDS or vars(value).keys() != _KNOWN_FIELDS[type(value)]:
        raise EgressBlocked("unknown_field")


def _as_json(value: Mapping[str, Any]) -> str:
    try:
        return json.dumps(dict(value), ensure_ascii=False)
    except (TypeError, ValueError):
        raise EgressBlocked("unknown_field") from None


def _strings(value: object) -> Iterator[str]:
    """Every key and string of a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _strings(each)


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
