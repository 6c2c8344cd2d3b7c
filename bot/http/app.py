"""Every route of the front."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from bot.http.admin.routes import admin_routes
from bot.http.api.chat import ChatCompletions
from bot.http.api.execute import Execute
from bot.http.api.key import requiring_key
from bot.http.api.metrics import Metrics
from bot.http.api.models import Models
from bot.http.errors import HttpError
from bot.http.middleware import HeadersAndErrors
from pipeline.sluice import Sluice


def build_app(sluice: Sluice, metrics: Metrics, api_key: str | None) -> Starlette:
    keyed, models = requiring_key(api_key), Models(sluice.pools)
    app = Starlette(
        routes=[
            Route("/", _to_admin),
            Route("/healthz", _health),
            Route("/metrics", keyed(metrics.scrape)),
            Route("/v1/ai/execute", keyed(Execute(sluice).respond), methods=["POST"]),
            Route("/v1/chat/completions", keyed(ChatCompletions(sluice, models).respond), methods=["POST"]),
            Route("/v1/models", keyed(models.every)),
            Route("/v1/models/{name:path}", keyed(models.one)),
            *admin_routes(sluice),
        ],
        middleware=[Middleware(HeadersAndErrors)],
        exception_handlers={HTTPException: _no_such_route},
    )
    # Behind a TLS proxy, that redirect would point at plain HTTP.
    app.router.redirect_slashes = False
    return app


async def _to_admin(_: Request) -> Response:
    return RedirectResponse("/admin")


async def _health(_: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _no_such_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"{error.detail}. The API is POST /v1/ai/execute, POST /v1/chat/completions and GET /v1/models."
    return HttpError(error.status_code, "no_such_route", message, headers=error.headers).response()
