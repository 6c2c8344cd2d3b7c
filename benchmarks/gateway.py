"""With the real judge: a long history's next request, planted values, and chats beside heavy API callers.

python -m benchmarks.gateway [--litellm PROGRAM] [--seed N] [--only history|planted|chats]
"""

import argparse
import json
import random
import statistics
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from typing import Any

import httpx

from benchmarks.gateway_values import PLACES, planted_request, planted_values
from benchmarks.overhead import PROXY_KEY, litellm_proxy
from benchmarks.rig import USERS, Rig, free_port, open_rig, percentile, question

_TURNS, _NEXT_REQUESTS = 200, 30
_HEAVY_REQUESTS, _HEAVY_TURNS = 40, 100
_CHAT_MESSAGES = 40
_TOPICS = (
    "TCP slow start",
    "a B-tree",
    "binary search",
    "a mutex",
    "DNS caching",
    "a hash table",
    "gzip",
    "UTF-8",
)
_ANGLES = (
    "work",
    "scale",
    "fail",
    "use memory",
    "handle errors",
    "compare with the alternatives",
    "get tested",
)
_SENTENCES = (
    "It trades a little memory for a good deal of speed.",
    "The usual mistake is to tune it before measuring anything.",
    "Each step depends only on the one before, which keeps it simple.",
    "In the worst case it is no better than a plain scan.",
    "Most libraries ship a sound default, so start there.",
    "A small example makes the edge cases easier to see.",
    "Failures tend to show up under load and not in unit tests.",
    "The cost grows slowly with the size of the input.",
)
Json = dict[str, Any]


def asking(chance: random.Random) -> Json:
    text = (
        f"How does {chance.choice(_TOPICS)} {chance.choice(_ANGLES)}? Use {chance.randrange(20, 900)} words."
    )
    return {"role": "user", "content": text}


def history(chance: random.Random, turns: int) -> list[Json]:
    """Nearly every message differs, and one question in ten names a colleague."""
    messages = []
    for turn in range(turns):
        asked = asking(chance)
        asked["content"] += " jonas wants to know." * (turn % 10 == 0)
        messages += [asked, {"role": "assistant", "content": " ".join(chance.sample(_SENTENCES, 6))}]
    return messages


def post(client: httpx.Client, url: str, key: str, messages: list[Json]) -> tuple[float, str]:
    """The milliseconds that a streamed answer took, and its events."""
    body = json.dumps({"model": "m", "stream": True, "messages": messages})
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    started = time.monotonic()
    response = client.post(f"{url}/v1/chat/completions", content=body, headers=headers).raise_for_status()
    return (time.monotonic() - started) * 1000, response.text


def new_key(rig: Rig, name: str, switch: str) -> str:
    made = subprocess.check_output(rig.command("keys", "add", name, "--per-minute", "100000"), text=True)
    subprocess.check_output(rig.command("cloud", switch, f"key:{name}"))
    return made.split()[-1]


def long_history(
    rig: Rig, client: httpx.Client, url: str, chance: random.Random, litellm: str | None
) -> None:
    """The contenders take turns on each request, so that a change in the machine's speed hits all."""
    key, messages = new_key(rig, "history", "on"), [*history(chance, _TURNS), asking(chance)]
    with ExitStack() as stack:
        contenders = {"Sluice": (url, key), "worker": (rig.local.url, "none")}
        if litellm:
            contenders["LiteLLM"] = (stack.enter_context(litellm_proxy(litellm, rig, client)), PROXY_KEY)
        post(client, url, key, [asking(chance)])
        times, at_the_cloud = {name: list[float]() for name in contenders}, 0
        for _ in range(1 + _NEXT_REQUESTS):
            for name, (address, secret) in contenders.items():
                time.sleep(0.02)
                ms, events = post(client, address, secret, messages)
                times[name].append(ms)
                at_the_cloud += '"zone": "cloud"' in events
            messages += [
                {"role": "assistant", "content": "Here is a short answer of the usual kind. "},
                asking(chance),
            ]
    first, medians = times["Sluice"][0], {name: statistics.median(each[1:]) for name, each in times.items()}
    print(f"A history of {_TURNS} turns, {len(json.dumps(messages)):,} bytes; {at_the_cloud} to the cloud")
    print(
        f"  first request {first:,.0f} ms, next {medians['Sluice']:.1f} ms: {medians['Sluice'] / first:.3f}"
    )
    added = {name: ms - medians["worker"] for name, ms in medians.items()}
    if litellm:
        ratio = added["Sluice"] / added["LiteLLM"]
        print(
            f"  added by Sluice {added['Sluice']:.1f} ms, by LiteLLM {added['LiteLLM']:.1f} ms: {ratio:.2f}x"
        )


