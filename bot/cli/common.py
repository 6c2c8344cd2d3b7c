"""What the commands share."""

import getpass
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

if TYPE_CHECKING:
    from config.settings import Settings
    from pipeline.store.store import Store

T = TypeVar("T")
ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", help="The settings file. Default: SLUICE_CONFIG, else the user's config folder."
    ),
]


def fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)


def settings_from(config: Path | None) -> "Settings":
    from config.section import ConfigError
    from config.settings import load_settings

    try:
        return load_settings(config)
    except ConfigError as error:
        fail(str(error))


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Ends with one line, not a traceback, for whatever the operator can fix."""
    import asyncio

    from config.section import ConfigError
    from pipeline.store.database import StoreUnavailable

    try:
        return asyncio.run(coroutine)
    except ConfigError as error:
        fail(str(error))
    except StoreUnavailable as error:
        fail(f"The database cannot be used now: {error}.")


def with_store(settings: "Settings", work: "Callable[[Store], Awaitable[T]]", *, create: bool = True) -> T:
    from config.texts import say
    from pipeline.store.api_keys import KeyProblem
    from pipeline.store.store import open_store

    async def opened() -> T:
        async with open_store(settings, create=create) as store:
            return await work(store)

    try:
        return run(opened())
    except KeyProblem as problem:
        fail(say("en", f"keys.{problem.reason}"))


def operator() -> str:
    """Who the ledger names for what is done from a terminal."""
    return f"cli:{getpass.getuser()}"
