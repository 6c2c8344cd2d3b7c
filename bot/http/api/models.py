"""The names that a client may give as `model`."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from difflib import get_close_matches

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from bot.http.api.callers import Caller
from bot.http.errors import HttpError, speaks_anthropic
from pipeline.routing.pool import Pool

AUTO = "auto"


class Models:
    def __init__(self, pools: Mapping[str, Pool]) -> None:
        created = int(time.time())
        self._created_at = f"{datetime.fromtimestamp(created, UTC):%Y-%m-%dT%H:%M:%SZ}"
        owners = {AUTO: "sluice"} | {name: pool.profile.zone for name, pool in pools.items()}
        self._listed = {
            name: {"id": name, "object": "model", "created": created, "owned_by": owner}
            for name, owner in owners.items()
        }
        # Where a local and a cloud worker run the same model, its name means the local one.
        profiles = sorted((pool.profile for pool in pools.values()), key=lambda each: each.zone == "local")
        self._workers = {each.model: each.name for each in profiles} | {name: name for name in pools}
        self._local_names = [
            name.casefold() for name, worker in self._workers.items() if pools[worker].profile.zone == "local"
        ]

    def worker_for(self, model: str) -> str | None:
        """None leaves it to the router, so that a client with a vendor's model name built in just works.

        A slip in a local worker's name is refused: that caller does not expect a cloud to answer.
        """
        if model in self._workers:
            return self._workers[model]
        if model != AUTO and get_close_matches(model.casefold(), self._local_names, cutoff=0.75):
            raise self._not_found()
        return None

    async def every(self, request: Request, _: Caller) -> Response:
        if speaks_anthropic(request.scope):
            names = list(self._listed)
            page = {"has_more": False, "first_id": names[0], "last_id": names[-1]}
            return JSONResponse(page | {"data": list(map(self._for_anthropic, names))})
        return JSONResponse({"object": "list", "data": list(self._listed.values())})

    async def one(self, request: Request, _: Caller) -> Response:
        if (model := self._listed.get(name := request.path_params["name"])) is None:
            raise self._not_found()
        return JSONResponse(self._for_anthropic(name) if speaks_anthropic(request.scope) else model)

    def _for_anthropic(self, name: str) -> dict[str, str]:
        return {"type": "model", "id": name, "display_name": name, "created_at": self._created_at}

    def _not_found(self) -> HttpError:
        message = f"There is no model of that name. These exist: {', '.join(self._listed)}."
        return HttpError(404, "model_not_found", message, "model")
