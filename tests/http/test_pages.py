import pytest

from pipeline.guard.verdict import Level
from pipeline.store.ledger import Filter
from tests.http.running import ADMIN, words

PAGES = ("", "/chats", "/stop", "/ledger", "/audit", "/glossary", "/reports")


async def newest_change(front):
    (entry,) = await front.sluice.store.ledger.search(Filter(kind="policy"), limit=1)
    return entry.user, entry.detail


@pytest.mark.parametrize(
    ("accepted", "word"),
    [("zh-TW,zh;q=0.9", "總覽"), ("fr, zh-CN;q=0.8, en;q=0.5", "概览"), ("fr", "Overview")],
)
async def test_every_page_speaks_the_browsers_language(front, admin, accepted, word):
    answer = await front.say("What should jonas read?")
    await front.sluice.reports.file(answer.trace.id, "42", Level.A)
    admin.web.headers["Accept-Language"] = accepted
    for path in PAGES:
        assert word in await admin.read(path)


async def test_a_switch_takes_effect_and_is_recorded(front, admin):
    for switch, workers in (("off", "office office"), ("c_only", "vendor office"), ("on", "vendor vendor")):
        await admin.post("/chats/switch", chat="http", to=switch)
        answers = [await front.query(question) for question in ("Explain TCP", "What should jonas read?")]
        assert " ".join(answer.json()["meta"]["worker"] for answer in answers) == workers
        assert await newest_change(front) == (ADMIN, {"change": "cloud", "to": switch})


async def test_the_company_stop_closes_every_chat_until_it_is_lifted(front, admin, cloud):
    assert "stopped for the whole company" in words(await admin.post("/stop", to="stop"))
    await front.say("Explain TCP")
    assert cloud.requests == []
    assert await newest_change(front) == (ADMIN, {"change": "company_stop", "to": True})
    await admin.post("/stop", to="resume")
    assert (await front.query("Explain TCP")).json()["meta"]["zone"] == "cloud"


async def test_bad_forms_and_addresses_change_nothing(front, admin):
    assert (await admin.post("/chats/switch", chat="*", to="on")).status_code == 404
    assert (await admin.post("/chats/switch", chat="http", to="maybe")).status_code == 400
    assert (await admin.post("/stop")).status_code == 400
    for path in ("?days=0", "/chats?page=²", "/ledger?until=soon", "/ledger?before=" + "9" * 30):
        assert (await admin.web.get(f"/admin{path}")).status_code == 400
    for path in ("/ledger/entry?id=99", "/ledger?search=unknown"):
        assert (await admin.web.get(f"/admin{path}")).status_code == 404
    assert await newest_change(front) == (ADMIN, {"change": "sign_in"})


async def test_chats_are_paged_and_found(front, admin):
    for number in range(30):
        await front.sluice.store.policy.name_chat(str(number), f"Team {number:02}")
    first, second = await admin.read("/chats"), await admin.read("/chats", page=2)
    assert ["Team 22" in first, "Team 23" in first, "Team 23" in second] == [True, False, True]
    found = words(await admin.post("/chats/search", words="team 29"))
    assert ("Team 29" in found, "Team 28" in found) == (True, False)


@pytest.mark.parametrize(
    ("term", "kind"), [("acme pumps", "allow"), ("宏达帮浦", "project"), ("Dana", "allow")]
)
async def test_a_report_cannot_unlist_a_name(front, admin, term, kind):
    trace = (await front.say("Is Acme Pumps late?")).trace.id
    await front.sluice.reports.file(trace, "42", Level.C)
    before = front.sluice.settings.glossary.read_bytes()
    page = await admin.post("/reports", trace=trace, to="glossary", term=term, kind=kind)
    assert "listed as more private" in words(page)
    assert front.sluice.settings.glossary.read_bytes() == before


async def test_a_report_is_settled_once(front, admin):
    traces = []
    for user, text in enumerate(("Is Zenith Mills late?", "Is Orbit late?", "Explain TCP")):
        traces.append((await front.say(text, str(user), str(user))).trace.id)
        await front.sluice.reports.file(traces[-1], str(user), Level.A)
    assert "Is Zenith Mills late?" in await admin.read("/reports")

    refused = await admin.post("/reports", trace=traces[0], to="glossary", term="…", kind="customer")
    assert "The glossary was not changed" in words(refused)
    await admin.post("/reports", trace=traces[0], to="glossary", term="Zenith Mills", kind="customer")
    await admin.post("/reports", trace=traces[1], to="case")
    assert "No report is waiting" in words(await admin.post("/reports", trace=traces[2], to="dismissed"))
    assert "settled already" in words(await admin.post("/reports", trace=traces[2], to="case"))

    assert (await front.query("Is Zenith Mills late?")).json()["meta"]["level"] == "A"
    assert await front.sluice.store.cases.all() == [{"id": traces[1], "level": "A", "text": "Is Orbit late?"}]
    assert await newest_change(front) == (ADMIN, {"change": "report", "report": traces[2], "to": "dismissed"})


async def test_allowing_a_reported_name_warns_first_and_the_ledger_names_it(front, admin):
    trace = (await front.say("What should jonas read?")).trace.id
    await front.sluice.reports.file(trace, "42", Level.C)
    asked = await admin.post("/reports", trace=trace, to="glossary", term="jonas", kind="allow")
    assert "jonas Not listed Allowed: never masked" in words(asked)
    assert len(front.sluice.guard.scanner.glossary) == 3
    assert "No report is waiting" in words(await admin.confirm(asked))
    assert "→ the glossary" in (ledger := await admin.read("/ledger")) and "jonas · Allowed" in ledger


async def test_staff_who_have_not_written_can_be_switched_and_the_list_keeps_its_place(serve, cloud):
    front = await serve(telegram={"users": list(range(2000, 2030))}, cloud_by_default=False)
    await front.sluice.store.access.decide("3000", "allowed", by=ADMIN)
    admin = await front.signed_in()
    assert "3000 Has not written yet" in await admin.read("/chats", page=2)
    switched = await admin.post("/chats/switch", chat="2029", to="on", page="2")
    assert switched.history[0].headers["location"] == "/admin/chats?page=2#chat-2029"
    assert (await front.say("Explain TCP", "2029", "2029")).trace.zone == "cloud"


async def test_an_unknown_address_gets_a_page_and_the_api_keeps_its_json(front):
    for path, accept in (("/admin/nothing", "*/*"), ("/admin/logout", "*/*"), ("/nothing", "text/html")):
        response = await front.api.get(path, headers={"Accept": accept})
        assert response.is_client_error and "There is no page at this address" in words(response)
    assert (await front.api.get("/v1/nothing")).json()["error"]["code"] == "no_such_route"
