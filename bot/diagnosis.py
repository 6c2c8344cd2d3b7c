"""What `sluice doctor` checks. Each line says what is so and, where it is wrong, how to mend it."""

import asyncio

from bot.logs import log_as_json
from bot.service import HOW_TO_CONNECT, telegram_token
from bot.telegram.doctor import examine_telegram
from config.environment import secret
from config.section import ConfigError
from config.settings import Settings
from pipeline.guard.glossary import Glossary
from pipeline.guard.verdict import Level
from pipeline.sluice import open_guard
from pipeline.store.damage import examine_file
from pipeline.store.database import FILE_NAME, cipher_for
from pipeline.workers.doctor import examine_workers

Findings = list[tuple[bool, str]]


async def diagnose(settings: Settings) -> Findings:
    log_as_json("ERROR")
    findings: Findings = []
    for examine in (_fronts, examine_workers, _glossary, _judge, _database):
        try:
            findings += await examine(settings)
        except ConfigError as error:
            findings.append((False, str(error)))
    return findings


async def _fronts(settings: Settings) -> Findings:
    if token := telegram_token():
        findings = await examine_telegram(settings, token)
    else:
        findings = [(settings.http is not None, f"Telegram: no token. {HOW_TO_CONNECT}")]
    if settings.http:
        api = "open" if secret("SLUICE_API_KEY") else "open only to keys from `sluice keys add`"
        findings.append((True, f"HTTP: on {settings.http.listen}; the API is {api}."))
    return findings


async def _glossary(settings: Settings) -> Findings:
    if settings.glossary is None:
        return [(True, "Glossary: none. With `glossary` set, the company's own names are always caught.")]
    glossary = await asyncio.to_thread(Glossary, settings.glossary)
    return [(True, f"Glossary: {len(glossary):,} terms in {settings.glossary}.")]


async def _judge(settings: Settings) -> Findings:
    async with open_guard(settings.model_copy(update={"glossary": None})) as guard:
        verdict = await guard.judge("What is the difference between TCP and UDP?")
    if verdict.doubt == "judge_failed":
        return [
            (False, "Judge: it fails, so everything stays local. Check the workers named in [judge.llm].")
        ]
    if verdict.level is not Level.C:
        return [(False, "Judge: it takes a textbook question for private. Try `sluice eval`.")]
    return [(True, "Judge: loaded, and answering.")]


async def _database(settings: Settings) -> Findings:
    file = settings.state_dir / FILE_NAME
    if not file.exists():
        return [(True, f"Database: none yet; the first start makes {file}.")]
    if problem := await asyncio.to_thread(examine_file, file, cipher_for(file, settings)):
        return [(False, f"Database: {problem}")]
    return [(True, f"Database: {file} opens with its key, and every row is whole.")]
