"""Signing in and out, and the session and CSRF checks in front of every page."""

from collections.abc import Awaitable, Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.http.admin.page import PageError, PageRequest, render_template
from bot.http.admin.sessions import Sessions
from bot.http.errors import HttpError
from bot.http.incoming import Endpoint, with_body_limit
from bot.http.login import http_settings
from bot.http.protection import comes_from_another_site, is_csrf_token, set_session_cookie
from pipeline.sluice import Sluice
from pipeline.store.database import StoreUnavailable

Page = Callable[[PageRequest], Awaitable[Response]]
FORM_BYTES = 20_000
_COOKIE = "sluice_admin"


def with_error_pages(endpoint: Endpoint) -> Endpoint:
    async def respond(request: Request) -> Response:
        try:
            return await endpoint(request)
        except PageError as error:
            status, name = error.status, error.name
        except StoreUnavailable:
            status, name = 503, "store_unavailable"
        except HttpError as error:
            status, name = error.status, error.code
        except HTTPException:
            status, name = 400, "bad_request"
        return await render_template(request, "message", status, name=name, signed_out=status == 401)

    return respond


class Auth:
    def __init__(self, sluice: Sluice) -> None:
        self._sluice = sluice
        self._settings = http_settings(sluice.settings)
        self._logins = sluice.store.logins
        self._sessions = Sessions(self._settings.session_hours * 3600)

    async def show_sign_in(self, request: Request) -> Response:
        """Only shows a button, because previews and mail scanners open links too."""
        token = request.query_params.get("token", "")
        if not await self._logins.is_live(token):
            raise PageError(401, "link_spent")
        return await render_template(request, "login", token=token)

    async def sign_in(self, request: Request) -> Response:
        if comes_from_another_site(request):
            raise PageError(403, "stale_form")
        async with with_body_limit(request, FORM_BYTES).form(max_files=0) as form:
            admin = await self._logins.spend(str(form.get("token", "")))
        if admin is None:
            raise PageError(401, "link_spent")
        response = RedirectResponse("/admin", 303)
        set_session_cookie(response, self._settings, _COOKIE, self._sessions.open(admin), path="/admin")
        return response

    async def sign_out(self, request: PageRequest) -> Response:
        self._sessions.close(request.http.cookies[_COOKIE])
        response = request.redirect("")
        response.delete_cookie(_COOKIE, path="/admin")
        return response

    def require_session(self, page: Page, most_bytes: int) -> Endpoint:
        """The page gets only signed-in admins, and only forms that it gave them."""

        async def checked(request: Request) -> Response:
            session = self._sessions.find(request.cookies.get(_COOKIE, ""))
            if session is None:
                raise PageError(401, "signed_out")
            async with with_body_limit(request, most_bytes).form(max_files=1) as form:
                signed_in = PageRequest(self._sluice, request, session, form)
                if request.method == "POST" and not is_csrf_token(signed_in.value("csrf"), session.csrf):
                    raise PageError(403, "stale_form")
                return await page(signed_in)

        return checked
