"""Hands a model's files to Ollama and proves that it can answer.

No chat text is involved, so unlike a worker's errors these may quote the server.
"""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from pathlib import Path

import httpx

from config.section import ConfigError
from pipeline.progress import Report, step
from pipeline.workers.embedded.source import Source
from pipeline.workers.endpoint import Endpoint, Json

_BLOCK_BYTES = 4 << 20
_SMALL_MODEL_BYTES = 1 << 30
_SMOKE_TIMEOUT_S = 600
_TOKENIZER_FILES = ("tokenizer_config.json", "chat_template.jinja")
_GGUF_HEADER_BYTES = 16 << 20

# Ollama cannot run a model's own Jinja template, and the ones that it guesses drop tool turns.
_OFFER = (
    "{{ if .Tools }}<|im_start|>system\n"
    "You may call these functions:\n<tools>\n"
    "{{ range .Tools }}{{ json . }}\n{{ end }}</tools>\n"
    "Write each call as:\n<tool_call>\n"
    '{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call><|im_end|>\n{{ end }}'
)
_TURNS = (
    '{{ range .Messages }}{{ if eq .Role "tool" }}<|im_start|>user\n'
    "<tool_response>\n{{ .Content }}\n</tool_response>"
    "{{ else }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    "{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>\n"
    '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\n</tool_call>'
    "{{ end }}{{ end }}{{ end }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


class _Failed(Exception):
    pass


async def import_model(ollama: Endpoint, source: Source, name: str, files: list[Path]) -> None:
    try:
        with step(f"Importing {source.title}") as report:
            digests = {file.name: await _upload(ollama, file) for file in files}
            request = {"model": name, "files": digests, **await asyncio.to_thread(_recipe, files)}
            await _create(ollama, request, report)
        with step(f"Testing {source.title}"):
            await _smoke_test(ollama, name)
    except (_Failed, httpx.HTTPError, OSError) as error:
        raise ConfigError(
            f"Ollama cannot run {source.name}: {str(error) or type(error).__name__}. Check memory and disk "
            "space, name a GGUF build of the model, or set embedded.system_ollama = false."
        ) from None


def _recipe(files: list[Path]) -> Json:
    if files[0].suffix == ".gguf":
        return chat_format(files)
    # Four bits ruin a very small model, and save little.
    small = sum(file.stat().st_size for file in files) < _SMALL_MODEL_BYTES
    return chat_format(files) | {"quantize": "q8_0" if small else "q4_K_M"}


async def _upload(ollama: Endpoint, file: Path) -> str:
    with file.open("rb") as stream:
        digest = "sha256:" + (await asyncio.to_thread(hashlib.file_digest, stream, "sha256")).hexdigest()
    url = f"{ollama.url}/api/blobs/{digest}"
    if not (await ollama.client.head(url)).is_success:
        _checked((await ollama.client.post(url, content=_blocks(file))).text or "{}")
    return digest


async def _blocks(file: Path) -> AsyncIterator[bytes]:
    with file.open("rb") as stream:
        while block := await asyncio.to_thread(stream.read, _BLOCK_BYTES):
            yield block


async def _create(ollama: Endpoint, request: Json, report: Report) -> None:
    async with ollama.client.stream("POST", f"{ollama.url}/api/create", json=request) as response:
        async for line in response.aiter_lines():
            if total := (event := _checked(line)).get("total"):
                report(event.get("completed", 0) / total)


async def _smoke_test(ollama: Endpoint, name: str) -> None:
    request = {
        "model": name,
        "messages": [{"role": "user", "content": "Say hello."}],
        "stream": False,
        "think": False,
        "keep_alive": 0,
        "options": {"num_ctx": 512, "num_predict": 8, "temperature": 0},
    }
    response = await ollama.client.post(f"{ollama.url}/api/chat", json=request, timeout=_SMOKE_TIMEOUT_S)
    if not any(map(str.isalpha, _checked(response.text)["message"]["content"])):
        raise _Failed("it answered the smoke test with no words")


def _checked(text: str) -> Json:
    try:
        event: Json = json.loads(text)
    except ValueError:
        raise _Failed("its answer is not JSON") from None
    if "error" in event:
        raise _Failed(event["error"])
    return event


def chat_format(files: list[Path]) -> Json:
    """Fields for Ollama's create call: ChatML where the model speaks it, else Ollama's own guess."""
    tokenizer = b"".join(
        _head(file) for file in files if file.suffix == ".gguf" or file.name in _TOKENIZER_FILES
    )
    if b"<|im_start|>" not in tokenizer or b"<|im_sep|>" in tokenizer:
        return {}
    # Ollama accepts tools only if the template shows them, which suits only models trained on them.
    template = _OFFER + _TURNS if b"<tool_call>" in tokenizer else _TURNS
    return {"template": template, "parameters": {"stop": ["<|im_start|>", "<|im_end|>"]}}


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_GGUF_HEADER_BYTES)
