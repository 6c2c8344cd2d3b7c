"""The check as you type. A draft is read and dropped: it is never stored or logged."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from pydantic import BaseModel, NonNegativeInt
from starlette.requests import Request
from starlette.responses import Response

from bot.chat.commands.table import command_in, is_question
from bot.chat.retry import unless_stopped
from bot.http.web.auth import Auth, WebRequest
from bot.http.web.front import WebFront
from bot.http.web.reading import switch_of
from bot.http.web.responses import JsonEvents
from config.texts import has_text, say
from pipeline.policy.forecast import Forecast, UnsentMessage


class _Typed(BaseModel):
    text: str
    edits: bool = False
    changed: tuple[NonNegativeInt, NonNegativeInt] | None = None


class DraftChecks:
    def __init__(self, front: WebFront, auth: Auth) -> None:
        self._background = front.sluice.background
        self._auth = auth
        self._latest: dict[str, asyncio.Event] = {}
        """Ends each user's last check. The next one sets it, so nobody has two in the judge's queue."""

    async def check(self, http: Request) -> Response:
        """Even the session is looked up in the background."""
        request = await self._background.run(lambda: self._auth.authenticate(http))
        return JsonEvents(self._follow(request, await request.body(_Typed)))

    async def _follow(self, request: WebRequest, typed: _Typed) -> AsyncGenerator[dict[str, object], None]:
        if earlier := self._latest.get(request.user):
            earlier.set()
        self._latest[request.user] = superseded = asyncio.Event()
        name, _, start = command_in(typed.text)
        policy = await self._background.run(lambda: request.store.policy.of(request.chat))
        switch = switch_of(request, policy)
        if not (is_question(name) or name == "check"):
            yield {"marks": [], "judged": "all", "destination": "command", "switch": switch}
            return
        changed = (typed.changed[0] - start, typed.changed[1] - start) if typed.changed else None
        is_plain = name in ("", "ask")
        draft = UnsentMessage(
            typed.text[start:], request.user, request.thread, policy, typed.edits, is_plain, changed
        )
        async with aclosing(request.front.sluice.forecaster.follow(draft)) as forecasts:
            while step := await unless_stopped(anext(forecasts, None), superseded):
                if (forecast := step.result()) is None:
                    return
                destination, reason = _destination(request, forecast, name, switch["position"] == "no_cloud")
                yield {
                    "marks": [[start + each.start, start + each.end, each.kind] for each in forecast.marks],
                    "judged": forecast.judged,
                    "destination": destination,
                    "reason": reason,
                    "switch": switch,
                }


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
