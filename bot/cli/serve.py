"""`sluice start`, `run`, `chat`, `web` and `ask`: the ways to put a question."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, fail, operator, run, settings_from, with_store

if TYPE_CHECKING:
    from pipeline.store.store import Store


def serve(config: ConfigOption = None) -> None:
    """Run the Telegram bot, and the HTTP front if it is configured."""
    from bot.service import run_service

    run(run_service(settings_from(config)))


def start(config: ConfigOption = None) -> None:
    """Run the bot if Telegram is set up; else serve the web chat, and chat here."""
    from bot.service import HOW_TO_CONNECT, telegram_token

    if telegram_token():
        serve(config)
        return
    from bot.first_run import run_without_telegram

    typer.echo(
        f"No Telegram token, so you chat in a browser or in this terminal. {HOW_TO_CONNECT}\n", err=True
    )
    run(run_without_telegram(settings_from(config), operator()))


def web(
    user: Annotated[
        str | None,
        typer.Argument(metavar="USER_ID", help="A Telegram user id. Default: you, in the chat `terminal`."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Print a single-use link to the web chat."""
    from bot.chat.users import Admitted
    from bot.http.login import issue_web_link, with_served_address

    async def link(store: "Store") -> str:
        standings, admitted = await store.access.standings(), Admitted(settings.telegram)
        if user is not None and not (user.isdecimal() and admitted.includes(user, standings.get(user))):
            fail("No user with that id has access. Admit them with /allow or in `telegram.users`.")
        return await issue_web_link(store, settings, user or operator())

    settings = with_served_address(settings_from(config))
    typer.echo(with_store(settings, link))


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
