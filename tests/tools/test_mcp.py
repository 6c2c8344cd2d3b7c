import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from config.encoder import EncoderSettings
from config.environment import cache_folder
from config.section import ConfigError
from config.tools import McpSettings, ToolSettings
from pipeline.guard.encoder.judge import EncoderJudge
from pipeline.messages import ToolOffer
from pipeline.tools.mcp_server import McpServer
from pipeline.tools.tool import Tool, Unreachable
from pipeline.tools.toolbox import Ranking
from pipeline.workers import locality
from tests.tools.support import HELPDESK, calls, intend, kinds, offered, recorded

SERVER = Path(__file__).with_name("helpdesk.py")


async def test_a_stdio_server_gets_only_its_own_secrets_and_is_restarted(
    open_office, judge, local, tmp_path, monkeypatch
):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "1:token")
    monkeypatch.setenv("HELPDESK_KEY", "key")
    file = tmp_path / "calls.jsonl"
    server = {"command": [sys.executable, str(SERVER), file.name], "pass_env": ["HELPDESK_KEY"]}
    asker = await open_office(mcp={"helpdesk": server | {"allow": ["about_server"]}})
    intend(judge, "tool")
    local.reply = calls("about_server")

    await asker.have_done("show the server")
    (first,) = recorded(file)
    assert "HELPDESK_KEY" in first["environment"]
    assert "TELEGRAM_BOT_TOKEN" not in first["environment"]

    os.kill(first["pid"], signal.SIGKILL)
    assert (await asker.have_done("show the server")).text.startswith("Done")
    assert recorded(file)[1]["pid"] != first["pid"]


async def test_an_http_server_gets_its_token(open_helpdesk, helpdesk_tokens, monkeypatch):
    monkeypatch.setenv("HELPDESK_KEY", "key")
    asker = await open_helpdesk({"api_key_env": "HELPDESK_KEY"})
    assert (set(helpdesk_tokens), asker.sluice.notices) == ({b"Bearer key"}, [])


async def test_a_server_outside_the_local_zone_is_never_contacted(asker, helpdesk_tokens, monkeypatch):
    monkeypatch.setattr(locality, "is_private", lambda _: False)
    with pytest.raises(Unreachable):
        await McpServer("helpdesk", asker.sluice.settings.tools.mcp["helpdesk"], 30).connect()
    assert helpdesk_tokens == []


async def test_only_allowed_tools_are_offered_or_run(asker, local, helpdesk_calls):
    local.reply = calls("purge_tickets")
    assert (await asker.ask("purge the tickets", mode="do")).refusal == "tools.no_tool"
    assert offered(local.requests[0]) == HELPDESK["allow"]
    assert recorded(helpdesk_calls) == []


async def test_a_tool_needs_confirmation_unless_it_is_marked_read_only(open_helpdesk, local, helpdesk_calls):
    asker = await open_helpdesk({"read_only": []})
    local.reply = calls("get_ticket", ticket_id="T-1")
    assert kinds(await asker.ask("show ticket T-1")) == ["confirm", "cancel"]
    assert recorded(helpdesk_calls) == []


async def test_a_tool_withdrawn_before_the_press_does_not_run(open_helpdesk, local, helpdesk_calls):
    local.reply = calls("close_ticket", ticket_id="T-1")
    asked = await (await open_helpdesk()).ask("close ticket T-1")
    restarted = await open_helpdesk({"allow": ["get_ticket"], "read_only": []})
    assert "nothing was done" in (await restarted.press(asked)).text
    assert recorded(helpdesk_calls) == []


async def test_a_tool_that_never_answers_is_not_called_done(open_helpdesk, local):
    asker = await open_helpdesk(timeout_s=2)
    local.reply = calls("rebuild_index")
    assert "its answer never came" in (await asker.have_done("rebuild the index")).text


async def test_a_server_that_is_down_or_lacks_a_tool_is_reported_at_start(open_helpdesk):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = await open_helpdesk({"url": f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"})
    misspelt = await open_helpdesk({"allow": ["get_tiket"], "read_only": []})
    assert "does not offer get_ticket, search_tickets" in down.sluice.notices[0]
    assert "does not offer get_tiket." in misspelt.sluice.notices[0]


async def test_at_most_five_are_offered_and_the_most_similar_is_among_them():
    tools = [Tool(ToolOffer(f"tool_{number}", str(number), {}), True, None) for number in range(9)]

    async def similarity(request, texts):
        return [int(text[-1]) / 10 for text in texts]

    async def best(floor, insist):
        return [
            tool.offer.description for tool in await Ranking(similarity, floor).best("", tools, insist=insist)
        ]

    assert await best(0.75, insist=False) == ["4", "5", "6", "7", "8"]
    assert await best(0.95, insist=False) == []
    assert len(await best(0.95, insist=True)) == 5


async def test_the_real_encoder_finds_a_tool_that_it_never_saw_across_languages():
    topics = [
        "printer toner",
        "parking permits",
        "server restarts",
        "invoices",
        "visitor badges",
        "lunch orders",
    ]
    offers = [ToolOffer(f"tool_{at}", f"Manage {topic}.", {}) for at, topic in enumerate(topics)]
    offers.append(ToolOffer("leave_balance", "Days of holiday that an employee has left.", {}))
    encoder = EncoderJudge.load(EncoderSettings(), cache_folder())
    ranking = Ranking(encoder.similarities, ToolSettings().min_similarity)
    best = await ranking.best("我還有幾天假可以休", [Tool(each, True, None) for each in offers], insist=False)
    assert (len(best), best[-1].offer.name) == (5, "leave_balance")


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"allow": ["a"]}, "either command or url"),
        ({"command": ["server"], "allow": []}, "at least 1"),
        ({"command": ["server"], "allow": ["a"], "read_only": ["b"]}, "read_only names b"),
    ],
)
def test_a_faulty_server_table_is_refused(table, problem):
    with pytest.raises(ValidationError, match=problem):
        McpSettings.model_validate(table)


async def test_a_cloud_worker_cannot_be_the_picker(open_office):
    with pytest.raises(ConfigError, match="must name a local worker"):
        await open_office(picker="vendor")
