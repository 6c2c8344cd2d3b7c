import pytest

from tests.http.clients import CLIENTS, MessagesClient
from tests.http.running import KEY

SMALLEST = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "context_tokens": 512, "max_output_tokens": 48}
DAY = {"type": "object", "properties": {"day": {"enum": ["today", "tomorrow"]}}, "required": ["day"]}


@pytest.mark.real_model
async def test_every_client_is_answered_by_a_real_ollama_which_can_also_call_a_tool(serve, cloud):
    front = await serve(workers={"office": None}, embedded=SMALLEST)
    for protocol, make in CLIENTS.items():
        said = await make(front.url, KEY, protocol != "chat").ask("Thank Acme Pumps.", max_tokens=4)
        assert any(map(str.isalpha, said.text))
    client = MessagesClient(front.url, KEY, tools={"orders": DAY})
    (call,) = (
        await client.ask(
            "Orders of Acme Pumps today?", tool_choice={"type": "any"}, extra_body={"temperature": 0}
        )
    ).calls
    assert (call.name, call.arguments["day"] in ("today", "tomorrow"), cloud.requests) == ("orders", True, [])
