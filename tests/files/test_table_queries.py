"""From a question about a table to its computed answer, and what each model's server sees on the way."""

import csv
import io
import time

import pytest

from pipeline.answering.table_sql import describe, query_in
from pipeline.files.reader import QueryFailed
from pipeline.messages import Column, Table
from pipeline.request import Attachment

ORDERS = {
    "orders.csv": (
        b"Orders\n\nCustomer;Region;Phone;Amount\nAcme Pumps;North;0937-184-265;1.234,50\n"
        b"O'Birch;South;;100,25\nLarch;North;;9\nTotal;;;1.343,75\n"
    )
}
CELLS = ("Acme", "Birch", "Larch", "North", "0937", "234", "343")
SUM = 'SELECT SUM("Amount") FROM data'


async def test_a_private_table_is_computed_here_and_a_follow_up_too(chat, local, cloud):
    local.queue = [f"Here it is:\n```sql\n{SUM};\n```", 'SELECT "Phone" FROM data WHERE "Region" = "north"']
    answer = await chat.send("What is the total amount?", ORDERS)
    assert "\n1343.75\n" in answer.text and "SELECT SUM(`Amount`) FROM data" in answer.text
    assert "Rows of totals or notes, left out: 1" in answer.notices[0]
    follow_up = await chat.send("Which phone is listed for the north?")
    assert "[PHONE_1]" in follow_up.text and follow_up.trace.level == "A"
    await chat.send("put that in a sentence")
    assert not cloud.requests and "0937" not in local.seen


async def test_a_request_that_needs_no_computing_is_answered_by_reading(chat, local, cloud):
    local.queue = ["NONE"]
    assert (await chat.send("translate it", ORDERS)).text == "local answer"
    assert (await chat.send("what does HS code stand for")).text == "cloud answer"
    assert len(local.requests) == 2 and not any(word in cloud.seen for word in (*CELLS, "Customer"))


async def test_a_failing_query_is_corrected_and_a_misspelt_title_is_no_string(chat, local):
    local.queue = ['SELECT COUNT("Amont") FROM data', SUM]
    assert "1343.75" in (await chat.send("total?", ORDERS)).text
    assert "no such column: Amont" in local.requests[-1]["messages"][-1]["content"]


async def test_an_invented_filter_is_sent_back_and_a_follow_up_keeps_an_asked_one(chat, local, judge):
    north = f"{SUM} WHERE Region = 'North'"
    local.queue = [north, SUM, north, f"{north} AND Amount < 100"]
    assert "\n1343.75\n" in (await chat.send("total amount?", ORDERS)).text
    assert "does not ask for: North for Region" in local.requests[-1]["messages"][-1]["content"]
    assert "\n1243.5\n" in (await chat.send("and that in the north?")).text
    assert "\n9\n" in (await chat.send("and of that, below 100?")).text


async def test_a_filter_that_is_invented_twice_gives_no_figure(chat, local):
    local.reply = f"{SUM} WHERE Region = 'North'"
    answer = await chat.send("total amount?", ORDERS)
    assert (answer.refusal, len(local.requests)) == ("files.ungrounded_query", 2)
    assert "1243" not in answer.text


async def test_a_synonym_passes_once_the_model_names_the_words_that_it_stands_for(chat, local):
    local.queue = [f"{SUM} WHERE Region = 'South'", f"{SUM} WHERE Region = 'South' /* Tainan's */"]
    assert "\n100.25\n" in (await chat.send("Tainan's total?", ORDERS)).text


async def test_a_hand_over_with_an_invented_filter_is_not_repeated(chat, local, cloud):
    await chat.switch("mask")
    cloud.reply, local.reply = f"{SUM} WHERE Amount > 500", SUM
    assert "\n1343.75\n" in (await chat.send("total amount?", ORDERS)).text
    assert len(cloud.requests) == 1


async def test_a_value_is_spelled_as_the_table_does_or_else_reported(chat, cloud):
    table = {"a.csv": b"Item,State\nPump,paid\nPump,open\nHose,open"}
    cloud.reply = "SELECT COUNT(*) FROM data WHERE Item = 'pumps'"
    assert "\n2\n" in (await chat.send("how many pumps?", table)).text
    cloud.reply = "SELECT COUNT(*) FROM data WHERE State = 'unpaid'"
    answer = await chat.send("how many unpaid?", table)
    assert "\n0\n" in answer.text and "No cell of `State` is `unpaid`" in answer.notices[0]


@pytest.mark.parametrize(
    ("selected", "figure"),
    [
        ("""COUNT(*) FROM data WHERE "State" <> 'paid'""", "3"),
        ("""COUNT(*) FROM data WHERE "State" = ''""", "1"),
        ("""COUNT(*) FROM data WHERE "State" <> '' AND "At" <> ''""", "3"),
        ("""COUNT("State") / COUNT(*) FROM data""", "0.75"),
        ("""COUNT(*) FROM data WHERE "At" BETWEEN '2026-03-01' AND '2026-03-31'""", "3"),
        ("""COUNT(*) FROM data WHERE "At" = '2026-03-31'""", "2"),
    ],
)
async def test_empty_cells_shares_and_times_of_day_count_as_people_mean(chat, cloud, selected, figure):
    table = b"At,State\n2026-03-01 09:00,paid\n2026-03-31,\n2026-03-31 15:00,open\n2026-04-01 08:00,open"
    cloud.reply = f"SELECT {selected}"
    assert f"\n{figure}\n" in (await chat.send("not paid by 31 March?", {"a.csv": table})).text


