import asyncio
import csv
import html
import io
import json
import re
import threading
from datetime import UTC, datetime

import pytest

from tests.http.running import ADMIN, field, words


async def record(front, texts):
    store = front.sluice.store
    detail = {"purpose": "answer", "switch": "on", "mode": "auto", "masked": {}}

    def append(connection):
        for text in texts:
            payload = [{"role": "user", "content": text}]
            store.ledger.append(connection, "cloud_call", detail, chat="42", level="C", payload=payload)

    await store.database.write(append)


async def older(admin, page):
    return await admin.web.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', page.text)[1]))


async def finished(admin):
    while 'http-equiv="refresh"' in (page := await admin.web.get("/admin/audit")).text:
        await asyncio.sleep(0.05)
    return words(page)


async def test_it_shows_exactly_what_left_for_whom_and_why(front, admin, cloud):
    await front.sluice.store.policy.name_chat("-7", "Platform team")
    await front.say("What should Dana Whitlock read?", chat="-7", user="42")
    listed = await admin.read("/ledger", kind="cloud_call")
    assert "42 · Platform team (-7) → vendor" in listed
    assert "What should [PERSON_1] read? Allowed as level B" in listed
    assert "Masked: name ×1. The chat's switch was “On”" in listed
    whole = html.unescape((await admin.web.get("/admin/ledger/entry?id=2")).text)
    sent = [message["content"] for message in cloud.requests[0]["messages"]]
    assert re.findall(r'<p class="text">(.*?)</p>', whole, re.DOTALL) == sent
    assert "Dana" not in listed + whole


async def test_changes_are_told_in_words_and_forgotten_text_is_gone(front, admin):
    store = front.sluice.store
    await front.say("Explain TCP")
    await store.policy.set_switch("42", "c_only", by="7")
    await store.policy.hold_local("42", "42")
    await store.erasure.forget("42", by="42")
    await front.query("Explain UDP")
    await store.erasure.expire(now=2e10)
    await store.access.decide("43", "denied", by="7")
    await store.ledger.record_change("glossary_add", by="7", kind="customer")
    await store.ledger.record_change("novelty", by="7", to="x")
    page = await admin.read("/ledger")
    for told in (
        "switch to “C only”",
        "Kept the chat local",
        "payloads erased: 1",
        "expired and was erased",
        "Shut this user or group out",
        "to the glossary, as Customer",
        "novelty",
    ):
        assert told in page
    assert "Explain" not in page


async def test_filters_narrow_it(front, admin):
    await front.say("Explain TCP")
    await front.query("What should jonas read?")
    for wanted, shown in (
        ({"chat": "42"}, [True, False]),
        ({"user": "http", "level": "B", "worker": "vendor"}, [False, True]),
        ({"until": "2000-01-01"}, [False, False]),
        ({"until": "9999-12-31"}, [True, True]),
    ):
        page = words(await admin.post("/ledger/search", **wanted))
        assert ["Explain TCP" in page, "should" in page] == shown


async def test_a_date_finds_what_was_written_after_the_clock_was_set_back(front, admin):
    for topic in ("TCP", "UDP", "DNS", "BGP"):
        await front.say(f"Explain {topic}")
    await front.sluice.store.database.execute("UPDATE ledger SET at = 0 WHERE id IN (2, 4)")
    page = words(await admin.post("/ledger/search", until="2000-01-01"))
    assert re.findall(r"Explain (\w{3})", page) == ["DNS", "TCP"]


async def test_pages_neither_skip_nor_repeat(front, admin):
    await record(front, [f"note-{number}" for number in range(30)])
    first = await admin.web.get("/admin/ledger")
    numbers = re.findall(r"note-(\d+)", first.text + (await older(admin, first)).text)
    assert list(map(int, numbers)) == list(range(29, -1, -1))


