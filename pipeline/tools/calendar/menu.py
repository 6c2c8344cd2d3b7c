"""The calendar's tools as a model sees them."""

import json
from collections.abc import Collection
from functools import cache

from config.tools import CalendarTool
from pipeline.messages import Message
from pipeline.tools.picker import NO_TOOL, Menu
from pipeline.tools.prompts import prompts
from pipeline.workers.protocol import ToolOffer

_USUAL: tuple[CalendarTool, ...] = (
    "list_events",
    "create_event",
    "cancel_event",
    "query_rooms",
    "notify_participants",
)


def menu(enabled: Collection[CalendarTool], only: Collection[CalendarTool], *, may_decline: bool) -> Menu:
    """Lists the usual tools where it can, so that the server's cache of the prompt hits."""
    listed = only if "move_event" in only else [tool for tool in _USUAL if tool in enabled]
    examples = [
        each for each in prompts()["calendar"]["examples"] if each["call"]["tool"] in (*listed, NO_TOOL)
    ]
    messages = [
        message
        for each in examples
        for message in (Message("user", each["say"]), Message("assistant", json.dumps(each["call"])))
    ]
    return Menu([offers()[tool] for tool in listed], messages, only, may_decline, with_history=False)


@cache
def offers() -> dict[str, ToolOffer]:
    def parameter(name: str) -> dict[str, object]:
        return {"type": "array", "items": {"type": "string"}} if name == "attendees" else {"type": "string"}

    return {
        name: ToolOffer(
            name,
            tool["description"],
            {"type": "object", "properties": {each: parameter(each) for each in tool["parameters"]}},
        )
        for name, tool in prompts()["calendar"]["tools"].items()
    }
