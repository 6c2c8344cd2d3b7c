"""What the tests of the gateway share."""

import json
import re

from pipeline.store.api_keys import KeyLimits

SECRET = "kx9!Vq2mZp7Lw"
ENV = f"DEBUG=false\nDB_PASSWORD={SECRET}\nPORT=8080\n"


def placeholders(sent: object, kind: str = "[A-Z]+") -> list[str]:
    """The distinct ones in a request, in their order."""
    return list(dict.fromkeys(re.findall(rf"\[{kind}_\d+\]", json.dumps(sent))))


def result_in(body: dict) -> str:
    """The last tool result that a worker was sent, in any protocol."""
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["content"]


async def add_key(front, name: str = "editor", switch: str | None = None, **limits) -> str:
    key = await front.sluice.store.api_keys.add(name, KeyLimits(**limits), by="admin")
    if switch:
        await front.sluice.store.policy.set_switch(f"key:{name}", switch, by="admin")
    return key


def count_readings(judge) -> list[str]:
    """Fills with each text that the judge is given from now on."""
    read, original = [], judge.judge

    async def counted(text, previous="", **how):
        read.append(text)
        return await original(text, previous, **how)

    judge.judge = counted
    return read