async def test_a_search_reads_a_bounded_stretch_and_keeps_its_words_out_of_the_address(front, admin):
    await record(front, ["x" * 500 + ' say "Needle" (once)', *["hay"] * 10_000])
    first = await admin.post("/ledger/search", words='"needle" (')
    assert "Older entries have not been searched yet" in words(first)
    second = first
    while 'rel="next"' in second.text:
        second = await older(admin, second)
    assert '<mark>"Needle" (</mark>' in html.unescape(second.text)
    assert "Entries searched: 10,001. There are none older" in words(second)
    assert "needle" not in f"{first.url} {second.url}".lower()
    await admin.post("/audit", search=field(first, "search"))
    assert "Calls in the period 10,001 Checked 10,001 Hits 1" in await finished(admin)


async def test_a_search_ends_where_the_text_has_expired(front, admin):
    await record(front, ["hay"] * 30)
    await front.sluice.store.erasure.expire(now=2e10)
    await record(front, ["hay"] * 2)
    page = words(await admin.post("/ledger/search", words="needle"))
    assert "Entries searched: 2. There are none older" in page
    assert "was erased with /forget or is damaged: 30." in page


async def test_the_chain_is_verified_on_demand(front, admin):
    await front.query("Explain TCP")
    assert "The ledger is whole. Entries: 2" in words(await admin.post("/ledger/verify"))
    await front.sluice.store.database.execute("UPDATE ledger SET user = 'someone' WHERE id = 2")
    assert "altered: row 2 was edited" in words(await admin.post("/ledger/verify"))
    other = await front.signed_in()
    other.web.headers["Accept-Language"] = "zh-TW"
    assert "第 2 筆遭到修改" in await other.read("/chats")
    await front.sluice.store.database.execute("UPDATE ledger SET user = 'http' WHERE id = 2")
    assert "altered" in await admin.read()
    assert "altered" not in words(await admin.post("/ledger/verify"))


@pytest.mark.parametrize(
    ("left", "sought", "marked"),
    [
        ("请问台积电的股价", "台積電", "台积电"),
        ("see fenwright-mills.example", "Fenwright Mills", "fenwright-mills"),
        ("ＮＯＲＶＡＮＥ is late", "norvane", "ＮＯＲＶＡＮＥ"),
        ('{"name": "\\u786f\\u6d77"}', "砚海", "\\u786f\\u6d77"),
        ("嶸曜精密在哪一區", "嶸曜精密工業股份有限公司", "嶸曜精密"),
        ("宏达帮浦的交期", "Acme Pumps", "宏达帮浦"),
        ("ask [PERSON_1]", "[PERSON_1]", "[PERSON_1]"),
    ],
)
async def test_a_search_finds_a_name_however_it_was_spelt(front, admin, left, sought, marked):
    await record(front, [left, "hay"])
    page = html.unescape((await admin.post("/ledger/search", words=sought)).text)
    assert re.findall("<mark>(.*?)</mark>", page) == [marked]


async def test_a_search_does_not_say_no_for_text_that_was_forgotten(front, admin):
    for chat, text in (("1", "Explain DNS"), ("2", "Where is Fenwright?"), ("1", "Explain TCP")):
        await front.say(text, chat, chat)
    await front.sluice.store.erasure.forget("2", by="2")
    page = words(await admin.post("/ledger/search", words="Fenwright"))
    assert "or is damaged: 1." in page and "Nothing was found" not in page


async def test_a_person_is_found_by_name_whether_they_acted_or_were_acted_on(front, admin):
    await front.sluice.colleagues.remember("42", "陳麗華 Lily", None, "en")
    await front.sluice.store.policy.name_chat("7", "Sam Admin")
    await front.say("Explain TCP", "-5", "42")
    await front.say("Explain UDP", "43", "43")
    await front.sluice.store.policy.set_switch("42", "off", by="7")
    response = await admin.post("/ledger/search", person="lily 陈丽华")
    assert "Sam Admin (7) → 陳麗華 Lily (42)" in (page := words(response))
    assert ("TCP" in page, "UDP" in page, "lily" in str(response.url)) == (True, False, False)
    assert "Nothing was found" in words(await admin.post("/ledger/search", person="nobody"))


