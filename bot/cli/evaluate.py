"""`sluice check`, `sluice eval` and `sluice models check`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, fail, operator, run, settings_from

_THRESHOLD_MISSED = 3
_REJECTED = 3

models_app = typer.Typer(help="Qualify local models.", no_args_is_help=True)


def check(
    text: Annotated[str | None, typer.Argument(help="The text, or - to read it from standard input.")] = None,
    glossary: Annotated[Path | None, typer.Option(help="Use this glossary, not the configured one.")] = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help='Judge {"id", "text"} lines from stdin.')] = False,
    config: ConfigOption = None,
) -> None:
    """Show a text's level and what would leave. Sends nothing."""
    if jsonl == (text is not None):
        fail("Give either a text or --jsonl.")
    from bot.terminal.check import check_lines, check_text

    settings = settings_from(config)
    if glossary:
        settings = settings.model_copy(update={"glossary": glossary})
    if not run(check_lines(settings) if text is None else check_text(settings, text)):
        raise typer.Exit(1)


def evaluate(
    suite: Annotated[
        str, typer.Argument(help="smoke, hidden-pii, routing, conversations, reports or a JSONL file.")
    ] = "smoke",
    answers: Annotated[
        bool, typer.Option("--answers", help="Run the workers too, and check keywords.")
    ] = False,
    glossary: Annotated[Path | None, typer.Option(help="Use this glossary, not the configured one.")] = None,
    json_file: Annotated[
        Path | None, typer.Option("--json", dir_okay=False, help="Write the figures and every case here.")
    ] = None,
    max_leaks: Annotated[
        float, typer.Option(min=0, max=100, help="Most percent of private messages that may leak.")
    ] = 100,
    max_over_blocking: Annotated[
        float, typer.Option(min=0, max=100, help="Most percent of B and C messages that may stay local.")
    ] = 100,
    min_right: Annotated[
        float, typer.Option(min=0, max=100, help="Least percent of cases that must be wholly right.")
    ] = 0,
    config: ConfigOption = None,
) -> None:
    """Measure leaks and over-blocking on labelled messages. Exits with 3 if a threshold is missed."""
    from bot.terminal.evaluation import Evaluation

    evaluation = Evaluation(settings_from(config), suite, glossary, answers, json_file, operator())
    if missed := run(evaluation.run(max_leaks, max_over_blocking, min_right)):
        typer.echo("\n".join(f"Failed: {each}" for each in missed), err=True)
        raise typer.Exit(_THRESHOLD_MISSED)


@models_app.command("check")
def qualify(
    models: Annotated[
        list[str],
        typer.Argument(help="Names on the worker's server. For the embedded worker, hub names or ./paths."),
    ],
    worker: Annotated[
        str | None, typer.Option(help="A local worker, or embedded. Default: the first.")
    ] = None,
    examples: Annotated[
        bool, typer.Option(help="Whether the judge's prompt has its few-shot examples.")
    ] = True,
    config: ConfigOption = None,
) -> None:
    """Test models as the LLM judge, in five stages. Exits with 3 if all are rejected."""
    from bot.terminal.qualification import check_models

    if not run(check_models(settings_from(config), worker, models, examples=examples)):
        raise typer.Exit(_REJECTED)
