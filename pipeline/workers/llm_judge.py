"""A local language model as one of the guard's judges."""

import asyncio
import json
import logging
import re
import tomllib
from collections.abc import Sequence
from contextlib import aclosing
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from config.judge import LlmJudgeSettings
from pipeline.guard.verdict import Finding, Kind, Level, Opinion
from pipeline.messages import Message
from pipeline.workers.protocol import Backend, Prompt, WorkerError
from pipeline.workers.roster import Roster

log = logging.getLogger(__name__)

# With the examples, a part fits 8,192 tokens even at three tokens a Chinese character.
PART_CHARACTERS = 2_000
_OVERLAP = 200
_ANSWER_TOKENS = 200


class JudgeFailed(Exception):
    """The message is safe to log."""


class _Reply(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    level: Literal["A", "B", "C"]
    names: list[str]
    need_team: bool
    cross_tool: bool


class LlmJudge:
    def __init__(self, models: Sequence[Backend], timeout_s: float, *, examples: bool = True) -> None:
        """`models` are tried in order."""
        self._models = models
        self._timeout_s = timeout_s
        self._briefing = _briefing(examples)
        self._schema = _Reply.model_json_schema()

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        reason = "no model"
        for model in self._models:
            try:
                return await self._read(model, text)
            except TimeoutError:
                reason = f"no verdict within {self._timeout_s:g} s"
            except ValidationError:
                reason = "the answer is not a verdict"
            except WorkerError as error:
                reason = str(error)
            log.warning("An LLM judge failed", extra={"reason": reason})
        raise JudgeFailed(reason)

    async def _read(self, model: Backend, text: str) -> Opinion:
        opinions = []
        for start in range(0, max(len(text) - _OVERLAP, 1), PART_CHARACTERS - _OVERLAP):
            part = text[start : start + PART_CHARACTERS]
            opinions.append(_opinion(await self._ask(model, part), part, start))
            if opinions[-1].level is Level.A:
                break
        return Opinion(
            level=max(each.level for each in opinions),
            unsure=opinions[-1].level is not Level.A and any(each.unsure for each in opinions),
            findings=tuple(finding for each in opinions for finding in each.findings),
            need_team=any(each.need_team for each in opinions),
            cross_tool=any(each.cross_tool for each in opinions),
        )

    async def _ask(self, model: Backend, part: str) -> _Reply:
        prompt = Prompt((*self._briefing, _fenced(part)), _ANSWER_TOKENS, temperature=0, schema=self._schema)
        async with asyncio.timeout(self._timeout_s), aclosing(model.stream(prompt)) as chunks:
            answer = "".join([chunk async for chunk in chunks if isinstance(chunk, str)])
        return _Reply.model_validate_json(answer)


async def build_llm_judge(settings: LlmJudgeSettings, roster: Roster) -> LlmJudge:
    chosen = filter(None, (settings.primary, settings.fallback))
    return LlmJudge(
        [await roster.local_backend(each.worker, each.model) for each in chosen], settings.timeout_s
    )


def _briefing(with_examples: bool) -> list[Message]:
    table = tomllib.loads((files("config") / "prompts" / "judge.toml").read_text(encoding="utf-8"))
    messages = [Message("system", table["instructions"])]
    for example in table["examples"] if with_examples else ():
        verdict = json.dumps(example["verdict"], ensure_ascii=False)
        messages += [_fenced(example["message"]), Message("assistant", verdict)]
    return messages


def _fenced(text: str) -> Message:
    """As a JSON string, which the text cannot close. With `<` escaped, nor can it end the chat turn."""
    return Message("user", json.dumps({"message": text}, ensure_ascii=False).replace("<", r"\u003c"))


def _opinion(reply: _Reply, part: str, offset: int) -> Opinion:
    level = Level[reply.level]
    names = [name.strip() for name in reply.names if name.strip()]
    places = [list(re.finditer(re.escape(name), part, re.IGNORECASE)) for name in names]
    findings = tuple(
        Finding(offset + match.start(), offset + match.end(), match[0], Kind.TERM, Level.B, "llm")
        for matches in places
        for match in matches
    )
    # It saw something private and cannot point at it, so masking what others found may not be enough.
    unsure = level is Level.B and not (places and all(places))
    return Opinion(level, unsure, findings, None, reply.need_team or reply.cross_tool, reply.cross_tool)