async def test_days_and_times_are_the_companys(serve):
    front = await serve(tools={"timezone": "Asia/Taipei"})
    await front.say("Explain TCP")
    evening = datetime(2026, 3, 1, 17, tzinfo=UTC).timestamp()
    await front.sluice.store.database.execute("UPDATE ledger SET at = ?", (evening,))
    admin = await front.signed_in()
    assert "2026-03-02 01:00:00 +08:00" in await admin.read("/ledger", since="2026-03-02", until="2026-03-02")
    assert "TCP" not in await admin.read("/ledger", until="2026-03-01")


async def test_a_reason_speaks_of_placeholders_only_where_some_were_sent(front, admin):
    store = front.sluice.store
    detail = {"purpose": "part:2", "switch": "on", "masked": {"person": 2}}
    payload = [{"role": "user", "content": "The rest of the minutes, about PERSON_1 in the code."}]
    await store.database.write(
        lambda connection: store.ledger.append(connection, "cloud_call", detail, level="B", payload=payload)
    )
    page = await admin.read("/ledger")
    assert "Nothing in this call was masked" in page and "Masked:" not in page


async def test_the_audit_lists_what_todays_glossary_and_rules_find_and_counts_what_is_gone(front, admin):
    for chat, text in enumerate(("Where is quillmere-foods?", "Explain TCP", "Is Quillmere near?")):
        await front.say(text, str(chat), str(chat))
    await record(front, ["call 0933-221-100 for [PERSON_1]"])
    await front.sluice.store.erasure.forget("2", by="2")
    await admin.post("/glossary/add", term="Quillmere Foods Pte. Ltd.", kind="customer")
    await admin.post("/audit")
    page = await finished(admin)
    assert "Calls in the period 4 Checked 3 Hits 2 No longer readable 1" in page
    assert "quillmere-foods (" in page and "0933-221-100 (" in page and "The ledger is whole" in page
    *hits, statement = map(json.loads, (await admin.post("/audit/download", format="jsonl")).iter_lines())
    assert [hit["id"] for hit in hits] == [5, 2]
    assert statement["detail"]["audit"] == {
        "state": "done",
        "calls": 4,
        "checked": 3,
        "unreadable": 1,
        "hits": 2,
    }
    await front.sluice.store.erasure.forget("0", by="0")
    assert "quillmere-foods" not in await finished(admin)
    await admin.post("/audit", until="2000-01-01")
    assert "Calls in the period 0" in await finished(admin)


async def test_an_audit_shows_progress_while_messages_are_answered_and_can_be_stopped(
    front, admin, monkeypatch
):
    await record(front, ["hay"] * 3)
    reached, go_on, scan = threading.Event(), threading.Event(), front.sluice.guard.scanner.scan

    def held_midway(text):
        if text == "hay":
            return scan(text)
        reached.set()
        return [] if text == "stuck" and go_on.wait(60) else scan(text)

    await record(front, ["stuck", "hay", "hay"])
    monkeypatch.setattr(front.sluice.guard.scanner, "scan", held_midway)
    try:
        await admin.post("/audit")
        await asyncio.to_thread(reached.wait, 60)
        assert "2 of 6 calls read" in await admin.read("/audit")
        assert (await front.say("Explain TCP")).text == "cloud answer"
        assert "this result is partial" in words(await admin.post("/audit/stop"))
    finally:
        go_on.set()


