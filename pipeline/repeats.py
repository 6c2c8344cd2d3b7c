"""Turns a press of a button, or a bare /escalate, into the request that it stands for."""

from dataclasses import replace
from typing import cast

from pipeline.answering.general_question import take_proposal
from pipeline.request import Mode, Quote, Refusal, Request
from pipeline.store.conversations import Conversations


class Repeats:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    async def resolve(self, request: Request) -> Request:
        press = request.press
        if press is None:
            return await self._last_question(request) if _is_bare_escalation(request) else request
        if press.kind in ("confirm", "cancel"):
            return replace(request, text=press.kind)
        found = await self._conversations.find(press.ref)
        if found is None or found[0].chat != request.chat:
            raise Refusal("stale_button")
        conversation, turn = found
        if turn.user != request.user:
            raise Refusal("not_your_button")
        request = replace(request, thread=conversation.thread)
        if press.kind == "escalate":
            general, turn.handed_over = take_proposal(turn), request.trace
            await self._conversations.amend(turn)
            return replace(request, text=general, history=(), mode="auto")
        if press.kind == "fresh":
            await self._conversations.end(request.chat, request.thread)
        elif turn.answer is not None:
            turn.answer = None
            await self._conversations.amend(turn)
        # Quoting no text hands on what the turn was by itself, without the history it had then.
        return replace(request, text=turn.typed, quote=Quote("", turn.trace), mode=cast(Mode, turn.mode))

    async def _last_question(self, request: Request) -> Request:
        conversation = await self._conversations.current(request.chat, request.thread)
        asked = [turn for turn in conversation.turns if turn.user == request.user and turn.mode != "escalate"]
        return replace(request, text=asked[-1].typed, quote=Quote("", asked[-1].trace)) if asked else request


def _is_bare_escalation(request: Request) -> bool:
    return request.mode == "escalate" and not (request.text.strip() or request.quote or request.attachments)
