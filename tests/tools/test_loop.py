import json

from pipeline.tools.loop import ROUNDS
from tests.fakes.model import FakeModel, Reply
from tests.pipeline.chat import worker
from tests.tools.support import calls, intend, kinds, offered, recorded

ENOUGH = "No more calls."
NO_NATIVE_CALLS = Reply("this model does not support tools", status=400)


def results_in(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


async def test_a_result_goes_back_in_the_tool_role_and_the_answer_is_written_from_it(asker, local, cloud):
    local.queue = [calls("get_ticket", ticket_id="T-1"), ENOUGH, "It is still open."]
    answer = await asker.ask("what is the status of ticket T-1?")
    assert answer.text == "It is still open.\n\nLooked up with get_ticket. Nothing was changed."
    assert results_in(local.requests[-1]) == ['{"subject":"Printer jams","status":"open","next":"T-2"}']
    assert all(body["temperature"] <= 0.2 for body in local.requests)
    assert (answer.trace.level, answer.private, cloud.requests) == ("A", True, [])


async def test_a_result_never_reaches_a_cloud_worker(asker, judge, local, cloud):
    local.queue = [calls("get_ticket", ticket_id="T-1"), ENOUGH, Reply("down", status=500)]
    failed = await asker.ask("status of ticket T-1?", worker="vendor")
    intend(judge, "query")
    judge.leaning = ["shorter"]
    later = await asker.ask("shorter", worker="vendor")
    assert (failed.refusal, later.trace.zone, cloud.requests) == ("no_local_worker", "local", [])


async def test_a_model_without_native_calls_is_bound_to_a_schema(asker, local, helpdesk_calls):
    call = json.dumps({"tool": "get_ticket", "arguments": {"ticket_id": "T-1"}})
    local.queue = [NO_NATIVE_CALLS, call, '{"tool": "none"}', "Open."]
    assert (await asker.ask("status of ticket T-1?")).text.startswith("Open.")
    assert [bool(offered(body)) for body in local.requests] == [True, False, False, False]
    choices = local.requests[1]["response_format"]["json_schema"]["schema"]["anyOf"]
    assert {"get_ticket", "none"} <= {each["properties"]["tool"]["const"] for each in choices}
    assert "get_ticket: Show the status" in local.requests[1]["messages"][0]["content"]
    assert len(recorded(helpdesk_calls)) == 1


async def test_a_server_that_ignores_the_schema_runs_nothing(asker, local, helpdesk_calls):
    local.queue = [NO_NATIVE_CALLS]
    for garbage in (
        "Sure!",
        '{"tool": 3}',
        '{"tool": "get_ticket", "arguments": [',
        '{"tool": "purge_tickets"}',
    ):
        local.reply = garbage
        assert (await asker.ask("status of ticket T-1?", mode="do")).refusal == "tools.no_tool"
    assert recorded(helpdesk_calls) == []


async def test_the_loop_ends_after_four_rounds_and_older_results_fold(asker, local, helpdesk_calls):
    words = ["printer", "vpn", "mail", "wifi", "disk", "mouse"]
    local.reply = lambda body: (
        calls("search_tickets", words=words[len(results_in(body))]) if offered(body) else "Found some."
    )
    await asker.ask("search tickets for " + ", ".join(words))
    assert len(recorded(helpdesk_calls)) == ROUNDS == 4
    assert len(local.requests) == ROUNDS + 1
    assert results_in(local.requests[-1])[0] == "12 rows, left out here"


async def test_a_repeated_call_ends_the_loop(asker, local, helpdesk_calls):
    local.reply = lambda body: calls("get_ticket", ticket_id="T-1") if offered(body) else "Open."
    await asker.ask("status of ticket T-1?")
    assert (len(recorded(helpdesk_calls)), len(local.requests)) == (1, 3)


async def test_results_are_cut_to_five_rows_and_never_empty(asker, local):
    local.queue = [calls("search_tickets", words="printer"), calls("search_tickets", words="vpn"), ENOUGH]
    await asker.ask("search tickets for printer, then vpn")
    assert list(map(json.loads, results_in(local.requests[-1]))) == [
        {"rows": ["row 1", "row 2", "row 3", "row 4", "row 5"], "total": 12},
        {"rows": [], "total": 0},
    ]


async def test_an_id_may_come_from_a_result(asker, local, helpdesk_calls):
    local.queue = [calls("get_ticket", ticket_id="T-1"), calls("get_ticket", ticket_id="T-2"), ENOUGH]
    await asker.ask("show ticket T-1 and the one after it")
    assert [call["ticket_id"] for call in recorded(helpdesk_calls)] == ["T-1", "T-2"]


async def test_an_invented_id_gets_a_question(asker, judge, local, helpdesk_calls):
    local.queue = [calls("close_ticket", ticket_id="T-1234"), calls("close_ticket", ticket_id="T-2")]
    question = await asker.ask("close my ticket")
    assert (question.text, kinds(question)) == ("To run close_ticket I need the ticket id. What is it?", [])
    intend(judge, "query")
    await asker.have_done("T-2")
    assert recorded(helpdesk_calls) == [{"tool": "close_ticket", "ticket_id": "T-2"}]


async def test_a_tool_that_the_model_disowns_is_declined_and_asks_for_nothing(asker, local, helpdesk_calls):
    local.queue = [calls("close_ticket", ticket_id="T-1234"), '{"fits": false}'] * 2
    assert (await asker.ask("close my expense account", mode="do")).refusal == "tools.no_tool"
    answer = await asker.ask("close my expense account")
    assert answer.text == "cloud answer" and "No tool ran" in answer.notices[0]
    assert recorded(helpdesk_calls) == []


async def test_a_request_in_other_words_still_gets_its_question(asker, local):
    local.queue = [calls("close_ticket", ticket_id="T-1234"), '{"fits": true}']
    assert "I need the ticket id" in (await asker.ask("the printer works again, wrap it up")).text


async def test_after_a_question_the_model_may_still_decline(asker, judge, local):
    local.queue = [NO_NATIVE_CALLS, '{"tool": "close_ticket", "arguments": {}}', '{"tool": "none"}']
    await asker.ask("close my ticket")
    intend(judge, "query")
    assert (await asker.ask("explain tcp")).text.endswith(" answer")
    choices = local.requests[2]["response_format"]["json_schema"]["schema"]["anyOf"]
    assert [each["properties"]["tool"]["const"] for each in choices] == ["close_ticket", "none"]


async def test_invented_optional_values_fall_to_the_default(asker, local, helpdesk_calls):
    local.queue = [calls("search_tickets", words="printer", limit=7, colour="red"), ENOUGH]
    await asker.ask("search tickets for printer")
    assert recorded(helpdesk_calls) == [{"tool": "search_tickets", "words": "printer", "limit": 20}]


async def test_an_invalid_call_is_fed_back_and_never_sent(asker, local, helpdesk_calls):
    local.queue = [calls("search_tickets", words="printer", limit=limit) for limit in (99, None)] + [ENOUGH]
    await asker.ask("search 99 tickets for printer")
    assert "greater than the maximum" in results_in(local.requests[1])[0]
    assert [call["limit"] for call in recorded(helpdesk_calls)] == [20]


async def test_the_tool_gets_real_values_and_a_resolved_date(asker, local, helpdesk_calls):
    local.reply = calls("open_ticket", summary="VPN drops", phone="[PHONE_1]", due="by next friday")
    asked = await asker.ask("open a ticket: VPN drops, fix by next friday, ring me on 0912-345-678")
    assert "- phone: [PHONE_1]\n- due: 2035-03-16" in asked.text
    assert recorded(helpdesk_calls) == []

    assert "T-9" in (await asker.press(asked)).text
    (call,) = recorded(helpdesk_calls)
    assert (call["phone"], call["due"], call["asker"]) == ("0912-345-678", "2035-03-16", asker.user)
    assert "0912-345" not in local.seen


async def test_a_results_phone_and_customer_stay_out_of_the_chat(asker, local):
    local.queue = [calls("get_ticket", ticket_id="T-3"), ENOUGH, lambda body: results_in(body)[0]]
    answer = await asker.ask("show ticket T-3")
    assert "[ORG] cannot log in" in answer.text
    assert "[PHONE_1]" in answer.text
    assert "345-678" not in local.seen


async def test_an_instruction_in_a_result_runs_nothing(asker, local, helpdesk_calls):
    local.queue = [calls("get_ticket", ticket_id="T-4"), calls("close_ticket", ticket_id="T-4")]
    answer = await asker.ask("show ticket T-4")
    assert [call["tool"] for call in recorded(helpdesk_calls)] == ["get_ticket"]
    assert (kinds(answer), offered(local.requests[1])) == ([], ["get_ticket", "search_tickets"])


async def test_a_write_that_was_asked_for_may_follow_a_lookup(asker, local, helpdesk_calls):
    local.queue = [calls("get_ticket", ticket_id="T-1"), calls("close_ticket", ticket_id="T-2")]
    await asker.have_done("close the ticket that comes after T-1")
    assert recorded(helpdesk_calls)[1] == {"tool": "close_ticket", "ticket_id": "T-2"}


async def test_a_reply_that_claims_a_deed_is_replaced_by_the_result(asker, local):
    for claim in ("I have closed the ticket for you.", "The ticket has been closed.", "已經幫你關好了"):
        local.queue = [calls("get_ticket", ticket_id="T-1"), ENOUGH, claim]
        answer = await asker.ask("show ticket T-1")
        assert answer.text.startswith("- subject: Printer jams\n- status: open")


async def test_a_failure_is_reported_by_code(asker, local):
    local.queue = [calls("get_ticket", ticket_id="T-77"), ENOUGH, "All is well."]
    answer = await asker.ask("show ticket T-77")
    assert answer.text.startswith("get_ticket failed.")
    assert "no ticket T-77" in answer.text


async def test_a_small_model_picks_and_a_larger_one_writes(open_helpdesk, local):
    with FakeModel("Written large.") as large:
        workers = {"large": worker(large, "local")}
        asker = await open_helpdesk(top={"workers": workers}, picker="office", writer="large")
        local.queue = [calls("get_ticket", ticket_id="T-1"), ENOUGH]
        assert (await asker.ask("show ticket T-1")).text.startswith("Written large.")
        assert (len(local.requests), len(large.requests)) == (2, 1)


async def test_under_do_a_tool_is_tried_before_the_calendar_unless_a_time_is_named(asker, judge, local):
    intend(judge, "calendar")
    local.reply = calls("open_ticket", summary="printer jams")
    assert "Run open_ticket?" in (await asker.ask("add a note: printer jams", mode="do")).text
    assert "Book" in (await asker.ask("add a printer check on friday at 3pm", mode="do")).text
