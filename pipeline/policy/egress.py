"""The one way out to a cloud."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from pipeline.guard.verdict import Level
from pipeline.messages import (
    CacheMark,
    File,
    Message,
    Part,
    Quote,
    Reasoning,
    Role,
    Text,
    Thinking,
    ToolCall,
    ToolOffer,
    ToolResult,
)
from pipeline.options import NO_OPTIONS, Options
from pipeline.policy.fields import AnswerSchema, Item, StopSequence, as_json, is_opaque, layout_of, written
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
    Prompt: {"messages", "max_tokens", "temperature", "schema", "tools", "options"},
    Options: {
        *("tool_choice", "required_tool", "parallel_tool_calls", "json_format", "schema_name", "stop"),
        *("tuning", "cache", "anthropic_headers"),
    },
    Message: {"role", "parts"},
    Text: {"text"},
    Quote: {"text"},
    File: {"name", "text"},
    Reasoning: {"text"},
    Thinking: {"text", "signature", "redacted", "worker"},
    ToolOffer: {"name", "description", "parameters", "strict", "cache"},
    ToolCall: {"name", "arguments", "id"},
    ToolResult: {"call", "text", "failed"},
    CacheMark: {"ttl"},
    AnswerSchema: {"name", "schema"},
    StopSequence: {"text"},
}
_LONG_RECORD = 50_000
_ROLES = get_args(Role)
_PROSE = (Text, Quote, File)


class EgressBlocked(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class EgressGate:
    def __init__(self, scanner: Scanner, policy: Policy) -> None:
        self._scanner = scanner
        self._policy = policy
        self._long_record = asyncio.Lock()

    async def clear(self, job: Job, prompt: Prompt, worker: str, purpose: str) -> Cleared:
        """Masks the prompt, scans it once more, reads the switch and writes the ledger. Send at once."""
        if job.local_because or job.turn.local_only or job.decision.zone != "cloud":
            raise EgressBlocked(job.local_because or "level_a")
        inspection = _Inspection(job, self._scanner)
        prompt = await inspection.masked_prompt(prompt)
        level, needs = job.turn.level, job.decision.needs

        def check(policy: ChatPolicy) -> None:
            if closure := policy.closed_to(level, job.request.received_at):
                raise EgressBlocked(closure)
            if not allows(policy.switch, needs):
                raise EgressBlocked("switch_lowered")

        detail: dict[str, object] = {
            "purpose": purpose,
            "mode": job.trace.mode,
            "masked": job.trace.findings,
            "max_tokens": prompt.max_tokens,
            "temperature": prompt.temperature,
        }
        if job.trace.hand_over:
            detail["hand_over"] = job.trace.hand_over
        if job.trace.hand_over in ("approved", "general"):
            detail["approved_by"] = job.request.user

        # Long records queue here, or every other use of the database would wait behind all of them.
        is_long = sum(len(each["content"]) for each in inspection.payload) > _LONG_RECORD
        async with self._long_record if is_long else nullcontext():
            await self._policy.record_cloud_call(
                check,
                detail,
                chat=job.request.chat,
                user=job.request.user,
                trace=job.trace.id,
                worker=worker,
                level=level.name,
                payload=inspection.payload,
            )
        job.cleared |= inspection.passed
        return Cleared(prompt, ISSUED_BY_THE_GATE)


class _Inspection:
    """One prompt's way through the gate. Prose is masked. Any other field passes as it is or not at all."""

    def __init__(self, job: Job, scanner: Scanner) -> None:
        self._job = job
        self._scanner = scanner
        self._tools: tuple[ToolOffer, ...] = ()
        self._names_in_tools: set[str] | None = None
        self.payload: list[dict[str, str]] = []
        self.passed: set[str] = set()

    async def masked_prompt(self, prompt: Prompt) -> Prompt:
        _require_known(prompt)
        _require_known(prompt.options)
        has_tools = prompt.tools or any(message.role == "tool" for message in prompt.messages)
        if has_tools and not self._job.request.history:
            raise EgressBlocked("tools")  # The company's own tools are for local models.
        if not all(isinstance(each, int | float | None) for each in (prompt.max_tokens, prompt.temperature)):
            raise EgressBlocked("unknown_field")
        parts = [part for message in prompt.messages for part in message.parts] if has_tools else []
        made = {(part.id, part.name) for part in parts if isinstance(part, ToolCall)}
        if any((part.call.id, part.call.name) not in made for part in parts if isinstance(part, ToolResult)):
            raise EgressBlocked(
                "unknown_field"
            )  # A result repeats the id and name that its call has passed with.
        self._tools = prompt.tools
        try:
            messages = tuple([await self._masked_message(message) for message in prompt.messages])
            for role, item in _beside_the_messages(prompt):
                self._record(role, await self._checked(item))
            self._check_options(prompt.options)
        except (TypeError, ValueError):
            raise EgressBlocked("unknown_field") from None
        return replace(prompt, messages=messages)

    async def _masked_message(self, message: Message) -> Message:
        _require_known(message)
        if message.role not in _ROLES:
            raise EgressBlocked("unknown_field")
        if (
            len(message.parts) == 1
            and type(only := message.parts[0]) is Text
            and only.text in self._job.sent_before
        ):
            self.passed.add(only.text)  # Nearly every message of a long history.
            self._record(message.role, only.text)
            return message
        parts, texts, is_new = list[Part](), list[str](), False
        for part in message.parts:
            if type(part) is Reasoning:
                continue
            if type(part) in _PROSE and written(part) not in self._job.sent_before:
                part, is_new = await self._masked_prose(part), True
                self.passed.add(text := written(part))
            else:
                text = await self._checked(part)
            parts.append(part)
            texts.append(text)
        if is_new and (prose := [part for part in parts if isinstance(part, _PROSE)]) != [Text(texts[0])]:
            # A secret can run from one part into the next.
            await self._require_clean(Message(message.role, prose).content)
        self._record(message.role, "\n\n".join(filter(None, texts)))
        return Message(message.role, parts)

    async def _masked_prose(self, part: Part) -> Part:
        _require_known(part)
        texts: dict[str, Any] = {
            name: await masked_for_cloud(text, self._job.vault, self._scanner)
            for name, text in vars(part).items()
        }
        return replace(part, **texts)

    async def _checked(self, item: Item) -> str:
        """Returns it as the ledger writes it. What has left before must leave unchanged, so is not read."""
        _require_known(item)
        if (text := written(item)) not in self._job.sent_before:
            if isinstance(item, CacheMark):
                await self._require_clean(item.ttl or "", known_values=False)
            else:
                await self._check_fields(item)
        self.passed.add(text)
        if isinstance(item, ToolOffer) and item.cache:
            text += f"\n{await self._checked(item.cache)}"
        return text

    async def _check_fields(self, item: Item) -> None:
        match item:
            case ToolCall(id=token) | Thinking(signature=token):
                if not is_opaque(token, self._scanner):
                    raise EgressBlocked("final_scan")
        layout = layout_of(item)
        if not isinstance(item, ToolCall):
            return await self._require_clean(layout.text)
        # A call must use the names of the tool's definition, which has passed in its own right.
        await self._require_clean(layout.text, known_values=False)
        own = (
            value
            for value, field in zip(layout.values, layout.fields, strict=True)
            if not (field.is_name and value in self._names())
        )
        if await off_loop_if_long(self._job.vault.copy().find, "\n".join(own)):
            raise EgressBlocked("final_scan")
        return None

    def _names(self) -> set[str]:
        if self._names_in_tools is None:
            self._names_in_tools = {
                layout.text[start:end]
                for layout in map(layout_of, self._tools)
                for start, end, is_name in layout.fields
                if is_name
            }
        return self._names_in_tools

    def _check_options(self, options: Options) -> None:
        """They hold numbers and the protocols' own words, which the rules alone read."""
        if options.required_tool not in (None, *(tool.name for tool in self._tools)):
            raise EgressBlocked("unknown_field")
        given = {name: each for name, each in vars(options).items() if each != vars(NO_OPTIONS)[name]}
        given = {name: each for name, each in given.items() if name not in ("stop", "schema_name")}
        if options.cache:
            _require_known(options.cache)
            given["cache"] = written(options.cache)
        if not given:
            return
        # A seed is any number, and can look like a phone's.
        if self._scanner.rescan(as_json(given | {"tuning": options.without("seed").tuning})):
            raise EgressBlocked("final_scan")
        if not isinstance(options.tuning.get("seed", 0), int):
            raise EgressBlocked("unknown_field")
        self._record("options", as_json(given))

    async def _require_clean(self, text: str, *, known_values: bool = True) -> None:
        if await off_loop_if_long(self._scanner.rescan, text):
            raise EgressBlocked("final_scan")
        known = await off_loop_if_long(self._job.vault.copy().find, text) if known_values else None
        if known:
            raise EgressBlocked("final_scan")

    def _record(self, role: str, content: str) -> None:
        self.payload.append({"role": role, "content": content})


def _beside_the_messages(prompt: Prompt) -> Iterator[tuple[str, Item]]:
    yield from (("tools", tool) for tool in prompt.tools)
    if prompt.schema:
        yield "schema", AnswerSchema(prompt.options.schema_name, prompt.schema)
    yield from (("options", StopSequence(text)) for text in prompt.options.stop)


def _require_known(value: object) -> None:
    if vars(value).keys() != _KNOWN_FIELDS.get(type(value)):
        raise EgressBlocked("unknown_field")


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
