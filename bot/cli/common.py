"""What the commands share."""

import getpass
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

if TYPE_CHECKING:
    from config.settings import Settings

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


def operator() -> str:
    """Who the ledger names for what is done from a terminal."""
    return f"cli:{getpass.getuser()}"
