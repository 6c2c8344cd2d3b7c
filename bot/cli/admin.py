"""`sluice cloud`, `dashboard`, `backup`, `restore` and `repair`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.common import ConfigOption, operator, run, settings_from, with_store

if TYPE_CHECKING:
    from pipeline.store.store import Store

_COMPANY_STOPPED = (
    "So all cloud use is stopped. Check the switches and who has access, and ask staff to repeat any /local; "
    "then run `sluice cloud resume`."
)


def cloud(
    position: Annotated[
        Literal["off", "c", "on", "ask", "mask", "stop", "resume"] | None,
        typer.Argument(
            help="For a chat: off; c, general questions only; on, also with colleagues' names masked; "
            "ask (recommended), also private text, masked, once its asker approves; mask, the same without "
            "asking where masking is enough. For the whole company: stop or resume."
        ),
    ] = None,
    chat: Annotated[str, typer.Argument(help="terminal, http, key:NAME or a Telegram chat id.")] = "terminal",
    config: ConfigOption = None,
) -> None:
    """Set a chat's cloud switch, or list the switches."""
    from pipeline.store.policy import SWITCH_WORDS

    async def switch(store: "Store") -> None:
        if chat.startswith("key:") and await store.api_keys.of_chat(chat) is None:
            raise typer.BadParameter("no key has that name; see `sluice keys list`")
        if position in ("stop", "resume"):
            await store.policy.set_company_stop(position == "stop", by=operator())
        elif position:
            await store.policy.set_switch(chat, SWITCH_WORDS[position], by=operator())
        for each in await store.policy.chats():
            note = " (stopped for the company)" if each.company_stop else " (/local)" if each.held_by else ""
            typer.echo(f"{each.chat}: {each.switch}{note}")

    if not (chat in ("terminal", "http") or chat.startswith("key:") or chat.removeprefix("-").isdecimal()):
        raise typer.BadParameter("a chat is terminal, http, key:NAME or a Telegram chat id")
    with_store(settings_from(config), switch)


def dashboard(config: ConfigOption = None) -> None:
    """Print a single-use login link for the admin page."""
    from bot.http.login import issue_link, with_served_address

    settings = with_served_address(settings_from(config))
    typer.echo(with_store(settings, lambda store: issue_link(store, settings, by=operator())))


def backup(target: Annotated[Path, typer.Argument(help="A new file.")], config: ConfigOption = None) -> None:
    """Copy the database safely, also while the bot runs. The key is not in the copy."""
    from pipeline.store.backup import back_up

    run(back_up(settings_from(config), target))
    typer.echo(f"Wrote {target}. It opens only with the storage key: keep that elsewhere.")


def restore(source: Annotated[Path, typer.Argument(help="A backup.")], config: ConfigOption = None) -> None:
    """Put a backup in the database's place. The bot must be stopped."""
    from pipeline.store.backup import restore_from

    restored = run(restore_from(settings_from(config), source, by=operator()))
    typer.echo(f"Restored {source}.")
    if restored.former:
        typer.echo(f"The former database is now {restored.former}.")
    if restored.dropped:
        typer.echo(f"Waiting messages left out, as they may have been answered since: {restored.dropped:,}.")
    if restored.stopped:
        typer.echo(f"It is not known what was closed after this backup. {_COMPANY_STOPPED}")
    else:
        typer.echo("Switches closed, /local holds set and people denied since the backup stay so.")


def repair(config: ConfigOption = None) -> None:
    """Rebuild a damaged database from every row that can be read. The bot must be stopped."""
    from pipeline.store import backup

    repaired = run(backup.repair(settings_from(config), by=operator()))
    lost = (
        f"Damaged rows were left out of: {', '.join(repaired.lost)}."
        if repaired.lost
        else "Nothing was lost."
    )
    typer.echo(f"Rebuilt the database. {lost} The former one is now {repaired.former}.")
    if repaired.stopped:
        typer.echo(f"A closure may be among what was lost. {_COMPANY_STOPPED}")
