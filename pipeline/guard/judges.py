"""Builds the judges that the settings describe, and joins their opinions."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from config.section import ConfigError
from config.settings import Settings
from pipeline.guard.verdict import Judge, Level, Opinion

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
        return replace(
            first,
            level=max(first.level, second.level),
            unsure=second.unsure,
            findings=first.findings + second.findings,
            need_team=first.need_team or second.need_team,
            cross_tool=first.cross_tool or second.cross_tool,
            # The second judge gives no reason, and the first one's may not be what it saw.
            reasons=frozenset() if second.level is Level.A else first.reasons,
        )


@dataclass(frozen=True)
class Judges:
    together: Judge
    encoder: "EncoderJudge | None"

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        return await self.together.judge(text, previous, sensitive=sensitive)


async def build_judges(settings: Settings, llm: Judge | None = None) -> Judges:
    """`llm` is the judge that `[judge.llm]` describes."""
    if not settings.judge.encoder.enabled:
        if llm is None:
            raise ConfigError(
                "The encoder is off and there is no LLM judge, and rules alone clear nothing for the cloud. "
                "Add a [judge.llm] table, or set enabled = true under [judge.encoder]."
            )
        return Judges(llm, None)
    encoder = await asyncio.to_thread(_load_encoder, settings)
    if llm is None or settings.judge.llm is None:
        return Judges(encoder, encoder)
    return Judges(SecondOpinion(encoder, llm, settings.judge.llm.ask == "unsure"), encoder)


def _load_encoder(settings: Settings) -> "EncoderJudge":
    from pipeline.guard.encoder.judge import EncoderJudge

    return EncoderJudge.load(settings.judge.encoder, settings.cache_dir)
