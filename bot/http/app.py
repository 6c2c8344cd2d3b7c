"""Every route of the front."""

from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from bot.http.admin.page import render_template
from bot.http.admin.routes import admin_routes
from bot.http.api.anthropic_messages import MessagesWriter, count_tokens, read_messages
from bot.http.api.callers import Callers, KeyedEndpoint
from bot.http.api.chat_completions import ChatWriter, read_chat
from bot.http.api.conversation import ConversationEndpoint
from bot.http.api.execute import Execute
from bot.http.api.metrics import Metrics
from bot.http.api.models import Models
from bot.http.api.responses import ResponsesWriter, read_responses
from bot.http.errors import HttpError
from bot.http.login import http_settings
from bot.http.middleware import HeadersAndErrors
from bot.http.web.front import WebFront
from bot.http.web.routes import web_routes
from pipeline.sluice import Sluice


def build_app(sluice: Sluice, web: WebFront, metrics: Metrics, api_key: str | None) -> Starlette:
    keyed = Callers(sluice.store.api_keys, api_key, http_settings(sluice.settings).requests_per_minute).only
    models = Models(sluice.pools)
    posted: dict[str, KeyedEndpoint] = {
        "/v1/ai/execute": Execute(sluice).respond,
        "/v1/chat/completions": ConversationEndpoint(sluice, models, read_chat, ChatWriter).respond,
        "/v1/responses": ConversationEndpoint(sluice, models, read_responses, ResponsesWriter).respond,
        "/v1/messages": ConversationEndpoint(sluice, models, read_messages, MessagesWriter).respond,
        "/v1/messages/count_tokens": partial(count_tokens, sluice.settings),
    }
    app = Starlette(
        routes=[
            Route("/", _to_admin),
            Route("/healthz", _health),
            Route("/metrics", keyed(metrics.scrape)),
            *(Route(path, keyed(endpoint), methods=["POST"]) for path, endpoint in posted.items()),
            Route("/v1/models", keyed(models.every)),
            Route("/v1/models/{name:path}", keyed(models.one)),
            *admin_routes(sluice),
            *web_routes(web),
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


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if request.url.path.startswith("/admin") or "text/html" in request.headers.get("accept", ""):
        return await render_template(
            request, "message", error.status_code, name="no_such_page", signed_out=False
        )
    routes = "POST /v1/chat/completions, /v1/responses, /v1/messages and /v1/ai/execute, and GET /v1/models"
    message = f"{error.detail}. The API is {routes}."
    return HttpError(error.status_code, "no_such_route", message, headers=error.headers).response(
        request.scope
    )
