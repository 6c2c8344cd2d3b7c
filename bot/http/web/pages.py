"""The HTML pages, and the files that they load."""

from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from config.texts import Language, texts_of

# Trusted Types with no policy: the browser refuses to turn any string into markup or script.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    # A browser would otherwise look up the host of each link in an answer.
    "X-DNS-Prefetch-Control": "off",
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def render_page(name: str, language: Language, status: int = 200, /, **values: object) -> Response:
    kinds = {key: text for key, text in texts_of(language, "reply").items() if key.startswith("kind_")}
    texts = texts_of(language, "web") | kinds
    scripts = [asset for asset in _assets() if asset.endswith(".js")]
    page = (
        _templates().get_template(f"{name}.html").render(values, language=language, t=texts, scripts=scripts)
    )
    return HTMLResponse(page.encode(errors="replace"), status, _HEADERS)


async def show_asset(request: Request) -> Response:
    if (content := _assets().get(name := request.path_params["name"])) is None:
        raise HTTPException(404)
    return Response(content, media_type=_MEDIA_TYPES[PurePosixPath(name).suffix])


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("bot.http.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


@cache
def _assets() -> dict[str, bytes]:
    folder = files("bot.http.web") / "assets"
    return {
        file.name: file.read_bytes() for file in folder.iterdir() if file.name.endswith(tuple(_MEDIA_TYPES))
    }