async def test_a_view_downloads_with_a_statement_of_the_chain(front, admin):
    await front.sluice.store.policy.name_chat("42", "=HYPERLINK(1)")
    await record(front, [f"needle {number}" if number % 2 else "hay" for number in range(2400)])
    await front.say("needle elsewhere", "43", "43")
    view = await admin.post("/ledger/search", words="NEEDLE", chat="42")
    form = {name: field(view, name) for name in ("search", "chat")}
    file = await admin.post("/ledger/download", format="csv", **form)
    *rows, statement = csv.DictReader(io.StringIO(file.content.decode("utf-8-sig")))
    assert [json.loads(row["payload"])[0]["content"] for row in rows] == [
        f"needle {n}" for n in range(2399, 0, -2)
    ]
    assert rows[0]["chat_name"] == "'=HYPERLINK(1)"
    ((count, last_hash),) = await front.sluice.store.database.rows("SELECT max(id), hash FROM ledger")
    assert (statement["kind"], statement["user"]) == ("statement", ADMIN)
    assert datetime.fromisoformat(statement["at"]) >= datetime.fromisoformat(rows[0]["at"])
    assert json.loads(statement["detail"]) == {
        "chain": "intact",
        "problem": None,
        "ledger_rows": count,
        "last_hash": last_hash,
        "rows_in_this_file": 1200,
        "calls_without_text": 0,
        "filters": {"chat": "42", "words": "NEEDLE"},
    }
    await front.sluice.store.database.execute("DELETE FROM ledger WHERE id = 9")
    only = (await admin.post("/ledger/download", format="jsonl", chat="nobody")).json()
    assert (only["detail"]["chain"], only["detail"]["problem"]) == ("altered", "row 9 was removed")


async def test_a_call_whose_row_is_damaged_is_still_searched(front, admin):
    await record(front, ["needle one", "needle two"])
    for number, detail in ((2, "{broken"), (3, "7")):
        await front.sluice.store.database.execute(
            "UPDATE ledger SET detail = ? WHERE id = ?", (detail, number)
        )
    page = words(await admin.post("/ledger/search", words="needle"))
    assert re.findall(r"needle (one|two)", page) == ["two", "one"]


async def test_a_name_finds_the_calls_of_an_api_key_and_those_before_a_group_moved(front, admin):
    policy = front.sluice.store.policy
    await policy.name_chat("-7", "Platform team")
    await front.say("Explain TCP", "-7", "42")
    await policy.move_chat("-7", "-1007")
    await front.say("Explain UDP", "key:Alice", "key:Alice")
    for person, found in (("platform", ["TCP"]), ("alice", ["UDP"])):
        page = words(await admin.post("/ledger/search", person=person))
        assert re.findall(r"Explain (\w{3})", page) == found


async def test_a_search_and_an_audit_use_the_glossarys_file_as_it_is_now_or_say_that_it_is_bad(front, admin):
    await record(front, ["頂峰 is late"])
    file = front.sluice.settings.glossary
    file.write_text("term,kind,aliases\nZenith Mills,customer,頂峰\n", encoding="utf-8")
    assert "<mark>頂峰</mark>" in (await admin.post("/ledger/search", words="Zenith Mills")).text
    file.write_text("term,kind\nOrbit,custmer\n", encoding="utf-8")
    await admin.post("/audit")
    assert "its last good version stays in use" in await finished(admin)


async def test_searching_all_reads_the_kind_of_entry_that_was_asked_for(front, admin):
    await admin.post("/glossary/add", term="Zenith Mills", kind="customer")
    view = await admin.post("/ledger/search", words="zenith", kind="policy")
    await admin.post("/audit", search=field(view, "search"), kind="policy")
    assert "Hits 1 No longer readable 0" in await finished(admin)


async def test_an_audit_reads_a_history_once_however_many_calls_lie_between(front, admin, monkeypatch):
    texts, scanner, read = [f"note {number}" for number in range(600)], front.sluice.guard.scanner, []
    await record(front, ["ask Acme Pumps", *texts] * 2)
    scan = scanner.scan
    monkeypatch.setattr(scanner, "scan", lambda text: read.append(text) or scan(text))
    await admin.post("/audit")
    assert "Checked 1,202 Hits 2" in await finished(admin)
    assert sorted(text for text in read if text.startswith("note")) == sorted(texts)
