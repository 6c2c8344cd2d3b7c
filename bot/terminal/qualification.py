"""Examines models as the LLM judge, and compares them in one table."""

from rich.console import Console

from bot.logs import log_as_json
from bot.terminal.screen import Screen, print_table
from config.judge import LlmJudgeSettings
from config.section import ConfigError
from config.settings import Settings
from pipeline.evals.candidates import open_candidate
from pipeline.evals.qualify import STAGES, Examiner, Qualification
from pipeline.workers.llm_judge import LlmJudge


async def check_models(settings: Settings, worker: str | None, models: list[str], *, examples: bool) -> bool:
    """Whether any passed. A model that cannot be had does not stop the others, and is an error at the end."""
    log_as_json("DEBUG" if settings.log_level == "DEBUG" else "ERROR")
    examined: dict[str, Qualification] = {}
    problems = []
    try:
        for model in dict.fromkeys(models):
            try:
                examined[model] = await _examine(settings, worker, model, examples)
            except ConfigError as error:
                problems.append(str(error))
    finally:  # Each took minutes, which Ctrl-C on a later one must not lose.
        if examined:
            _show(examined)
    if problems:
        raise ConfigError("\n".join(dict.fromkeys(problems)))
    return any(each.rating != "reject" for each in examined.values())


async def _examine(settings: Settings, worker: str | None, model: str, examples: bool) -> Qualification:
    progress = Console(stderr=True, markup=False, highlight=False, emoji=False)
    async with open_candidate(settings, worker, model) as backend:
        judge = LlmJudge([backend], (settings.judge.llm or LlmJudgeSettings()).timeout_s, examples=examples)
        examiner = Examiner(backend, judge, lambda stage: progress.print(f"{model}: {stage}…", style="dim"))
        return await examiner.qualify()


def _show(examined: dict[str, Qualification]) -> None:
    print_table(["Model", *STAGES, "median", "result"], (_row(*each) for each in examined.items()))
    screen = Screen()
    for model, qualification in examined.items():
        details = [
            f"  {name}: {line}" for name, stage in qualification.stages.items() for line in stage.details
        ]
        if details:
            screen.print("\n".join([model, *details]))


def _row(model: str, qualification: Qualification) -> list[str]:
    stages, seconds = qualification.stages, qualification.median_seconds
    summaries = [stages[name].summary if name in stages else "-" for name in STAGES]
    return [model, *summaries, "-" if seconds is None else f"{seconds:.1f} s", qualification.rating]
