"""`sluice keys`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import ConfigOption, operator, settings_from, with_store

if TYPE_CHECKING:
    from pipeline.store.store import Store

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

    with_store(settings_from(config), make)


@app.command("list")
def list_keys(config: ConfigOption = None) -> None:
    """List the keys, with their switches, limits and spending."""

    async def show(store: "Store") -> None:
        keys = await store.api_keys.all()
        for key in keys:
            facts = [f"cloud {(await store.policy.of(key.chat)).switch}"]
            if key.limits.per_minute:
                facts.append(f"{key.limits.per_minute:,} requests a minute")
            for spent, span in zip(
                await store.budget.of_chat(key.chat), ("today", "this month"), strict=True
            ):
                limit = "" if spent.account.limit is None else f" of ${spent.account.limit:,.2f}"
                facts.append(f"${spent.usd:,.2f}{limit} {span}")
            typer.echo(f"{key.name}: {', '.join(facts)}")
        if not keys:
            typer.echo("There are no keys. Make one with `sluice keys add NAME`.")

    with_store(settings_from(config), show)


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

    with_store(settings_from(config), change)
    typer.echo(f"Changed the limits of {name}.")


@app.command()
def revoke(name: Name, config: ConfigOption = None) -> None:
    """End a key at once, also in a running Sluice."""
    with_store(settings_from(config), lambda store: store.api_keys.revoke(name, by=operator()))
    typer.echo(f"Revoked {name}.")
