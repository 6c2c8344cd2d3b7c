"""POST /v1/ai/execute: a typed task in, a typed result out."""

from pydantic import ValidationError
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response

from bot.http.api.callers import Caller
from bot.http.api.exchange import accepted, meta, while_connected
from bot.http.api.fields import invalid, read_json
from bot.http.errors import HttpError
from bot.http.incoming import language_for
from pipeline.request import Request
from pipeline.sluice import Sluice
from pipeline.tasks import CodegenTask, LongformTask, QueryTask, Task

_TASKS: dict[str, type[Task]] = {"query": QueryTask, "codegen": CodegenTask, "longform": LongformTask}


class Execute:
    def __init__(self, sluice: Sluice) -> None:
        self._sluice = sluice

    async def respond(self, http: HttpRequest, caller: Caller) -> Response:
        task = _task_in(await read_json(http, self._sluice.settings))
        request = Request(
            caller.chat,
            caller.chat,
            task.text(),
            language=language_for(http),
            history=(),
            has_budget=caller.has_budget,
            task=task.type,
            constraints=task.meta,
        )
        answer = accepted(await while_connected(http.receive, self._sluice.responder.answer(request)))
        result = task.result(answer.text).model_dump()
        return JSONResponse({"answer": answer.text, "result": result, "meta": meta(answer)})


def _task_in(body: dict[str, object]) -> Task:
    # Looked up here because pydantic's error for an unknown tag quotes it.
    kind = body.get("type")
    if not isinstance(kind, str) or kind not in _TASKS:
        raise HttpError(422, "invalid_value", f"type: it must be one of {', '.join(_TASKS)}.", "type")
    try:
        return _TASKS[kind].model_validate(body)
    except ValidationError as error:
        raise invalid(error, 422) from None
