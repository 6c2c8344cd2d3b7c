"""Signing in and out, and the session and CSRF checks in front of every endpoint."""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.chat.messages import Incoming
from bot.http.errors import HttpError
from bot.http.incoming import language_for, with_body_limit
from bot.http.login import http_settings
from bot.http.protection import comes_from_another_site, is_csrf_token, set_session_cookie
from bot.http.web.front import WebFront
from bot.http.web.messages import chat_of
from bot.http.web.responses import render_page
from config.texts import Language, say
from pipeline.store.conversations import WEB_THREAD
from pipeline.store.store import Store
from pipeline.store.web_sessions import WebSession

Body = TypeVar("Body", bound=BaseModel)
_COOKIE = "sluice_chat"
_SMALL_BODY_BYTES = 20_000
# JSON writes a control character in six bytes.
_BYTES_FOR_A_CHARACTER = 6


@dataclass(frozen=True, repr=False)
class WebRequest:
    """A request of someone who is signed in."""

    front: WebFront
    http: Request
    session: WebSession

    @property
    def store(self) -> Store:
        return self.front.sluice.store

    @property
    def user(self) -> str:
        return self.session.user

    @property
    def chat(self) -> str:
        return chat_of(self.user)

    @property
    def thread(self) -> str:
        return WEB_THREAD + str(self.http.path_params["thread"])

    @property
    def language(self) -> Language:
        tag = language_for(self.http)
        return self.front.users.language(Incoming("message", self.chat, self.user, language_tag=tag))

    def error(self, status: int, name: str, /, **values: object) -> HttpError:
        return HttpError(status, name, say(self.language, f"web.error_{name}", **values))

    async def bytes(self, most: int, too_large: HttpError) -> bytes:
        try:
            return await with_body_limit(self.http, most).body()
        except HttpError:
            raise too_large from None

    async def body(self, model: type[Body]) -> Body:
        limit = self.front.sluice.settings.limits.message_characters
        too_long = self.error(413, "too_long", limit=f"{limit:,}")
        raw = await self.bytes(limit * _BYTES_FOR_A_CHARACTER + _SMALL_BODY_BYTES, too_long)
        try:
            body = model.model_validate_json(raw)
        except ValidationError:
            raise self.error(400, "bad_request") from None
        if len(getattr(body, "text", "")) > limit:
            raise too_long
        return body


class Auth:
    def __init__(self, front: WebFront) -> None:
        self._front = front
        self._store = front.sluice.store
        self._settings = http_settings(front.sluice.settings)

    async def show_sign_in(self, request: Request) -> Response:
        """Only shows a button, because previews and mail scanners open links too."""
        token = request.query_params.get("token", "")
        if await self._store.web_logins.is_live(token):
            return render_page("sign_in", language_for(request), token=token)
        return _signed_out(request, "link_spent")

    async def sign_in(self, request: Request) -> Response:
        if comes_from_another_site(request):
            return _signed_out(request, "link_spent", 403)
        try:
            async with with_body_limit(request, _SMALL_BODY_BYTES).form(max_files=0) as form:
                user = await self._store.web_logins.spend(str(form.get("token", "")))
        except HTTPException:
            return _signed_out(request, "link_spent", 400)
        if user is None or not self._front.users.admits(user):
            return _signed_out(request, "no_access" if user else "link_spent")
        if earlier := await self._signed_in(request):
            await self._close(earlier.session)
        seconds = round(self._settings.chat_session_days * 86_400)
        cookie = await self._store.web_sessions.open(user, seconds)
        response = RedirectResponse("/chat", 303)
        set_session_cookie(response, self._settings, _COOKIE, cookie, path="/chat", seconds=seconds)
        return response

    async def sign_out(self, request: WebRequest) -> Response:
        await self._close(request.session)
        response = Response(status_code=204)
        response.delete_cookie(_COOKIE, path="/chat")
        return response

    async def show_chat(self, request: Request) -> Response:
        if signed_in := await self._signed_in(request):
            return render_page("chat", signed_in.language, csrf=signed_in.session.csrf)
        # A link on another site carries no strict cookie. Loaded once more from here, the page gets it.
        return _signed_out(request, "signed_out", reloads=comes_from_another_site(request))

    async def authenticate(self, request: Request) -> WebRequest:
        signed_in, token = await self._signed_in(request), request.headers.get("x-csrf-token", "")
        if signed_in and is_csrf_token(token, signed_in.session.csrf):
            return signed_in
        if signed_in and request.method not in ("GET", "HEAD"):
            raise signed_in.error(403, "stale_page")
        # A page that is left over from an earlier session must not go on with the cookie of the next.
        raise HttpError(401, "signed_out", say(language_for(request), "web.signed_out"))

    async def _signed_in(self, request: Request) -> WebRequest | None:
        session = await self._store.web_sessions.find(request.cookies.get(_COOKIE, ""))
        is_admitted = session is not None and self._front.users.admits(session.user)
        return WebRequest(self._front, request, session) if session and is_admitted else None

    async def _close(self, session: WebSession) -> None:
        await self._store.web_sessions.close(session)
        self._front.pages.sign_out(session.user, session)


def _signed_out(request: Request, why: str, status: int = 401, *, reloads: bool = False) -> Response:
    return render_page("signed_out", language_for(request), status, why=why, reloads=reloads)
