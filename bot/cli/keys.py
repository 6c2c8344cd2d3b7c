"""`sluice keys`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from bot.cli.common import ConfigOption, fail, operator, run, settings_from

if TYPE_CHECKING:
    from pipeline.store.store import Store

T = TypeVar("T")
Name = Annotated[str, typer.Argument(help="The person or program. The key's chat is key:NAME.")]
PerMinute = Annotated[int | None, typer.Option(help="Requests a minute.")]
Daily = Annotated[float | None, typer.Option(help="US dollars a day.")]
Monthly = Annotated[float | None, typer.Option(help="US dollars a month.")]

app = typer.Typer(
    help="Manage API keys, one for each person or program.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def add(
    name: Name,
    per_minute: PerMinute = None,
    daily: Daily = None,
    monthly: Monthly = None,
    config: ConfigOption = None,
) -> None:
    """Make a key. It is shown once, as the last word."""
    from pipeline.store.api_keys import KeyLimits

    async def make(store: "Store") -> None:
        key = await store.api_keys.add(name, KeyLimits(per_minute, daily, monthly), by=operator())
        switch = (await store.policy.of(f"key:{name}")).switch
        typer.echo(f"Its cloud switch is {switch}. Set it with `sluice cloud POSITION key:{name}`.")
        typer.echo(f"The key, which is shown only now: {key}")

    _with_store(config, make)


@app.command("list")
def list_keys(config: ConfigOption = None) -> None:
    """List the keys, with their switches, limits and spending."""

    async def show(store: "Store") -> None:
        keys = await store.api_keys.all()
        for key in keys:
            facts = [f"cloud {(await store.policy.of(key.chat)).switch}"]
            if key.limits.per_minute:
                facts.append(f"{key.limits.per_minute:,} requests a minute")
            for spent in await store.budget.usage(key.chat, key.chat):
                if (account := spent.account).owner == "chat":
                    limit = "" if account.limit is None else f" of ${account.limit:,.2f}"
                    span = "today" if account.span == "daily" else "this month"
                    facts.append(f"${spent.usd:,.2f}{limit} {span}")
            typer.echo(f"{key.name}: {', '.join(facts)}")
        if not keys:
            typer.echo("There are no keys. Make one with `sluice keys add NAME`.")

    _with_store(config, show)


@app.command()
def limit(
    name: Name,
    per_minute: PerMinute = None,
    daily: Daily = None,
    monthly: Monthly = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the limits that are not given.")] = False,
    config: ConfigOption = None,
) -> None:
    """Change a key's rate limit or budget."""
    from pipeline.store.api_keys import KeyLimits

    async def change(store: "Store") -> None:
        key = await store.api_keys.of_chat(f"key:{name}")
        limits = KeyLimits(per_minute, daily, monthly)
        if key and not clear:
            limits = replace(key.limits, **{kind: n for kind, n in vars(limits).items() if n is not None})
        await store.api_keys.set_limits(name, limits, by=operator())

    _with_store(config, change)
    typer.echo(f"Changed the limits of {name}.")


@app.command()
def revoke(name: Name, config: ConfigOption = None) -> None:
    """End a key at once, also in a running Sluice."""
    _with_store(config, lambda store: store.api_keys.revoke(name, by=operator()))
    typer.echo(f"Revoked {name}.")


def _with_store(config: Path | None, work: "Callable[[Store], Awaitable[T]]") -> T:
    from config.texts import say
    from pipeline.store.api_keys import KeyProblem
    from pipeline.store.store import open_store

    async def opened() -> T:
        async with open_store(settings_from(config)) as store:
            return await work(store)

    try:
        return run(opened())
    except KeyProblem as problem:
        fail(say("en", f"keys.{problem.reason}"))
