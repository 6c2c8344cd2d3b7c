"""What protects a session, of the admin page or of the web chat."""

import hmac

from starlette.requests import Request
from starlette.responses import Response

from config.http import HttpSettings


def set_session_cookie(
    response: Response,
    settings: HttpSettings,
    name: str,
    value: str,
    *,
    path: str,
    seconds: int | None = None,
) -> None:
    """No script can read it, and no other site's request carries it."""
    is_secure = settings.root_url.startswith("https:")
    response.set_cookie(name, value, seconds, path=path, secure=is_secure, httponly=True, samesite="strict")


def is_csrf_token(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def comes_from_another_site(request: Request) -> bool:
    """For a sign-in, which has no CSRF token yet: another site could sign a visitor in as someone else."""
    return request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
