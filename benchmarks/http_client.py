"""The client's CPU time for one HTTP request, to compare with and without sniffio installed.

python -m benchmarks.http_client
"""

import asyncio
import time

import httpx

from tests.fakes.model import FakeModel

_WARM_UP, _COUNTED = 100, 500
_BODY = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "hi"}]}


async def cpu_ms(url: str) -> float:
    async with httpx.AsyncClient(base_url=url, trust_env=False) as client:
        for count in (_WARM_UP, _COUNTED):
            started = time.thread_time()
            for _ in range(count):
                await client.post("/v1/chat/completions", json=_BODY)
    return (time.thread_time() - started) * 1000 / _COUNTED


if __name__ == "__main__":
    with FakeModel() as server:
        print(f"{asyncio.run(cpu_ms(server.url)):.2f} ms of CPU a request")
