"""`sluice audit`."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from bot.cli.common import ConfigOption, fail, run, settings_from, with_store

app = typer.Typer(rich_markup_mode=None)


def _only(what: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=f"Only {what}.")
    return option


def _seconds(moment: datetime | None) -> float | None:
    return moment.replace(tzinfo=UTC).timestamp() if moment else None


@app.callback(invoke_without_command=True)
def audit(
    context: typer.Context,
    traces: Annotated[bool, typer.Option("--traces", help="Every message's trace, not the ledger.")] = False,
    chat: Annotated[str | None, _only("this chat")] = None,
    user: Annotated[str | None, _only("this user")] = None,
    trace: Annotated[str | None, _only("this trace id")] = None,
    worker: Annotated[str | None, _only("this worker")] = None,
    level: Annotated[Literal["A", "B", "C"] | None, _only("this level")] = None,
    kind: Annotated[
        Literal["cloud_call", "policy", "forget", "expiry"] | None, _only("this kind of entry")
    ] = None,
    search: Annotated[str | None, _only("calls that hold these words, in any spelling")] = None,
    since: Annotated[datetime | None, _only("from this time on, in UTC")] = None,
    until: Annotated[datetime | None, _only("before this time, in UTC")] = None,
    form: Annotated[Literal["text", "csv", "jsonl"], typer.Option("--format")] = "text",
    limit: Annotated[int | None, typer.Option(min=1, help="Default: 50 rows as text, else all.")] = None,
    config: ConfigOption = None,
) -> None:
    """List or export what left for the cloud and every policy change, newest first."""
    context.obj = config
    if context.invoked_subcommand:
        return
    if traces and (kind or search):
        fail("--kind and --search are for the ledger; a trace holds no text.")
    from bot.terminal.export import export
    from pipeline.store.ledger import Filter

    wanted = Filter(kind, chat, user, trace, worker, level, _seconds(since), _seconds(until))
    limit = limit or (50 if form == "text" else None)
    run(export(settings_from(config), wanted, search, form, limit, traces=traces))


@app.command()
def verify(context: typer.Context, config: ConfigOption = None) -> None:
    """Check that no row of the ledger was edited or removed."""
    from pipeline.store.verify import verify_ledger

    settings = settings_from(config or context.obj)
    result = with_store(settings, lambda store: verify_ledger(store.database), create=False)
    if result.problem:
        fail(f"The ledger is not intact: {result.problem}.")
    typer.echo(f"The ledger is intact: {result.rows:,} rows, last hash {result.last_hash or 'none'}.")
