"""Runs the OpenAI adapter against a real llama.cpp server.

python -m benchmarks.llama_cpp_check LLAMA_SERVER MODEL.gguf
"""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace

from config.settings import Settings
from pipeline.messages import Message, ToolCall, ToolOffer, ToolResult
from pipeline.workers.embedded.server import free_address
from pipeline.workers.protocol import Backend, Chunk, Prompt, PromptTooLong, Usage, WorkerError
from pipeline.workers.roster import open_workers

QUESTION = Prompt((Message("user", "What is the capital of France?"),), max_tokens=24, temperature=0)
SCHEMA = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}


async def ask(backend: Backend, prompt: Prompt) -> tuple[str, Usage]:
    chunks: list[Chunk] = [chunk async for chunk in backend.stream(prompt)]
    usage = chunks[-1]
    assert isinstance(usage, Usage)
    return "".join(chunk for chunk in chunks if isinstance(chunk, str)), usage


async def streams_text(backend: Backend) -> bool:
    return "Paris" in (await ask(backend, QUESTION))[0]


async def reports_the_token_limit(backend: Backend) -> bool:
    _, usage = await ask(backend, replace(QUESTION, max_tokens=3))
    return usage.cut_short and usage.output_tokens == 3


async def binds_a_schema(backend: Backend) -> bool:
    text, _ = await ask(backend, replace(QUESTION, schema=SCHEMA, max_tokens=64))
    return json.loads(text) in ({"city": "Paris"}, {"city": "Rome"})


async def accepts_tools_and_their_results(backend: Backend) -> bool:
    call = ToolCall("look_up", {"city": "Paris"}, "call_1")
    turns = (*QUESTION.messages, Message("assistant", [call]), Message("tool", [ToolResult(call, "Paris")]))
    offer = ToolOffer("look_up", "Looks a city up", SCHEMA)
    _, usage = await ask(backend, replace(QUESTION, messages=turns, tools=(offer,)))
    return usage.output_tokens > 0


async def refuses_a_long_prompt(backend: Backend) -> bool:
    try:
        await ask(backend, Prompt((Message("user", "word " * 4000),)))
    except PromptTooLong:
        return True
    return False


CHECKS = (
    streams_text,
    reports_the_token_limit,
    binds_a_schema,
    accepts_tools_and_their_results,
    refuses_a_long_prompt,
)


async def wait_until_loaded(backend: Backend) -> None:
    async with asyncio.timeout(120):
        while True:
            try:
                return await backend.check()
            except WorkerError:
                await asyncio.sleep(0.2)


async def run_checks(port: int) -> bool:
    worker = {"kind": "openai", "zone": "local", "url": f"http://127.0.0.1:{port}/v1"}
    async with open_workers(Settings.model_validate({"workers": {"llama": worker}})) as roster:
        backend = await roster.local_backend()
        await wait_until_loaded(backend)
        results = {check.__name__: await check(backend) for check in CHECKS}
    for name, passed in results.items():
        print("ok    " if passed else "FAILED", name.replace("_", " "))
    return all(results.values())


def main(program: str, model: str) -> int:
    port = int(free_address().partition(":")[2])
    options = ["--model", model, "--port", str(port), "--ctx-size", "1024", "--threads", "1", "--jinja"]
    with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL) as server:
        try:
            return 0 if asyncio.run(run_checks(port)) else 1
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
