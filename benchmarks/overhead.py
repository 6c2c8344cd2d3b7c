"""The time that Sluice adds to a short message, beside its own guard, LiteLLM's proxy and Presidio.

python -m benchmarks.overhead [--litellm PROGRAM] [--presidio PYTHON]
"""

import argparse
import json
import os
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.rig import USERS, Rig, free_port, open_rig, percentile, question

_CHATS = 60
_PAUSE = 0.02
_SLUICE, _WORKER = "Sluice, update to reply", "The fake worker, called directly"
PROXY_KEY = f"sk-{secrets.token_hex(32)}"
Timer = Callable[[int, str], float]


def through_telegram(rig: Rig) -> Timer:
    def time_one(number: int, text: str) -> float:
        asked = rig.ask(USERS[number % _CHATS], text)
        rig.wait(lambda: asked.replies)
        return asked.wait * 1000

    return time_one


def through_http(client: httpx.Client, url: str) -> Timer:
    def time_one(_: int, text: str) -> float:
        body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": text}]}
        started = time.monotonic()
        client.post(f"{url}/v1/chat/completions", json=body).raise_for_status()
        return (time.monotonic() - started) * 1000

    return time_one


@contextmanager
def litellm_proxy(program: str, rig: Rig, client: httpx.Client) -> Iterator[str]:
    """The address of a bare proxy: one key, and no database, logging or guardrail."""
    port = free_port()
    worker = {"model": "openai/m", "api_base": f"{rig.local.url}/v1", "api_key": "none"}
    (config := rig.folder / "litellm.yaml").write_text(
        json.dumps({"model_list": [{"model_name": "m", "litellm_params": worker}]})
    )
    command = [program, "--config", str(config), "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": PROXY_KEY}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as proxy:
        url = f"http://127.0.0.1:{port}"
        try:
            while proxy.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get(f"{url}/health/liveliness")
                    break
                time.sleep(0.5)
            yield url
        finally:
            proxy.terminate()


@contextmanager
def presidio(python: str, rig: Rig) -> Iterator[Timer]:
    command = [python, Path(__file__).with_name("judge_presidio.py"), rig.folder / "glossary.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as analyser:

        def time_one(_: int, text: str) -> float:
            print(json.dumps({"text": text}), file=analyser.stdin, flush=True)
            return json.loads(analyser.stdout.readline())["ms"]

        yield time_one


def compare(rig: Rig, timers: dict[str, Timer], count: int) -> None:
    """The contenders take turns on each message, so that a change in the machine's speed hits all.

    Each chat's first message warms things up, and is not counted.
    """
    times: dict[str, list[float]] = {name: [] for name in timers}
    for number in range(_CHATS + count):
        for name, timer in timers.items():
            time.sleep(_PAUSE)
            times[name].append(timer(number, question("ABC"[number % 3], number // _CHATS + number // 3)))
    times = {"Sluice's guard": [trace["guard_ms"] for trace in rig.traces]} | times
    guard = statistics.median(times["Sluice's guard"][_CHATS:])
    for name, measured in times.items():
        median, slow = (percentile(measured[_CHATS:], share) for share in (50, 95))
        print(f"{name:34} median {median:5.1f} ms  95th {slow:5.1f} ms  {median / guard:.2f}x the guard")
    added = percentile(times[_SLUICE][_CHATS:], 50) - percentile(times[_WORKER][_CHATS:], 50)
    print(f"Less the worker's own time, Sluice adds {added:.1f} ms: {added / guard:.2f}x the guard")


def time_help() -> float:
    started = time.monotonic()
    subprocess.run([Path(sys.executable).with_name("sluice"), "--help"], capture_output=True, check=True)
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", help="the litellm program")
    parser.add_argument("--presidio", help="a Python that has Presidio and its spaCy models")
    parser.add_argument("--messages", type=int, default=180)
    options = parser.parse_args()
    with ExitStack() as stack:
        rig = stack.enter_context(open_rig(telegram="merge_wait_seconds = 0\nsends_per_second = 1000"))
        starts = []
        for _ in range(5):
            starts.append(rig.start())
            rig.stop()
        print(f"Warm start to first poll: median {statistics.median(starts):.2f} s")
        print(f"sluice --help: median {statistics.median(time_help() for _ in range(5)):.2f} s")
        rig.start()
        client = stack.enter_context(
            httpx.Client(trust_env=False, headers={"Authorization": f"Bearer {PROXY_KEY}"})
        )
        timers = {
            _SLUICE: through_telegram(rig),
            _WORKER: through_http(client, rig.local.url),
        }
        if options.litellm:
            url = stack.enter_context(litellm_proxy(options.litellm, rig, client))
            timers["LiteLLM's proxy"] = through_http(client, url)
        if options.presidio:
            timers["Presidio's analysis"] = stack.enter_context(presidio(options.presidio, rig))
        compare(rig, timers, options.messages)


if __name__ == "__main__":
    main()
