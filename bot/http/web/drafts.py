"""The check as you type. A draft is read and dropped: it is never stored or logged."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from pydantic import BaseModel
from starlette.responses import Response

from bot.chat.commands.table import COMMAND_PATTERN, is_question
from bot.http.web.auth import WebRequest
from bot.http.web.reading import switch_of
from bot.http.web.responses import JsonEvents
from config.texts import has_text, say
from pipeline.policy.forecast import Forecast


class _Draft(BaseModel):
    text: str
    edits: bool = False


class DraftChecks:
    def __init__(self) -> None:
        self._latest: dict[str, asyncio.Event] = {}
        """Ends each user's last check. The next one sets it, so nobody has two in the judge's queue."""

    async def check(self, request: WebRequest) -> Response:
        return JsonEvents(self._follow(request, await request.body(_Draft)))

    async def _follow(self, request: WebRequest, draft: _Draft) -> AsyncGenerator[dict[str, object], None]:
        if earlier := self._latest.get(request.user):
            earlier.set()
        self._latest[request.user] = superseded = asyncio.Event()
        command = COMMAND_PATTERN.match(draft.text)
        name, start = (command["name"].lower(), command.end()) if command else ("", 0)
        switch = await switch_of(request)
        if not (is_question(name) or name == "check"):
            yield {"marks": [], "destination": "command", "switch": switch}
            return
        forecasts = request.front.sluice.forecaster.follow(
            request.chat,
            request.thread,
            request.user,
            draft.text[start:],
            edits_last=draft.edits,
            is_plain=name in ("", "ask"),
        )
        async with aclosing(forecasts):
            while forecast := await _unless_superseded(forecasts, superseded):
                destination, reason = _destination(request, forecast, name, switch["position"] == "no_cloud")
                yield {
                    "marks": [[start + each.start, start + each.end, each.kind] for each in forecast.marks],
                    "isJudged": forecast.level is not None,
                    "destination": destination,
                    "reason": reason,
                    "switch": switch,
                }


async def _unless_superseded(
    forecasts: AsyncGenerator[Forecast, None], superseded: asyncio.Event
) -> Forecast | None:
    async def next_forecast() -> Forecast | None:
        return await anext(forecasts, None)

    step, ended = asyncio.create_task(next_forecast()), asyncio.create_task(superseded.wait())
    try:
        await asyncio.wait([step, ended], return_when=asyncio.FIRST_COMPLETED)
    finally:
        step.cancel()
        ended.cancel()
        await asyncio.wait([step, ended])
    return None if step.cancelled() else step.result()


def _destination(
    request: WebRequest, forecast: Forecast, command: str, has_no_cloud: bool
) -> tuple[str | None, str]:
    """Adds what the pipeline's decision leaves to the router and to commands."""
    sluice, destination, language = request.front.sluice, forecast.destination, request.language
    chosen = sluice.pools.get(request.front.users.preference(request.user, "model") or "")
    if command in ("check", "escalate"):
        return "command" if command == "check" else "general", ""
    if has_no_cloud and destination != "hide":
        return "local", say(language, "web.because_no_cloud")
    if chosen and chosen.profile.zone == "local" and chosen.available and destination in ("cloud", "masked"):
        return destination, say(language, "web.because_local_model")
    key = next(filter(has_text, (f"web.because_{forecast.reason}", f"why.because_{forecast.reason}")), None)
    return destination, say(language, key) if key else ""
