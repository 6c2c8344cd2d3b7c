"""One question from the command line."""

import json
from contextlib import aclosing
from dataclasses import asdict

from bot.chat.messages import Reply
from bot.terminal.screen import CHAT, Screen, open_in_terminal
from config.settings import Settings
from pipeline.events import Answer
from pipeline.request import Request


async def run_ask(settings: Settings, user: str, text: str, worker: str | None, *, as_json: bool) -> bool:
    """Whether it was answered."""
    screen = Screen()
    async with open_in_terminal(settings) as sluice:
        request = Request(
            CHAT,
            user,
            text,
            language=screen.language,
            private_chat=True,
            interactive=False,
            history=(),
            worker=worker,
        )
        if as_json:
            answer = await sluice.responder.answer(request)
            print(json.dumps(_as_json(answer), ensure_ascii=False))
        else:
            async with (
                screen.showing_progress() as show,
                aclosing(sluice.responder.handle(request)) as events,
            ):
                while not isinstance(event := await anext(events), Answer):
                    show(event)
            answer = event
            notes = [*answer.notices, *filter(None, [answer.footer])]
            screen.show(Reply(CHAT, answer.text, markdown=True, notes=notes))
            for file in answer.files:
                screen.show(Reply(CHAT, file.text, file_name=file.name))
    return answer.refusal is None


def _as_json(answer: Answer) -> dict[str, object]:
    trace = answer.trace
    return {
        "answer": answer.text,
        "error": answer.refusal,
        "notices": answer.notices,
        "meta": {
            "trace_id": trace.id,
            "level": trace.level,
            "zone": trace.zone,
            "worker": trace.worker,
            "used_fallback": bool(trace.fallback_from),
            "fallback_from": next(iter(trace.fallback_from), None),
            "degraded": answer.degraded,
            "cost_usd": trace.cost_usd,
            "steps": [asdict(step) for step in trace.steps],
        },
    }
