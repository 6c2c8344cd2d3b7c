"""The web chat's addresses."""

from collections.abc import Awaitable, Callable

from starlette.convertors import StringConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bot.http.web import reading, sending
from bot.http.web.auth import Auth, WebRequest
from bot.http.web.drafts import DraftChecks
from bot.http.web.front import WebFront
from bot.http.web.responses import show_asset


class _ThreadId(StringConvertor):
    """The page chooses it. It names a thread only among its user's own."""

    regex = "[0-9a-z]{7,32}"


register_url_convertor("thread", _ThreadId())
_THREAD = "/threads/{thread:thread}"


def web_routes(front: WebFront) -> list[Route]:
    auth = Auth(front)

    def api(method: str, path: str, endpoint: Callable[[WebRequest], Awaitable[Response]]) -> Route:
        async def with_session(request: Request) -> Response:
            return await endpoint(await auth.authenticate(request))

        return Route(f"/chat/api{path}", with_session, methods=[method])

    return [
        Route("/chat", auth.show_chat),
        Route("/chat/", _to_chat),
        Route("/chat/assets/{name}", show_asset),
        Route("/chat/login", auth.show_sign_in),
        Route("/chat/login", auth.sign_in, methods=["POST"]),
        Route(f"/chat/api{_THREAD}/check", DraftChecks(front, auth).check, methods=["POST"]),
        api("POST", "/logout", auth.sign_out),
        api("GET", "/account", reading.show_account),
        api("GET", "/events", reading.follow_events),
        api("POST", "/what-left", reading.show_what_left),
        api("POST", "/fill", reading.fill_in),
        api("GET", _THREAD, reading.show_thread),
        api("DELETE", _THREAD, reading.erase_thread),
        api("POST", f"{_THREAD}/files", sending.upload),
        api("POST", f"{_THREAD}/messages", sending.send),
        api("POST", f"{_THREAD}/press", sending.press),
        api("POST", f"{_THREAD}/hide", sending.hide),
        api("POST", f"{_THREAD}/stop", sending.stop),
        api("POST", f"{_THREAD}/setting", sending.change_setting),
    ]


async def _to_chat(_: Request) -> Response:
    return RedirectResponse("/chat")
