"""Builds the judges that the settings describe, and joins their opinions."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from config.judge import LlmJudgeSettings
from config.section import ConfigError
from config.settings import Settings
from pipeline.guard.llm_judge import LlmJudge
from pipeline.guard.verdict import Judge, Level, Opinion
from pipeline.workers.roster import Roster

if TYPE_CHECKING:
    from pipeline.guard.encoder.judge import EncoderJudge


@dataclass(frozen=True)
class SecondOpinion:
    """The second judge may raise the first one's level or settle its doubt, and never lowers it."""

    first: Judge
    second: Judge
    only_when_unsure: bool

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        first = await self.first.judge(text, previous, sensitive=sensitive)
        if first.level is Level.A or (self.only_when_unsure and not first.unsure):
            return first
        second = await self.second.judge(text, previous, sensitive=sensitive)
        return Opinion(
            level=max(first.level, second.level),
            unsure=second.unsure,
            findings=first.findings + second.findings,
            intent=first.intent,
            need_team=first.need_team or second.need_team,
            cross_tool=first.cross_tool or second.cross_tool,
        )


@dataclass(frozen=True)
class Judges:
    together: Judge
    encoder: "EncoderJudge | None"

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        return await self.together.judge(text, previous, sensitive=sensitive)


async def build_judges(settings: Settings, roster: Roster | None) -> Judges:
    """Only an LLM judge needs the roster."""
    wanted = settings.judge.llm
    if not settings.judge.encoder.enabled:
        if wanted is None:
            raise ConfigError(
                "The encoder is off and there is no LLM judge, and rules alone clear nothing for the cloud. "
                "Add a [judge.llm] table, or set enabled = true under [judge.encoder]."
            )
        return Judges(await _llm_judge(wanted, roster), None)
    encoder = await asyncio.to_thread(_load_encoder, settings)
    if wanted is None:
        return Judges(encoder, encoder)
    return Judges(SecondOpinion(encoder, await _llm_judge(wanted, roster), wanted.ask == "unsure"), encoder)


def _load_encoder(settings: Settings) -> "EncoderJudge":
    from pipeline.guard.encoder.judge import EncoderJudge

    return EncoderJudge.load(settings.judge.encoder, settings.cache_dir)


async def _llm_judge(settings: LlmJudgeSettings, roster: Roster | None) -> LlmJudge:
    if roster is None:
        raise ValueError("an LLM judge needs the roster")
    chosen = filter(None, (settings.primary, settings.fallback))
    return LlmJudge(
        [await roster.local_backend(each.worker, each.model) for each in chosen], settings.timeout_s
    )
