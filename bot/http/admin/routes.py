"""The admin page's addresses."""

from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bot.http.admin import (
    audit,
    chats,
    glossary,
    glossary_import,
    keys,
    ledger,
    ledger_download,
    overview,
    reports,
)
from bot.http.admin.auth import FORM_BYTES, Auth, Page, with_error_pages
from pipeline.guard.tables import MAX_BYTES
from pipeline.sluice import Sluice


def admin_routes(sluice: Sluice) -> list[Route]:
    auth = Auth(sluice)

    def route(method: str, path: str, page: Page, most_bytes: int = FORM_BYTES) -> Route:
        endpoint = with_error_pages(auth.require_session(page, most_bytes))
        return Route(f"/admin{path}", endpoint, methods=[method])

    return [
        _asset("style.css", "text/css"),
        _asset("icon.svg", "image/svg+xml"),
        Route("/admin/login", with_error_pages(auth.show_sign_in)),
        Route("/admin/login", with_error_pages(auth.sign_in), methods=["POST"]),
        route("POST", "/logout", auth.sign_out),
        route("GET", "", overview.show),
        route("GET", "/", overview.show),
        route("GET", "/chats", chats.show),
        route("POST", "/chats/search", chats.search),
        route("POST", "/chats/switch", chats.set_switch),
        route("GET", "/stop", chats.show_company_stop),
        route("POST", "/stop", chats.set_company_stop),
        route("GET", "/keys", keys.show),
        route("POST", "/keys", keys.change),
        route("GET", "/ledger", ledger.show),
        route("GET", "/ledger/entry", ledger.show_entry),
        route("POST", "/ledger/search", ledger.search),
        route("POST", "/ledger/verify", ledger.verify),
        route("POST", "/ledger/download", ledger_download.download),
        route("GET", "/audit", audit.show),
        route("POST", "/audit", audit.start),
        route("POST", "/audit/stop", audit.stop),
        route("POST", "/audit/download", audit.download),
        route("GET", "/glossary", glossary.show),
        route("POST", "/glossary", glossary_import.upload, MAX_BYTES + FORM_BYTES),
        route("GET", "/glossary/import", glossary_import.show),
        route("POST", "/glossary/import", glossary_import.merge),
        route("POST", "/glossary/add", glossary.add),
        route("GET", "/glossary/term", glossary.show_term),
        route("POST", "/glossary/term", glossary.change_term),
        route("POST", "/glossary/undo", glossary.undo),
        route("POST", "/glossary/confirm", glossary.confirm),
        route("POST", "/glossary/search", glossary.search),
        route("POST", "/glossary/download", glossary.download),
        route("GET", "/reports", reports.show),
        route("POST", "/reports", reports.settle),
    ]


def _asset(name: str, media_type: str) -> Route:
    content = (files("bot.http.admin") / "assets" / name).read_bytes()

    async def respond(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(f"/admin/{name}", respond)