async def test_an_answer_that_was_read_for_want_of_a_query_says_so(chat, local):
    local.queue = ["The total is 12."]
    assert "Check any sum" in (await chat.send("total amount?", ORDERS)).notices[0]


async def test_without_a_working_query_the_answer_warns_and_no_row_leaves(chat, local, cloud):
    await chat.switch("mask")
    cloud.reply, local.queue = "SELECT nothing FROM data", ["SELECT nothing FROM data"] * 4
    answer = await chat.send("total?", ORDERS)
    assert answer.text == "local answer" and "Check any sum" in answer.notices[0]
    assert len(cloud.requests) == 1 and not any(cell in cloud.seen for cell in CELLS)


async def test_at_ask_the_cloud_gets_the_approved_question_and_titles_alone(chat, cloud):
    await chat.switch("ask")
    cloud.reply = (
        """SELECT "Phone", "Amount" FROM data WHERE "Customer" = '[ORG_1]' AND "Amount" > [AMOUNT_1]"""
    )
    offer = await chat.send("Which orders of Acme Pumps are above NT$1,200?", ORDERS)
    assert not cloud.requests and "No row would leave" in offer.text
    answer = await chat.press(offer, "send")
    assert [body["messages"][-1]["content"] for body in cloud.requests] == [offer.preview]
    assert "1234.5" in answer.text and "0937" not in answer.text and "A · cloud" in answer.footer

    cloud.reply = "NONE"
    await chat.send("what does HS code stand for")
    assert not any(cell in cloud.seen for cell in CELLS)


async def test_an_approved_query_that_comes_to_nothing_approves_nothing_else(chat, local, cloud):
    await chat.switch("ask")
    local.queue, cloud.reply = [SUM, "NONE"], "NONE"
    again = await chat.press(await chat.send("what is the trend?", ORDERS), "send")
    assert "Larch" in again.preview and len(cloud.requests) == 1


async def test_a_local_answer_from_a_private_table_does_not_join_an_earlier_hand_over(chat, local, cloud):
    await chat.switch("ask")
    await chat.press(await chat.send("write to Acme Pumps"), "send")
    await chat.press(await chat.send(files=ORDERS), "keep")
    local.queue = [*["SELECT nothing FROM data"] * 3, "Larch ordered the least."]
    assert (await chat.send("Which region has the lowest amount?")).text == "Larch ordered the least."
    await chat.send("what does HS code stand for")
    assert len(cloud.requests) == 2 and "Larch" not in cloud.seen


async def test_declining_the_offer_has_the_local_model_write_the_query(chat, local, cloud):
    await chat.switch("ask")
    local.reply = SUM
    answer = await chat.press(await chat.send("total amount?", ORDERS), "keep")
    assert "1343.75" in answer.text and not cloud.requests


async def test_at_mask_no_result_leaves_with_a_follow_up_and_a_name_stays_text(chat, cloud, judge):
    await chat.switch("mask")
    judge.names.append("O'Birch")
    cloud.reply = SUM
    assert "1343.75" in (await chat.send("total amount?", ORDERS)).text
    cloud.reply = f"""{SUM} WHERE "Customer" = '[PERSON_1]'"""
    assert "\n100.25\n" in (await chat.send("and that of O'Birch?")).text
    assert len(cloud.requests) == 2 and not any(cell in cloud.seen for cell in CELLS)


async def test_the_titles_of_a_table_sent_with_the_cloud_off_never_leave(chat, local, cloud):
    await chat.switch("off")
    await chat.send(files=ORDERS)
    await chat.switch("mask")
    local.reply = SUM
    assert "1343.75" in (await chat.send("What is the total amount?")).text
    assert not cloud.requests


async def test_a_public_tables_query_is_written_by_the_cloud_from_its_titles(chat, cloud):
    cloud.reply = "SELECT MAX(Moons) FROM data"
    answer = await chat.send("most moons?", {"planets.csv": b"Planet,Moons\nMars,2\nNeptune,16"})
    assert "\n16\n" in answer.text and "Neptune" not in cloud.seen


async def test_a_sheet_too_long_for_a_prompt_is_computed_on_all_rows_and_stays_here(chat, local, cloud):
    rows = "".join(f"{'Acme Pumps' if n == 90_000 else f'Shop {n % 50}'},0.1\n" for n in range(100_000))
    local.queue = [SUM, "SELECT Customer FROM data GROUP BY 1 HAVING COUNT(*) = 1"]
    answer = await chat.send("total amount?", {"a.csv": f"Customer,Amount\n{rows}".encode()})
    assert "\n10,000\n" in answer.text
    assert "\nAcme Pumps\n" in (await chat.send("which customer ordered only once?")).text
    assert not cloud.requests and len(local.seen) < 10_000


