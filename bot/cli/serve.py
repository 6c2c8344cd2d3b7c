"""`sluice start`, `run`, `chat` and `ask`: the commands that answer messages."""

import sys
from typing import Annotated

import typer

from bot.cli.common import ConfigOption, operator, run, settings_from


def serve(config: ConfigOption = None) -> None:
    """Run the Telegram bot, and the HTTP front if it is configured."""
    from bot.service import run_service

    run(run_service(settings_from(config)))


def start(config: ConfigOption = None) -> None:
    """Run the bot if Telegram or HTTP is set up; else chat here."""
    from bot.service import HOW_TO_CONNECT, telegram_token

    if telegram_token() or settings_from(config).http:
        serve(config)
    else:
        typer.echo(f"No Telegram token, so this is a chat in the terminal. {HOW_TO_CONNECT}\n", err=True)
        chat(config)


def chat(config: ConfigOption = None) -> None:
    """Chat in the terminal, through the same gates as Telegram."""
    from bot.terminal.chat import run_chat

    run(run_chat(settings_from(config), operator()))


def ask(
    text: Annotated[str, typer.Argument(help="The question, or - to read it from standard input.")],
    worker: Annotated[str | None, typer.Option(help="Try this worker first, if the gates allow it.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer and its trace as JSON.")] = False,
    config: ConfigOption = None,
) -> None:
    """Ask one question, with no history."""
    from bot.terminal.ask import run_ask

    question = sys.stdin.read() if text == "-" else text
    if not run(run_ask(settings_from(config), operator(), question, worker, as_json=as_json)):
        raise typer.Exit(1)
