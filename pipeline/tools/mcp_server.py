"""One MCP server, through the official SDK."""

import asyncio
import json
import logging
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from config.tools import McpSettings
from pipeline.guard.cleaning import clean
from pipeline.messages import ToolOffer
from pipeline.tools.output import cleaned
from pipeline.tools.schemas import normalised_schema
from pipeline.tools.tool import NoReply, Tool, ToolFailed, Unreachable, required_secret
from pipeline.workers.locality import require_private_request

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, RequestParamsMeta

log = logging.getLogger(__name__)
ASKER_KEY = "sluice/user"
"""In a call's `_meta`, so that a server can apply its own access rules."""


class McpServer:
    def __init__(self, name: str, settings: McpSettings, timeout_s: float) -> None:
        self.name = name
        self.settings = settings
        self.tools: list[Tool] = []
        """Those that are allowed. Empty until the server has been reached."""
        self._timeout_s = timeout_s
        self._environment = {each: required_secret(each) for each in settings.pass_env}
        token = settings.api_key_env and required_secret(settings.api_key_env)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._connecting = asyncio.Lock()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None

    async def connect(self) -> "Client":
        """Lists the tools first, so that a server which has died is found out before a call is sent."""
        async with self._connecting:
            for attempt in (self._reuse, self._reopen) if self._client else (self._reopen,):
                try:
                    async with asyncio.timeout(self._timeout_s):
                        return await attempt()
                except Exception as error:
                    extra = {"server": self.name, "error": type(error).__name__}
                    log.warning("An MCP server does not answer", extra=extra)
            await self.close()
        raise Unreachable("the server cannot be reached")

    async def close(self) -> None:
        if self._holder:
            self._holder.cancel()
            await asyncio.gather(self._holder, return_exceptions=True)
        self._client = self._holder = None

    async def _reuse(self) -> "Client":
        assert self._client
        page = await self._client.list_tools(cache_mode="bypass")
        listed = page.tools
        while page.next_cursor:
            page = await self._client.list_tools(cursor=page.next_cursor, cache_mode="bypass")
            listed = [*listed, *page.tools]
        self.tools = [
            Tool(
                ToolOffer(each.name, each.description or each.name, normalised_schema(each.input_schema)),
                each.name in self.settings.read_only,
                partial(self._call, each.name),
            )
            for each in listed
            if each.name in self.settings.allow
        ]
        return self._client

    async def _reopen(self) -> "Client":
        await self.close()
        opened = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(opened))
        self._holder.add_done_callback(lambda _: opened.set())
        await opened.wait()
        if self._holder.done():
            self._holder.result()
        return await self._reuse()

    async def _hold(self, opened: asyncio.Event) -> None:
        """The SDK's client must be left by the task that entered it, and cancels that task when it breaks."""
        async with self._open() as self._client:
            opened.set()
            await asyncio.Future()

    @asynccontextmanager
    async def _open(self) -> AsyncIterator["Client"]:
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async with AsyncExitStack() as stack:
            if command := self.settings.command:
                # A server may print its arguments, which must stay out of our log.
                silence = stack.enter_context(open(os.devnull, "w"))  # noqa: PTH123, SIM115
                program = StdioServerParameters(
                    command=command[0], args=command[1:], env=self._environment, cwd=self.settings.folder
                )
                transport = stdio_client(program, silence)
            else:
                hooks = {"request": [require_private_request]}
                # Proxy variables are ignored, but SSL_CERT_FILE is not: a company may run its own authority.
                tls = httpx2.create_ssl_context()
                http = httpx2.AsyncClient(
                    headers=self._headers, timeout=None, verify=tls, trust_env=False, event_hooks=hooks
                )
                await stack.enter_async_context(http)
                transport = streamable_http_client(str(self.settings.url), http_client=http)
            # The SDK checks a result with Python's patterns, and fails on JavaScript's after the tool ran.
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))

    async def _call(self, name: str, arguments: Mapping[str, Any], user: str) -> object:
        client = await self.connect()
        meta = cast("RequestParamsMeta", {ASKER_KEY: user})
        try:
            async with asyncio.timeout(self._timeout_s):
                result = await client.call_tool(name, dict(arguments), meta=meta)
        except Exception as error:
            log.warning("An MCP call broke off", extra={"server": self.name, "error": type(error).__name__})
            raise NoReply("the server did not answer") from None
        if result.is_error:
            raise ToolFailed(clean(" ".join(_texts(result))))
        return cleaned(_content(result))


def _texts(result: "CallToolResult") -> list[str]:
    return [block.text for block in result.content if block.type == "text"]


def _content(result: "CallToolResult") -> object:
    if (content := result.structured_content) is not None:
        # The SDK wraps whatever is not an object.
        return content["result"] if isinstance(content, dict) and list(content) == ["result"] else content
    rows = [_decoded(text) for text in _texts(result)]
    return rows[0] if len(rows) == 1 else rows


def _decoded(text: str) -> object:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text
    except ValueError:
        return text
