"""Staff's reports of a wrong level."""

from collections.abc import Collection

from starlette.responses import Response

from bot.http.admin.glossary import confirming
from bot.http.admin.page import PageRequest, url
from pipeline.guard.glossary_edits import Loss
from pipeline.guard.glossary_rows import GlossaryError


async def show(request: PageRequest) -> Response:
    return await request.render(
        "reports", reports=await request.sluice.reports.pending(), names=await request.names()
    )


async def settle(request: PageRequest) -> Response:
    reports, trace, admin = request.sluice.reports, request.value("trace"), request.session.admin
    outcome = request.choice("to", ("glossary", "case", "dismissed"))
    term, kind = request.value("term"), request.value("kind")

    async def run(request: PageRequest, accepted: Collection[Loss]) -> Response:
        if await reports.get(trace) is None:
            request.flash("report_gone", good=False)
            return request.redirect("/reports")
        if outcome == "glossary":
            await reports.to_glossary(trace, term, kind, by=admin, accepted=accepted)
        elif outcome == "case":
            await reports.to_case(trace, by=admin)
        else:
            await reports.close(trace, "dismissed", by=admin)
        request.flash(f"change_report_{outcome}")
        return request.redirect("/reports")

    try:
        return await confirming(request, run, back=url("/reports"))
    except GlossaryError as error:
        request.flash_problems(error)
        return request.redirect("/reports")
