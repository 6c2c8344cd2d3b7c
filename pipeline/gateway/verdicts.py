"""Judges each text once. Verdicts are stored without their text, until the glossary or the judge changes."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from config.settings import Settings
from pipeline.gateway.fair_share import LONG, FairShare
from pipeline.guard.guard import Guard
from pipeline.guard.verdict import Finding, Kind, Level, Reason, Verdict
from pipeline.store.known_parts import KnownParts

# All of Sluice that has a say in a verdict.
_GUARD_FILES = {
    "config": ("rules", "adapter", "prompts/judge.toml"),
    "pipeline": ("guard", "workers/llm_judge.py"),
}
Records = dict[bytes, object]
"""Rows for `KnownParts.put`."""


class Question(NamedTuple):
    text: str
    previous: str = ""


def digest_of(*texts: str, after: bytes = b"") -> bytes:
    digest = blake2b(after, digest_size=20)
    for text in texts:
        data = text.encode(errors="surrogatepass")
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.digest()


class Verdicts:
    def __init__(self, guard: Guard, known: KnownParts, share: FairShare, settings: Settings) -> None:
        self._guard = guard
        self._known = known
        self._share = share
        self._settings = settings
        self._of_the_judge = b""
        self._version: tuple[object, bytes] = (None, b"")

    async def version(self) -> bytes:
        """Changes with the glossary, the rules, the judge and their settings."""
        return await asyncio.to_thread(self._current_version)

    async def of(
        self, chat: str, version: bytes, questions: Sequence[Question], *, sensitive: bool = False
    ) -> list[Verdict]:
        names = [
            digest_of("sensitive" if sensitive else "verdict", *each, after=version) for each in questions
        ]
        asked = dict(zip(names, questions, strict=True))
        stored = await self._known.get(chat, asked)
        verdicts = {
            name: _loaded(stored[name], each.text)
            if name in stored
            else await self._judge(chat, name, each, sensitive)
            for name, each in asked.items()
        }
        return [verdicts[name] for name in names]

    async def _judge(self, chat: str, name: bytes, question: Question, sensitive: bool) -> Verdict:
        if not question.text.strip():
            return Verdict(Level.C)
        is_long = len(question.text) >= LONG
        async with self._share.turn(chat, is_long=is_long):
            # A request that stood before this one in the queue may have held the same text.
            if is_long and (stored := await self._known.get(chat, [name])):
                return _loaded(stored[name], question.text)
            verdict = await self._guard.judge(*question, sensitive=sensitive)
            if verdict.doubt != "judge_failed":
                await self._known.put(chat, {name: _stored(verdict)})
        return verdict

    def _current_version(self) -> bytes:
        glossary = self._guard.scanner.glossary
        glossary.refresh()
        self._of_the_judge = self._of_the_judge or _judge_digest(self._settings)
        if self._version[0] is not (terms := glossary.terms):
            rows = json.dumps([(row.term, row.kind, list(row.aliases)) for row in terms.rows])
            self._version = (terms, digest_of(rows, after=self._of_the_judge))
        return self._version[1]


def _judge_digest(settings: Settings) -> bytes:
    local_models = [worker.model for worker in settings.workers.values() if worker.zone == "local"]
    models = [*local_models, settings.embedded.model or ""] if settings.judge.llm else []
    digest = digest_of(settings.guard.model_dump_json(), settings.judge.model_dump_json(), *models)
    roots = [Path(str(files(package))) / name for package, names in _GUARD_FILES.items() for name in names]
    for root in (*roots, *filter(None, [settings.judge.encoder.adapter])):
        for file in (root, *sorted(root.rglob("*"))):
            if file.is_file() and "__pycache__" not in file.parts:
                digest = blake2b(digest + file.read_bytes(), digest_size=20).digest()
    return digest


def _stored(verdict: Verdict) -> dict[str, Any]:
    def spans(findings: Sequence[Finding]) -> list[tuple[object, ...]]:
        return [
            (each.start, each.end, each.kind, each.level, each.source, each.confidence) for each in findings
        ]

    return vars(verdict) | {
        "findings": spans(verdict.findings),
        "amounts": spans(verdict.amounts),
        "reasons": list(verdict.reasons),
    }


def _loaded(stored: dict[str, Any], text: str) -> Verdict:
    def findings(name: str) -> tuple[Finding, ...]:
        return tuple(
            Finding(start, end, text[start:end], Kind(kind), Level(level), source, confidence)
            for start, end, kind, level, source, confidence in stored[name]
        )

    return replace(
        Verdict(**stored),
        level=Level(stored["level"]),
        findings=findings("findings"),
        amounts=findings("amounts"),
        reasons=frozenset(map(Reason, stored["reasons"])),
    )
