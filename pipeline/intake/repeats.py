"""Finds the earlier turn that a button, an edit, a reply to a preview or a bare /escalate asks again."""

from dataclasses import dataclass, replace
from typing import cast

from pipeline.guard.verdict import Level
from pipeline.policy.hand_over import LONGEST_WORDS_TO_HIDE, are_only_phrases, preview_of, words_to_hide
from pipeline.policy.job import Repeat
from pipeline.policy.judging import PREVIOUS_MESSAGES, own_words
from pipeline.request import Button, Mode, Refusal, Request
from pipeline.store.conversations import Conversation, Conversations
from pipeline.store.policy import Policy, allows
from pipeline.store.turns import Turn

OFFER_MINUTES = 30


@dataclass(frozen=True, repr=False)
class ResolvedRequest:
    request: Request
    before: list[Turn]
    """The asker's last turns before this message, in any conversation of the chat."""
    repeat: Repeat | None = None


class Repeats:
    def __init__(self, conversations: Conversations, policy: Policy) -> None:
        self._conversations = conversations
        self._policy = policy

    async def resolve(self, request: Request) -> ResolvedRequest:
        if request.history is not None:
            return ResolvedRequest(request, [])
        if request.press and request.press.kind in ("confirm", "cancel"):
            return ResolvedRequest(replace(request, text=request.press.kind), [])
        repeat = await self._pressed(request, request.press) if request.press else None
        if repeat:
            request = replace(request, thread=repeat.conversation.thread)
        recent = await self._recent(request)
        if not (repeat := repeat or await self._implied(request, recent)):
            return ResolvedRequest(request, recent)
        if repeat.action in ("send", "figures", "hide") and not await self._is_on_offer(request, repeat):
            raise Refusal("stale_button")
        if repeat.action != "general":
            await self._claim(request, repeat.turn)
        if repeat.action != "edit":
            mode = "escalate" if repeat.action == "general" else cast(Mode, repeat.turn.mode)
            request = replace(request, text=own_words(repeat.turn.typed), quote=None, mode=mode)
        return ResolvedRequest(request, [turn for turn in recent if turn.at < repeat.turn.at], repeat)

    async def release(self, asked: ResolvedRequest) -> None:
        """After an edit or a press that was refused or stopped, the turn that it was to replace stands."""
        if asked.repeat and asked.repeat.action != "general":
            await self._conversations.amend(
                asked.repeat.turn.trace, lambda turn: setattr(turn, "replaced_by", None)
            )

    async def _recent(self, request: Request) -> list[Turn]:
        """The asker's last turns, oldest first, less those that were asked again."""
        recent: list[Turn] = []
        async for turn in self._conversations.newest_first(request.chat, request.thread, request.user):
            # After a crash the request finds its own turn, and the one that it had already replaced.
            if turn.trace != request.trace and turn.replaced_by in (None, request.trace):
                recent.insert(0, turn)
            if len(recent) > PREVIOUS_MESSAGES:
                break
        return recent

    async def _pressed(self, request: Request, press: Button) -> Repeat:
        conversation, turn = await self._own_turn(request, press.ref)
        if press.kind == "fresh" and conversation.stays_local:
            await self._conversations.end(request.chat, conversation.thread)
        return Repeat(conversation, turn, press.kind)

    async def _implied(self, request: Request, recent: list[Turn]) -> Repeat | None:
        if request.replaces:
            if not recent or recent[-1].trace != request.replaces:
                raise Refusal("not_last_message")
            return Repeat(*await self._own_turn(request, request.replaces), "edit")
        if request.attachments:
            return None
        if request.mode == "escalate" and not (request.text.strip() or request.quote):
            asked = [turn for turn in recent if turn.mode != "escalate"]
            return Repeat(*await self._own_turn(request, asked[-1].trace), "general") if asked else None
        return await self._hiding(request, recent) if request.mode == "auto" else None

    async def _hiding(self, request: Request, recent: list[Turn]) -> Repeat | None:
        """A reply to a preview names words to hide. So does a next message made only of its phrases."""
        if len(request.text) > LONGEST_WORDS_TO_HIDE:
            return None
        if quote := request.quote:
            if not (quote.trace and quote.text):
                return None
            if not (found := await self._conversations.find(quote.trace)):
                quote = None  # A reply to "I cannot find this in the preview" names no turn.
        if not quote:
            found = await self._conversations.find(recent[-1].trace) if recent and recent[-1].offer else None
        if not found or (found[0].chat, found[1].user) != (request.chat, request.user):
            return None
        conversation, turn = found
        if not turn.offer:
            return None
        # With its values restored, so that a word which is hidden already is not called missing.
        text = conversation.vault.restore(preview_of(turn.offer))
        words, missing = words_to_hide(request.text, text, one_by_one=bool(quote))
        if quote and quote.by_user and (missing or turn.replaced_by):
            return None  # A question about the asker's own message.
        if quote and missing:
            raise Refusal("not_in_preview", words=", ".join(missing))
        if not (words if quote else are_only_phrases(words, missing)):
            return None
        if not quote and (request.text == own_words(turn.typed) or not await self._is_current(conversation)):
            return None
        return Repeat(conversation, turn, "hide", tuple(words))

    async def _is_current(self, conversation: Conversation) -> bool:
        return (
            await self._conversations.current(conversation.chat, conversation.thread)
        ).id == conversation.id

    async def _own_turn(self, request: Request, trace: str) -> tuple[Conversation, Turn]:
        found = await self._conversations.find(trace)
        if found is None or found[0].chat != request.chat:
            raise Refusal("stale_button")
        if found[1].user != request.user:
            raise Refusal("not_your_button")
        return found

    async def _is_on_offer(self, request: Request, repeat: Repeat) -> bool:
        """An offer ends with time, with its conversation, and for good once the switch has closed."""
        if (offer := repeat.turn.offer) is None or request.received_at - offer.shown_at > OFFER_MINUTES * 60:
            return False
        policy = await self._policy.of(request.chat)
        return (
            await self._is_current(repeat.conversation)
            and not policy.closed_to(Level.C, offer.made_at)
            and (offer.general or allows(policy.switch, "ask"))
        )

    async def _claim(self, request: Request, turn: Turn) -> None:
        """A turn is asked again once, so an approval cannot be used twice."""

        def claim(stored: Turn) -> None:
            stored.replaced_by = stored.replaced_by or request.trace

        claimed = await self._conversations.amend(turn.trace, claim)
        if claimed is None or claimed.replaced_by != request.trace:
            raise Refusal("stale_button")
