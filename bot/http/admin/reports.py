"""Staff's reports of a wrong level."""

from starlette.responses import Response

from bot.http.admin.page import PageRequest
from pipeline.guard.glossary import GlossaryError


async def show(request: PageRequest) -> Response:
    reports = await request.sluice.reports.pending()
    ids = {each for report in reports for each in (report.chat, report.user)}
    return await request.render(
        "reports", reports=reports, titles={each: await request.title_of(each) for each in ids}
    )


async def settle(request: PageRequest) -> Response:
    reports, trace, admin = request.sluice.reports, request.value("trace"), request.session.admin
    outcome = request.choice("to", ("glossary", "case", "dismissed"))
    if await reports.get(trace) is None:
        request.flash("report_gone", good=False)
        return request.redirect("/reports")
    try:
        if outcome == "glossary":
            await reports.to_glossary(trace, request.value("term"), request.value("kind"), by=admin)
        elif outcome == "case":
            await reports.to_case(trace, by=admin)
        else:
            await reports.close(trace, "dismissed", by=admin)
        request.flash(f"change_report_{outcome}")
    except GlossaryError as error:
        request.flash("glossary_unchanged", good=False, problem=error)
    return request.redirect("/reports")
