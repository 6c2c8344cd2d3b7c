"""The embedded model's speed and memory, on a short question and on the longest prompt that it accepts."""

import argparse
import asyncio
import os
import random
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

from benchmarks.pool import sluice_in
from pipeline.request import Request
from pipeline.routing.router import prompt_room
from pipeline.workers.embedded.runtime import EMBEDDED, EmbeddedBackend

# Short common words, which come close to the estimate of three characters a token.
WORDS = ("it", "is", "to", "of", "we", "go", "up", "on", "at", "in", "so", "by")
ROOM_FOR_INSTRUCTIONS = 300


def peak_megabytes(group: int) -> int:
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(process.name)) == group:
                total += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())))
    return total * 1024 // 10**6


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="as in [embedded]")
    parser.add_argument("--context-tokens", type=int)
    parser.add_argument("--timeout-s", type=float, default=300, help="lower it to mimic a slower model")
    embedded = {name: value for name, value in vars(parser.parse_args()).items() if value}
    with tempfile.TemporaryDirectory() as folder:
        async with sluice_in(Path(folder), embedded=embedded) as sluice:
            pool = sluice.pools[EMBEDDED]
            words = random.Random(0).choices(WORDS, k=prompt_room(pool.profile) - ROOM_FOR_INSTRUCTIONS)
            for text in ("Explain TCP slow start.", f"What is this text about? {' '.join(words)}"):
                started = time.monotonic()
                answer = await sluice.responder.answer(Request("me", "me", text, history=(), max_tokens=64))
                step = answer.trace.steps[-1]
                print(
                    f"{pool.profile.model}: {step.outcome}, read {step.input_tokens} and wrote "
                    f"{step.output_tokens} tokens in {time.monotonic() - started:.0f} s"
                )
                if answer.refusal:
                    return 1
            server = cast(EmbeddedBackend, pool.hosts[0].backend).server
            print(f"Ollama's peak memory: {peak_megabytes(server.pid or 0):,} MB")
    return 0


if __name__ == "__main__":
    raise SystemExit(asyncio.run(main()))
