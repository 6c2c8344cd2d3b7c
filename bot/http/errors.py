"""Errors in the shape that OpenAI's or Anthropic's clients read."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.responses import JSONResponse
from starlette.types import Scope

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


@dataclass(eq=False)
class HttpError(Exception):
    status: int
    code: str
    message: str
    """Never quotes a value from the request."""
    param: str | None = None
    trace_id: str | None = None
    headers: Mapping[str, str] | None = None

    def body(self) -> dict[str, object]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return {"error": error | ({"trace_id": self.trace_id} if self.trace_id else {})}

    def anthropic_body(self) -> dict[str, object]:
        kind = _ANTHROPIC_TYPES.get(
            self.status, "api_error" if self.status >= 500 else "invalid_request_error"
        )
        error = {"type": kind, "message": self.message, "code": self.code}
        return {"type": "error", "error": error, "request_id": self.trace_id}

    def response(self, scope: Scope) -> JSONResponse:
        body = self.anthropic_body() if speaks_anthropic(scope) else self.body()
        return JSONResponse(body, self.status, self.headers)


def speaks_anthropic(scope: Scope) -> bool:
    if scope["path"].startswith("/v1/models"):
        return any(name == b"anthropic-version" for name, _ in scope["headers"])
    return bool(scope["path"].startswith("/v1/messages"))


def store_unavailable() -> HttpError:
    message = "Sluice's database is locked or its disk is full. Try again shortly."
    return HttpError(503, "store_unavailable", message, headers={"Retry-After": "5"})
