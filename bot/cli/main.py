"""The list of commands."""

import io
import sys

import typer

from bot.cli import admin, audit, evaluate, glossary, keys, serve, setup

app = typer.Typer(
    help="Lets a company's staff use cloud LLMs without handing them customer data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # These would print local variables, and so message text.
    pretty_exceptions_enable=False,
)


@app.callback()
def use_utf8() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


app.command()(serve.start)
app.command("run")(serve.serve)
app.command()(serve.chat)
app.command()(serve.web)
app.command()(serve.ask)
app.command()(evaluate.check)
app.command()(setup.init)
app.command()(setup.doctor)
# A group's id starts with a minus sign.
app.command(context_settings={"ignore_unknown_options": True})(admin.cloud)
app.command()(admin.dashboard)
app.add_typer(keys.app, name="keys")
app.add_typer(glossary.app, name="glossary")
app.add_typer(audit.app, name="audit")
app.command()(admin.backup)
app.command()(admin.restore)
app.command()(admin.repair)
app.command("eval")(evaluate.evaluate)
app.add_typer(evaluate.models_app, name="models")
