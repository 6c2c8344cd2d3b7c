"""What both tool benchmarks need: a throwaway Sluice, a bare model call, results that survive a stop."""

import json
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from config.settings import Settings
from pipeline.guard.verdict import Intent, Level, Opinion
from pipeline.messages import Message, ToolCall
from pipeline.policy.job import Job
from pipeline.routing.call import Call, Completion
from pipeline.sluice import Sluice, open_sluice
from pipeline.tools.picker import parse_call
from pipeline.tools.schemas import problem_with
from pipeline.workers.protocol import Prompt

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
Row = dict[str, Any]


class GivenIntent:
    """Takes the encoder's place, to measure the agent by itself."""

    def __init__(self, intent: Intent) -> None:
        self._intent = intent

    async def judge(self, text: str, previous: str = "", *, sensitive: bool = False) -> Opinion:
        return Opinion(Level.C, intent=self._intent)


@asynccontextmanager
async def throwaway_sluice(
    model: str, tools: Mapping[str, Any], intent: Intent | None
) -> AsyncIterator[Sluice]:
    with tempfile.TemporaryDirectory() as folder:
        embedded = {"model": model, "concurrency": 1, "context_tokens": 4096, "max_output_tokens": 300}
        table = {"state_dir": "state", "key_file": "storage.key", "embedded": embedded, "tools": tools}
        settings = Settings.model_validate(table, context={"folder": Path(folder)})
        async with open_sluice(settings, GivenIntent(intent) if intent else None) as sluice:
            yield sluice


def watch_calls(sluice: Sluice) -> list[bool]:
    """Grows by one for each call that the model writes for the agent: whether it fits its schema."""
    dispatcher, valid = sluice.responder.planner.dispatcher, []
    run = dispatcher.run

    async def watched(job: Job, call: Call) -> Completion:
        completion = await run(job, call)
        if call.purpose == "pick_tool":
            valid.append(_fits(call, completion))
        return completion

    dispatcher.run = watched  # type: ignore[method-assign]
    return valid


def _fits(call: Call, completion: Completion) -> bool:
    if call.schema is None:
        schemas = {tool.name: tool.parameters for tool in call.tools}
        made = completion.tool_calls
        return all(
            each.name in schemas and not problem_with(each.arguments, schemas[each.name]) for each in made
        )
    try:
        return not problem_with(json.loads(completion.text), call.schema)
    except ValueError:
        return False


async def ask_plainly(sluice: Sluice, system: str, question: str) -> str:
    (pool,) = sluice.pools.values()
    prompt = Prompt((Message("system", system), Message("user", question)), max_tokens=150, temperature=0)
    return "".join([chunk async for chunk in pool.hosts[0].backend.stream(prompt) if isinstance(chunk, str)])


def call_in(reply: str) -> ToolCall | None:
    """Lenient: prose around the JSON is fine, and so is the `name` that a model was trained to write."""
    return parse_call(reply) or parse_call(reply.replace('"name"', '"tool"', 1))


class Results:
    """One line for each case and arm. A run goes on where the file ends."""

    def __init__(self, file: Path) -> None:
        self._file = file
        lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
        self.rows: list[Row] = [json.loads(line) for line in lines]

    def has(self, arm: str, case: str) -> bool:
        return any((row["arm"], row["case"]) == (arm, case) for row in self.rows)

    def add(self, arm: str, case: str, **fields: object) -> None:
        self.rows.append({"arm": arm, "case": case, **fields})
        with self._file.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(self.rows[-1], ensure_ascii=False) + "\n")

    def share(self, field: str, **where: object) -> str:
        rows = [row for row in self.rows if where.items() <= row.items()]
        return f"{sum(bool(row[field]) for row in rows)}/{len(rows)}"
