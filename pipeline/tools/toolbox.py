"""The allowed tools of every MCP server, and the few of them that suit a request."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from config.section import ConfigError
from config.tools import ToolSettings
from pipeline.tools.mcp_server import McpServer
from pipeline.tools.tool import Tool, Unreachable
from pipeline.tools.words import content_words

Similarity = Callable[[str, Sequence[str]], Awaitable[list[float]]]
MOST_OFFERED = 5


class Toolbox:
    def __init__(self, settings: ToolSettings) -> None:
        self._servers = [McpServer(name, each, settings.timeout_s) for name, each in settings.mcp.items()]
        allowed = [tool for each in settings.mcp.values() for tool in set(each.allow)]
        if twice := sorted({tool for tool in allowed if allowed.count(tool) > 1}):
            raise ConfigError(f"Two MCP servers allow {', '.join(twice)}. Keep each name in one `allow`.")

    async def tools(self) -> list[Tool]:
        """A server that has not been reached so far is tried again."""
        await asyncio.gather(*(_try_to_connect(server) for server in self._servers if not server.tools))
        return [tool for server in self._servers for tool in server.tools]

    async def named(self, name: str) -> Tool | None:
        return next((tool for tool in await self.tools() if tool.offer.name == name), None)

    async def problems(self) -> list[str]:
        """For the operator, at start."""
        found = {tool.offer.name for tool in await self.tools()}
        return [
            f"The MCP server {server.name} does not offer {', '.join(absent)}. Check that it runs, "
            "that its url is a private address, and that `allow` spells its tools as it does."
            for server in self._servers
            if (absent := [name for name in server.settings.allow if name not in found])
        ]

    async def aclose(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))


@dataclass(frozen=True)
class Ranking:
    similarity: Similarity | None
    """The encoder's. Without it, tools are ranked by the words they share with the request."""
    floor: float

    async def best(self, request: str, tools: Sequence[Tool], *, insist: bool) -> list[Tool]:
        """In the order given, so that the same tools make the same prompt."""
        texts = [f"{re.sub(r'[_.-]', ' ', tool.offer.name)}: {tool.offer.description}" for tool in tools]
        scores: Sequence[float]
        if self.similarity and tools:
            scores = await self.similarity(request, texts)
        else:
            scores, insist = [len(content_words(request) & content_words(text)) for text in texts], True
        # The ranking is too rough to rule out single tools.
        if not insist and max(scores) < self.floor:
            return []
        places = sorted(range(len(tools)), key=lambda place: -scores[place])[:MOST_OFFERED]
        return [tools[place] for place in sorted(places)]


async def _try_to_connect(server: McpServer) -> None:
    with suppress(Unreachable):
        await server.connect()