async def test_a_long_result_is_a_file_whose_cells_are_no_formulas(chat, cloud):
    cloud.reply = "SELECT * FROM data"
    table = "Note,Change\n" + '=1+1,-5\n"@a, b",2\n' * 15
    [file] = (await chat.send("list them", {"a.csv": table.encode()})).files
    rows = list(csv.reader(io.StringIO(file.text.removeprefix("\ufeff"))))
    assert (len(rows), rows[:3]) == (31, [["Note", "Change"], ["'=1+1", "-5"], ["'@a, b", "2"]])


async def test_what_had_to_be_assumed_or_left_out_is_said(chat, cloud):
    cloud.reply = "SELECT SUM(Cost) FROM data WHERE Day < '2026-03'"
    table = b"Day,Cost\n01/02/2026,1\n03/02/2026,2\n04/02/2026,ask\n05/04/2026,8\n06/04/2026,16"
    answer = await chat.send("cost until March?", {"a.csv": table})
    assert "\n3\n" in answer.text
    assert "1 February" in answer.notices[0] and "count as empty: 1" in answer.notices[1]


async def test_a_row_that_runs_past_the_titles_is_reported(chat, cloud):
    cloud.reply = "SELECT SUM(Cost) FROM data"
    answer = await chat.send("cost?", {"a.csv": b"Item,Cost\npipe,1,200\nhose,3\nvalve,4"})
    assert "wrong column: 1" in answer.notices[0]


@pytest.mark.parametrize("how", ["forget", "expire"])
async def test_stored_rows_are_encrypted_and_go_with_their_turn(chat, how):
    store = chat.sluice.store
    await chat.send(files=ORDERS)
    [(body,)] = await store.database.rows("SELECT body FROM table_rows")
    assert store.database.cipher.decrypt(body).encode() not in body
    await (store.erasure.forget("1", by="1") if how == "forget" else store.erasure.expire(time.time() + 1e8))
    assert not await store.database.rows("SELECT body FROM table_rows")


async def test_an_endless_query_is_ended(chat, open_chat):
    file = await chat.sluice.files.read(Attachment("data.csv", b"a\n1"))
    hasty = await open_chat({"file_seconds": 0.5}, state_dir="other")
    endless = "WITH RECURSIVE n(i) AS (SELECT a FROM data UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n"
    with pytest.raises(QueryFailed, match="too slow"):
        await hasty.sluice.files.query(endless, [(file.tables[0], file.rows[0])])


@pytest.mark.parametrize(
    ("reply", "sql"),
    [
        ("""{"sql": "SELECT 'a;b' FROM t"}""", "SELECT 'a;b' FROM t"),
        ("Use this: `SELECT 1 FROM t`", "SELECT 1 FROM t"),
        (
            "with a as (select 1)\nselect * from a\n\nThis counts them.",
            "with a as (select 1)\nselect * from a",
        ),
        ("With this table you can select a row.", None),
    ],
)
def test_the_query_is_taken_from_whatever_surrounds_it(reply, sql):
    assert query_in(reply) == sql


@pytest.mark.parametrize(
    ("question", "listed"),
    [
        ("total amount", []),
        ("unpaid orders", ["paid"]),
        ("eastern sales", ["East"]),
        ("東區多少", ["East", "paid"]),
    ],
)
def test_a_model_is_shown_only_the_values_that_a_question_may_mean(question, listed):
    columns = [Column("Region", "text", ["East", "West"]), Column("Status", "text", ["paid", "open"])]
    described = describe([Table("data", columns, 2, 0)], question)
    assert [value for value in ("East", "paid") if value in described] == listed


LARGE = {"orders.csv": b"Customer,Amount\nAcme Pumps,60000\nLarch,2000000\nBirch,900\n"}


@pytest.mark.parametrize(
    ("amount", "count"), [("$1.2 million", 1), ("五萬元", 2), ("ten thousand dollars", 2)]
)
async def test_a_hidden_amount_in_words_is_compared_as_a_number(chat, cloud, amount, count):
    await chat.switch("mask")
    cloud.reply = 'SELECT COUNT(*) FROM data WHERE "Amount" > [AMOUNT_1]'
    assert f"\n{count}\n" in (await chat.send(f"how many orders are above {amount} ?", LARGE)).text


async def test_at_mask_titles_that_may_be_a_row_need_a_press(chat, cloud):
    await chat.switch("mask")
    rows = {"cases.csv": b"Larch,Taichung,sued us\nAcme Pumps,Tainan,left\nBirch,Keelung,stayed\n"}
    assert (await chat.send("how many rows?", rows)).preview
    assert not cloud.requests


async def test_at_mask_a_caption_that_awaits_approval_does_not_leave_with_a_query(chat, local, cloud):
    await chat.switch("mask")
    local.queue = ["NONE"]
    people = {"people.csv": b"Name,Age,Note\nLarch,41,diabetes\nBirch,52,none\n"}
    assert (await chat.send("Draft a note on the Taichung recall", people)).preview
    assert (await chat.send("what is the total of that?")).preview
    assert not cloud.requests
