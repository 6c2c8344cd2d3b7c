"""`sluice glossary`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.common import ConfigOption, fail, operator, run, settings_from

if TYPE_CHECKING:
    from config.settings import Settings
    from pipeline.guard.glossary_import import Names
    from pipeline.guard.glossary_rows import Row, TermKind

app = typer.Typer(help="The company's own names.", no_args_is_help=True, rich_markup_mode=None)
_TERMS_SHOWN = 20


@app.command("import")
def import_names(
    file: Annotated[Path, typer.Argument(help="Any table, such as a CRM's export: CSV or xlsx.")],
    kind: Annotated[Literal["customer", "employee", "project", "allow"], typer.Option(help="Of every name.")],
    column: Annotated[list[str], typer.Option(help="The title of a column of names. May be repeated.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: ConfigOption = None,
) -> None:
    """Add the names in a table's columns to the glossary, also while the bot runs. It lowers no name."""
    import gc

    from pipeline.guard.glossary_rows import GlossaryError, describe

    # Collections would take a third of the time, and a large table leaves nothing to collect.
    gc.disable()
    settings = settings_from(config)
    try:
        names = _read(file, column, kind)
        for line in describe(names.problems, "en"):
            typer.echo(f"Left out: {line}.", err=True)
        if not names.rows:
            fail(f"{file}: there are no names to read. The glossary is unchanged.")
        _show(names.rows)
        if kind == "allow":
            typer.echo("Allowed names never count as private, and may reach the cloud unmasked.")
        if not (yes or typer.confirm(f"Add them to the glossary as {kind}?")):
            fail("The glossary is unchanged.")
        typer.echo(run(_merge(settings, names.rows)))
    except GlossaryError as error:
        fail(f"{error}. The glossary is unchanged.")
    if names.problems:
        fail(f"Cells left out: {len(names.problems):,}. Mend them, and import the file again.")


def _read(file: Path, titles: list[str], kind: "TermKind") -> "Names":
    from pipeline.guard.glossary_import import has_a_title, read_names, select_by_titles
    from pipeline.guard.tables import MAX_BYTES, is_workbook, read_tables

    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")
    tables = read_tables(
        data, workbook=is_workbook(file.name), is_header=lambda line: has_a_title(line, titles)
    )
    selections = select_by_titles(tables, titles)
    for table in tables:
        if table.lines and all(selection.table is not table for selection in selections):
            typer.echo(f"Not read: sheet {table.name}, which has none of these columns.", err=True)
    return read_names(selections, kind)


def _show(rows: list["Row"]) -> None:
    from bot.terminal.printable import printable
    from pipeline.guard.glossary_import import everyday_words
    from pipeline.guard.short_forms import short_forms

    typer.echo(f"Names read: {len(rows):,}")
    for row in rows[:_TERMS_SHOWN]:
        others = [*row.aliases, *(short_forms(row.term) if row.kind != "allow" else ())]
        typer.echo(printable(f"  {row.term}" + (f"  (also {', '.join(others)})" if others else "")))
    if len(rows) > _TERMS_SHOWN:
        typer.echo(f"  and {len(rows) - _TERMS_SHOWN:,} more")
    if words := everyday_words(rows):
        listed = printable(", ".join(words[:_TERMS_SHOWN]))
        typer.echo(
            f"Everyday words among them ({len(words):,}), which will count wherever they stand: {listed}"
        )


async def _merge(settings: "Settings", rows: list["Row"]) -> str:
    from bot.terminal.printable import printable
    from pipeline.admin.glossary_editor import GlossaryEditor
    from pipeline.guard.glossary import Glossary
    from pipeline.guard.glossary_edits import merge_rows
    from pipeline.store.store import open_store

    glossary = Glossary(settings.glossary, indexed=False)
    # Another spelling of a listed name, or its short form, would otherwise be allowed without a word.
    protected = {row for row in rows if row.kind == "allow" and any(map(glossary.terms.kind_of, row.names))}
    for row in sorted(protected):
        typer.echo(printable(f"Left out, since the glossary protects it: {row.term}"), err=True)
    rows = [row for row in rows if row not in protected]
    async with open_store(settings) as store:
        editor = GlossaryEditor(glossary, store.ledger)
        change, entry = await editor.apply_at_once("import", merge_rows(rows), by=operator())
    counts = "New: {new:,}. Changed: {changed:,}. Listed already: {listed:,}."
    undo = f" To undo it, open entry #{entry} of the ledger on the admin page." if entry else ""
    return f"{counts.format_map(change.merge_counts(len(rows)))} Terms now: {len(glossary):,}.{undo}"
