"""Ollama sends nothing for a call to a tool that is not on offer, or one that is cut at the limit."""

import pytest

from pipeline.request import Request
from tests.fakes.model import Reply
from tests.tools.conftest import _helpdesk_over_http, helpdesk_calls, open_helpdesk, open_office  # noqa: F401


@pytest.mark.parametrize("nothing", [Reply(), Reply(cut_short=True)])
async def test_a_swallowed_tool_call_is_no_call_and_no_failure(open_helpdesk, local, nothing):  # noqa: F811
    local.reply = lambda body: nothing if body.get("tools") else "local answer"
    asker = await open_helpdesk(top={"workers": {"vendor": None, "office": {"kind": "ollama"}}})
    for _ in range(4):
        answer = await asker.sluice.responder.answer(Request("1", "1", "find my tickets", mode="do"))
        assert (answer.refusal, answer.degraded) == ("tools.no_tool", False)
    assert sum("tools" in body for body in local.requests) >= 4
