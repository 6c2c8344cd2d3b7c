"""The wall between Sluice and a cloud backend."""

from collections.abc import AsyncGenerator

from pipeline.policy.egress import Cleared
from pipeline.workers.protocol import Backend, Chunk


class CloudBackend:
    """Accepts only what the egress gate returns, and each clearance once."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def stream(self, cleared: Cleared) -> AsyncGenerator[Chunk, None]:
        if not isinstance(cleared, Cleared):
            raise TypeError("a cloud worker accepts only what the egress gate has cleared")
        return self._backend.stream(cleared.spend())

    async def check(self) -> None:
        await self._backend.check()
