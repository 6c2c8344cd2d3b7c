"""Reads a JSON body, and says what is wrong with it without quoting it."""

import asyncio
import codecs
import re
from collections.abc import Sequence

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from bot.http.errors import HttpError
from bot.http.incoming import with_body_limit
from bot.http.login import http_settings
from config.settings import Settings

_LONG_BODY = 500_000
_MOST_VALUES = 200_000
# An unknown key is the caller's text too. It is repeated only if it looks like a field's name.
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}[0-9]{0,2}")
_OWN_WORDS = {
    "extra_forbidden": "Sluice cannot judge this field, so it is refused. Leave it out",
    "string_pattern_mismatch": "it must not be blank",
    "model_type": "it must be an object",
}


async def read_json(request: Request, settings: Settings) -> dict[str, object]:
    body = await with_body_limit(request, round(http_settings(settings).body_megabytes * 1_000_000)).body()
    return await asyncio.to_thread(_parsed, body) if len(body) > _LONG_BODY else _parsed(body)


def _parsed(body: bytes) -> dict[str, object]:
    if len(body) > 2 * _MOST_VALUES and _count_values(body) > _MOST_VALUES:
        raise HttpError(413, "body_too_large", f"The body holds more than {_MOST_VALUES:,} JSON values.")
    try:
        # This parser stops at 200 levels of nesting, and its errors give a position and no text.
        value = from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise HttpError(400, "invalid_json", f"The body is not usable UTF-8 JSON: {error}.") from None
    if not isinstance(value, dict):
        raise HttpError(400, "invalid_json", "The body must be a JSON object.")
    return value


def _count_values(body: bytes) -> int:
    """Counts the punctuation outside strings. Parsing a great many values would stall the event loop."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = b"".join(unescaped.split(b'"')[::2])
    return sum(map(structure.count, b",[{"))


def invalid(error: ValidationError, status: int) -> HttpError:
    """Names one field. One that is refused goes first, since it explains the rest."""
    problems = error.errors(include_url=False, include_input=False, include_context=False)
    problem = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
    field = field_path(problem["loc"])
    code = "unsupported_parameter" if problem["type"] == "extra_forbidden" else "invalid_value"
    return HttpError(status, code, f"{field}: {_OWN_WORDS.get(problem['type'], problem['msg'])}.", field)


def field_path(location: Sequence[int | str]) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{step}" if _FIELD_NAME.fullmatch(step) else ".?"
        for step in location
    )
    return "".join(steps).removeprefix(".")
