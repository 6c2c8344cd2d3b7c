"""A group's hand-over is previewed in the asker's private chat. Their response belongs to the group."""

import time
from dataclasses import replace

from bot.chat.messages import Incoming
from bot.chat.users import Users
from pipeline.intake.repeats import OFFER_MINUTES
from pipeline.policy.continued_turn import may_name_words_to_hide
from pipeline.policy.hand_over import LONGEST_WORDS_TO_HIDE, are_only_phrases, preview_of, words_to_hide
from pipeline.store.store import Store

PREVIEW_BUTTONS = ("send", "keep", "figures")
LAST_GROUP_PREVIEW = "group_preview"
"""The name of the preference that holds its trace."""


async def redirect_to_group(incoming: Incoming, store: Store, users: Users) -> Incoming:
    """Moves a press on such a preview, or words to hide in it, to the group's chat and thread."""
    is_words = incoming.kind == "message" and not (incoming.command or incoming.continues)
    if not incoming.private_chat:
        return incoming
    is_reply = False
    if incoming.kind == "press" and incoming.command in PREVIEW_BUTTONS:
        trace: str | None = incoming.text
    elif not is_words or incoming.own_documents or not 0 < len(incoming.text) <= LONGEST_WORDS_TO_HIDE:
        return incoming
    else:
        quoted = incoming.quoted
        trace = await store.message_turns.trace_of(incoming.chat, quoted.message) if quoted else None
        # A reply to "I cannot find this in the preview" names no turn.
        is_reply = bool(trace and await store.conversations.find(trace))
        trace = trace if is_reply else users.preference(incoming.user, LAST_GROUP_PREVIEW)
    if not trace or not trace.isascii() or not (found := await store.conversations.find(trace)):
        return incoming
    group, turn = found
    if (
        group.chat == incoming.chat
        or turn.user != incoming.user
        or not turn.offer
        or not users.admits(group.chat)
    ):
        return incoming
    if is_words and not is_reply:
        # Words to hide that were typed without replying must not be asked as a question.
        text = group.vault.restore(preview_of(turn.offer))
        is_open = not turn.replaced_by and time.time() - turn.offer.shown_at <= OFFER_MINUTES * 60
        private = await store.conversations.latest(incoming.chat, incoming.thread, incoming.user)
        if not is_open or (private and private[1].at > turn.at):
            return incoming
        are_phrases = are_only_phrases(*words_to_hide(incoming.text, text, one_by_one=False))
        if not (are_phrases or may_name_words_to_hide(incoming.text, turn)):
            return incoming
    moved = replace(incoming, chat=group.chat, thread=group.thread, private_chat=False)
    return replace(moved, sent_in=incoming.chat, preview=trace)
