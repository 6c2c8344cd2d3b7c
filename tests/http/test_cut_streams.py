"""However a worker's stream is cut, a caller gets the same text, and arguments that are valid JSON."""

import asyncio
import json
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.messages import ToolCall
from pipeline.routing import attempt
from tests.fakes.model import Reply
from tests.http.clients import CLIENTS, TOOLS
from tests.http.gateway import add_key, placeholders

# Each needs escaping in JSON, or is more than one byte.
NAMES = ['Jo "JJ" Lee', "CORP\\mlin", "王小明", "Zoë Ångström"]
WORDS = st.sampled_from(["see ", '"q" ', "a\\b ", "\n", "{", "}, ", "[1] ", "😀 ", "\u2028", "好", "\t"])
PIECES = st.lists(WORDS | st.integers(0, len(NAMES) - 1), max_size=8)
CUTS = st.lists(st.integers(0, 150), max_size=25)


def written(pieces: list[str | int], names: list[str]) -> str:
    return "It is " + "".join(each if isinstance(each, str) else f"{names[each]} " for each in pieces) + "."


async def test_text_and_arguments_survive_any_cuts(serve, cloud, judge, monkeypatch):
    monkeypatch.setattr(attempt, "_PARTIAL_EVERY_SECONDS", 0)
    judge.names, loop = NAMES, asyncio.get_running_loop()
    worker = {"zone": "cloud", "url": cloud.url + "/v1", "model": "large"}
    front = await serve(
        workers={"vendor": None} | {kind: worker | {"kind": kind} for kind in ("openai", "anthropic")}
    )
    key = await add_key(front)

    @settings(max_examples=60, deadline=None, derandomize=True, database=None)
    @given(
        st.sampled_from(list(CLIENTS)),
        st.sampled_from(["openai", "anthropic"]),
        PIECES,
        st.lists(PIECES, max_size=3),
        CUTS,
    )
    def holds(protocol, kind, text, arguments, cuts):
        def calls(names):
            return [
                ToolCall(
                    "write_file",
                    {"text": written(each, names), "more": [{"deep": written(each[::-1], names)}]},
                    f"call_{n}",
                )
                for n, each in enumerate(arguments)
            ]

        def reply(body):
            hidden = placeholders(body["messages"])
            whole = written(text, hidden)
            chunks = [whole[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
            return Reply(list(filter(None, chunks)), tool_calls=calls(hidden), cuts=cuts, delay=0.001)

        cloud.reply, client = reply, CLIENTS[protocol](front.url, key, True, tools=TOOLS)
        asking = client.ask("Write about " + ", ".join(NAMES), model=kind)
        said = asyncio.run_coroutine_threadsafe(asking, loop).result()
        assert (said.text, said.calls) == (written(text, NAMES), calls(NAMES))

    await asyncio.to_thread(holds)
    assert len(cloud.requests) >= 60
    assert not any(json.dumps(name, ensure_ascii=False)[1:-1] in cloud.seen for name in NAMES)
