"""Keeps a cloud backend from receiving any prompt that the egress gate has not cleared."""

from collections.abc import AsyncGenerator

from pipeline.workers.protocol import Backend, Chunk, Prompt

ISSUED_BY_THE_GATE = object()
"""Only `policy/egress.py` may import this, which a test checks."""


class Cleared:
    """A prompt that may be sent, once, now."""

    def __init__(self, prompt: Prompt, proof: object) -> None:
        if proof is not ISSUED_BY_THE_GATE:
            raise TypeError("only the egress gate clears a prompt")
        self._prompt: Prompt | None = prompt

    def spend(self) -> Prompt:
        prompt, self._prompt = self._prompt, None
        if prompt is None:
            raise TypeError("a retry must pass the egress gate again")
        return prompt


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
