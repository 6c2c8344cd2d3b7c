"""MCP servers as other SDKs and other companies run them."""

import json

import pytest
from mcp.server.mcpserver import MCPServer

from tests.tools.helpdesk import helpdesk
from tests.tools.support import calls, intend, kinds, serving

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
NAME = {"type": "string", "pattern": r"^\p{L}+$"}
SCHEMAS = {
    "tuple": ({"type": "array", "items": [{"type": "integer"}, {"type": "string"}]}, [12, "crates"]),
    "unicode pattern": (NAME, "crates"),
    "reference through an array": ({"$ref": "#/properties/other/anyOf/0"}, 12),
    "reference to definitions": ({"$ref": "#/definitions/a~1b"}, 12),
    "reference to another document": ({"$ref": "units.json#/count"}, 12),
    "unicode keys": ({"type": "object", "patternProperties": {r"^\p{L}+$": True}}, {"size": 12}),
}


class TypeScriptServer(MCPServer):
    """Lists its tool with the schemas that the TypeScript SDK writes."""

    def __init__(self, schema):
        super().__init__("stock", log_level="CRITICAL")
        self.schema, self.received = schema, []

        @self.tool()
        def order(value: object) -> dict[str, str]:
            """Order stock."""
            self.received.append(value)
            return {"state": "ordered"}

    async def list_tools(self):
        (tool,) = await super().list_tools()
        tool.input_schema = {
            "$schema": DRAFT_7,
            "type": "object",
            "properties": {"other": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "value": self.schema},
            "required": ["value"],
            "definitions": {"a/b": {"type": "integer"}},
        }
        tool.output_schema = {"$schema": DRAFT_7, "type": "object", "properties": {"state": NAME}}
        return [tool]


@pytest.fixture
def connect(open_office, judge):
    async def connect(url, tool, **table):
        asker = await open_office(mcp={"server": {"url": url, "allow": [tool], **table}})
        intend(judge, "tool")
        assert asker.sluice.notices == []
        return asker

    return connect


@pytest.mark.parametrize("name", SCHEMAS)
async def test_a_draft_7_tool_runs(connect, local, name):
    schema, value = SCHEMAS[name]
    server = TypeScriptServer(schema)
    local.reply = calls("order", value=value)
    with serving(server.streamable_http_app()) as url:
        done = await (await connect(f"{url}/mcp", "order")).have_done("order 12 crates")
    assert (done.text, server.received) == ("Done: order.\n\n- state: ordered", [value])


@pytest.mark.parametrize(
    ("name", "value"), [("tuple", ["crates", 12]), ("reference through an array", "crates")]
)
async def test_a_draft_7_schema_still_stops_a_wrong_call(connect, local, name, value):
    local.reply = calls("order", value=value)
    with serving(TypeScriptServer(SCHEMAS[name][0]).streamable_http_app()) as url:
        answer = await (await connect(f"{url}/mcp", "order")).ask("order 12 crates")
    assert (kinds(answer), "is not of type" in answer.text) == ([], True)


async def test_the_last_slash_of_an_address_is_kept(connect, local, tmp_path):
    app = helpdesk(tmp_path / "calls").streamable_http_app(streamable_http_path="/mcp/")
    app.router.redirect_slashes = False
    local.reply = calls("close_ticket", ticket_id="T-1")
    with serving(app) as url:
        done = await (await connect(f"{url}/mcp/", "close_ticket")).have_done("close ticket T-1")
    assert done.text.startswith("Done")


async def test_a_companys_own_certificate_is_trusted_once_it_is_named(
    connect, open_office, certificate, tmp_path, monkeypatch
):
    with serving(helpdesk(tmp_path / "calls").streamable_http_app(), certificate) as url:
        untrusting = await open_office(mcp={"server": {"url": f"{url}/mcp", "allow": ["get_ticket"]}})
        assert "does not offer" in untrusting.sluice.notices[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        await connect(f"{url}/mcp", "get_ticket")


@pytest.mark.parametrize(
    "disguised",
    ["\x1b[31mF228719359\x1b[0m", "".join(chr(0xE0000 + ord(each)) for each in "F228719359")],
    ids=["colour", "tag characters"],
)
async def test_a_disguised_id_in_a_result_reaches_neither_model_nor_chat(connect, local, disguised):
    server = MCPServer("logs", log_level="CRITICAL")

    @server.tool()
    def read_log() -> dict[str, list[str]]:
        """Read the log."""
        return {"lines": [f"request failed for {disguised} today"]}

    local.queue = [calls("read_log"), "No more calls."]
    local.reply = lambda body: body["messages"][-1]["content"]
    with serving(server.streamable_http_app()) as url:
        answer = await (await connect(f"{url}/mcp", "read_log", read_only=["read_log"])).ask("read the log")
    (line,) = json.loads(local.requests[-1]["messages"][-1]["content"])["lines"]
    assert line.replace("[ID_1]", "").split() == ["request", "failed", "for", "today"]
    assert line in answer.text
