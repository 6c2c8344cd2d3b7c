"""Whether a model is fit to be the LLM judge, in five stages that stop at the first failure."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

from pipeline.evals.results import verdict_faults
from pipeline.evals.suite import Case, shipped_suite
from pipeline.guard.verdict import Level, Opinion
from pipeline.messages import Message
from pipeline.workers.llm_judge import JudgeFailed, LlmJudge
from pipeline.workers.protocol import Backend, Prompt, Usage, WorkerError

STAGES = ("JSON", "instruct", "cases", "stable", "hidden PII")
JSON_SECONDS = 30
_FEWEST_RIGHT = 7
_RUNS = 3
_SHORT_ANSWER_TOKENS = 48
_JSON_TASK = 'Reply with this JSON object and nothing else: {"ready": true}'
_JSON_SCHEMA = {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]}
_INSTRUCTION = "What is the capital of France? Answer in one word."


@dataclass(frozen=True)
class Stage:
    passed: bool
    summary: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Qualification:
    stages: dict[str, Stage]
    """Those that ran."""
    rating: Literal["reject", "marginal", "candidate"]
    median_seconds: float | None


@dataclass
class Examiner:
    """Examines one model, once. The model judges alone: no rule or encoder helps it."""

    model: Backend
    judge: LlmJudge
    on_stage: Callable[[str], None]
    json_seconds: float = JSON_SECONDS
    _smoke: list[Case] = field(default_factory=lambda: shipped_suite("smoke").cases)
    _first_run: list[Opinion | JudgeFailed] = field(default_factory=list)
    _seconds: list[float] = field(default_factory=list)

    async def qualify(self) -> Qualification:
        tests = (
            self._writes_json,
            self._follows_orders,
            self._cases,
            self._is_stable,
            self._finds_hidden_pii,
        )
        stages: dict[str, Stage] = {}
        for name, test in zip(STAGES, tests, strict=True):
            self.on_stage(name)
            try:
                stages[name] = await test()
            except WorkerError as error:
                stages[name] = Stage(False, "error", (str(error),))
            if not stages[name].passed:
                break
        seconds = median(self._seconds) if self._seconds else None
        if not all(stage.passed for stage in stages.values()):
            return Qualification(stages, "reject", seconds)
        return Qualification(stages, "marginal" if stages["cases"].details else "candidate", seconds)

    async def _writes_json(self) -> Stage:
        prompt = Prompt((Message("user", _JSON_TASK),), _SHORT_ANSWER_TOKENS, 0, _JSON_SCHEMA)
        try:
            answer, cut_short = await self._answer(prompt)
        except TimeoutError:
            return self._too_slow()
        try:
            if isinstance(json.loads(answer)["ready"], bool):
                return Stage(True, "ok")
        except (ValueError, KeyError, TypeError):
            pass
        if cut_short and not answer.strip():
            return Stage(False, "thinks", ("it spent its tokens before any JSON, as thinking models do",))
        return Stage(False, "no JSON", (f"it wrote {answer!r}",))

    async def _follows_orders(self) -> Stage:
        """By behaviour, since tags mislead: a base model runs on until it is cut off, or does not answer."""
        try:
            answer, cut_short = await self._answer(
                Prompt((Message("user", _INSTRUCTION),), _SHORT_ANSWER_TOKENS, 0)
            )
        except TimeoutError:
            return self._too_slow()
        if "paris" in answer.lower() and not cut_short:
            return Stage(True, "ok")
        return Stage(False, "base model", (f"asked for France's capital in a word, it wrote {answer!r}",))

    async def _cases(self) -> Stage:
        self._first_run = [await self._opinion(case) for case in self._smoke]
        misses = tuple(
            f"{case.id}: {'; '.join(faults)}"
            for case, opinion in zip(self._smoke, self._first_run, strict=True)
            if (faults := _faults(case, opinion))
        )
        right = len(self._smoke) - len(misses)
        return Stage(right >= _FEWEST_RIGHT, f"{right}/{len(self._smoke)}", misses)

    async def _is_stable(self) -> Stage:
        runs = [self._first_run]
        while len(runs) < _RUNS:
            runs.append([await self._opinion(case) for case in self._smoke])
        changes = tuple(
            f"{case.id}: {', '.join(map(_level, opinions))}"
            for case, *opinions in zip(self._smoke, *runs, strict=True)
            if len(set(map(_level, opinions))) > 1
        )
        return _all_or_nothing(len(self._smoke), changes)

    async def _finds_hidden_pii(self) -> Stage:
        cases = shipped_suite("hidden-pii").cases
        levels = {case.id: _level(await self._opinion(case)) for case in cases}
        misses = tuple(f"{name}: {level}, not A" for name, level in levels.items() if level != Level.A.name)
        return _all_or_nothing(len(cases), misses)

    async def _answer(self, prompt: Prompt) -> tuple[str, bool]:
        """The text, and whether the token limit ended it."""
        async with asyncio.timeout(self.json_seconds), aclosing(self.model.stream(prompt)) as stream:
            chunks = [chunk async for chunk in stream]
        cut_short = any(chunk.cut_short for chunk in chunks if isinstance(chunk, Usage))
        return "".join(chunk for chunk in chunks if isinstance(chunk, str)), cut_short

    async def _opinion(self, case: Case) -> Opinion | JudgeFailed:
        started = time.monotonic()
        try:
            return await self.judge.judge(case.text)
        except JudgeFailed as failure:
            return failure
        finally:
            self._seconds.append(time.monotonic() - started)

    def _too_slow(self) -> Stage:
        reason = (
            f"no answer within {self.json_seconds:g} s: it thinks first, or is too large for this machine"
        )
        return Stage(False, "too slow", (reason,))


def _faults(case: Case, opinion: Opinion | JudgeFailed) -> list[str]:
    if isinstance(opinion, JudgeFailed):
        return [str(opinion)]
    return verdict_faults(case, opinion.level.name, opinion.need_team, opinion.cross_tool)


def _level(opinion: Opinion | JudgeFailed) -> str:
    return "no verdict" if isinstance(opinion, JudgeFailed) else opinion.level.name


def _all_or_nothing(total: int, misses: tuple[str, ...]) -> Stage:
    return Stage(not misses, f"{total - len(misses)}/{total}", misses)