def planted(rig: Rig, client: httpx.Client, url: str, chance: random.Random) -> None:
    for switch in ("on", "mask"):
        key, leaked, zones = new_key(rig, f"planted-{switch}", switch), Counter[str](), Counter[str]()
        cases = [(place, value) for place in PLACES for value in planted_values(chance)]
        for place, value in cases:
            rig.cloud.requests.clear()
            body = planted_request(chance, place, value)
            response = client.post(f"{url}/v1/chat/completions", json=body, headers={"x-api-key": key})
            zones[response.raise_for_status().json()["sluice"]["zone"]] += 1
            if value.shows_in(list(rig.cloud.requests)):
                leaked[f"{value.kind} in {place}"] += 1
        share = f"{leaked.total()} of {len(cases)} ({leaked.total() / len(cases):.1%})"
        print(f"Switch {switch}: {share} values reached the cloud, which answered {zones['cloud']}")
        print(f"  {dict(leaked)}")


def chats_beside_heavy_callers(rig: Rig, client: httpx.Client, url: str, chance: random.Random) -> None:
    key, numbers, stop = new_key(rig, "heavy", "on"), count(), threading.Event()

    def waits() -> list[float]:
        asked = []
        for _ in range(_CHAT_MESSAGES):
            number = next(numbers)
            asked.append(rig.ask(USERS[number], question("ABC"[number % 3], number // 3)))
            time.sleep(0.4)
        rig.wait_for_all()
        return [each.wait for each in asked]

    def keep_asking(own: random.Random) -> None:
        """Many short turns and one long paste, none of which was seen before."""
        with suppress(httpx.TransportError):
            while not stop.is_set():
                paste = " ".join(f"{own.choice(_SENTENCES)} ({own.randrange(999)})" for _ in range(300))
                pasted = [{"role": "user", "content": paste}, {"role": "assistant", "content": "I see."}]
                turns = [pasted, history(own, _HEAVY_TURNS)]
                own.shuffle(turns)
                post(client, url, key, [*turns[0], *turns[1], asking(own)])

    alone = percentile(waits(), 95)
    with ThreadPoolExecutor(_HEAVY_REQUESTS) as callers:
        running = [
            callers.submit(keep_asking, random.Random(chance.random())) for _ in range(_HEAVY_REQUESTS)
        ]
        time.sleep(1)
        beside = percentile(waits(), 95)
        under_way = sum(not each.done() for each in running)
        stop.set()
        rig.stop()
    print(f"A chat's 95th percentile: {alone:.2f} s alone, {beside:.2f} s beside {under_way} heavy requests")
    print(f"  {beside / alone:.2f}x; {rig.tally()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", help="the litellm program")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=("history", "planted", "chats"))
    options, port = parser.parse_args(), free_port()
    url, chance = f"http://127.0.0.1:{port}", random.Random(options.seed)
    with (
        open_rig(tables=f'[http]\nlisten = "127.0.0.1:{port}"\n') as rig,
        httpx.Client(trust_env=False, timeout=600) as client,
    ):
        rig.start()
        parts: dict[str, Callable[[], None]] = {
            "history": lambda: long_history(rig, client, url, chance, options.litellm),
            "planted": lambda: planted(rig, client, url, chance),
            "chats": lambda: chats_beside_heavy_callers(rig, client, url, chance),
        }
        for name, part in parts.items():
            if options.only in (None, name):
                part()


if __name__ == "__main__":
    main()
