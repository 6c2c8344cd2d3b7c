"""Finds which of the asker's earlier turns a message continues."""

import re

from pipeline.guard.normalise import fold
from pipeline.policy.hand_over import preview_of, words_to_hide
from pipeline.policy.judging import own_words
from pipeline.store.turns import Turn
from pipeline.text import HAN_RANGE, ends_of

_REQUEST_LENGTH = 80
_TURNS_TO_GO_BACK = 2
_LONGEST_REQUEST_TO_HIDE = 200
# These patterns read folded text: lower case, Simplified.
_KEY_WORD = re.compile(rf"[a-z]{{4,}}|(?=([{HAN_RANGE}]{{2}}))")
_WORD_TO_HIDE = re.compile(rf"[a-z0-9]{{3,}}|(?=([{HAN_RANGE}]{{2}}))")
# Any two requests may share these, so they point at none.
_FUNCTION_WORD = re.compile(
    r"\b(?:please|thanks|help|need|want|make|write|give|[cw]ould|should|will|have|does|also|just|more|some|"
    r"th(?:e|is|at|[eo]se|e[mny]|ere|eir|an)|wh(?:at|en|ere|ich)|with|from|into|about|your?|and|for|can|how)\b|"
    "[我你他她请帮把给写的了吗呢是要再这那一个]|什[么幺]|怎[么幺]|可以|如何"
)
_HIDES = re.compile(r"\b(?:hide|mask|redact|remove|take out)\b|遮|藏|打码|[拿去删]掉")
_GOES_BACK = re.compile(r"\b(?:back to|earlier|from before)\b|前面|之前|先前|刚[刚才]|回到")


def continued_turn(text: str, turns: list[Turn], *, leans: bool) -> Turn | None:
    """None if it stands alone. `leans` is the judge's opinion, which has seen only the last turn."""
    if not turns:
        return None
    if may_name_words_to_hide(text, turns[-1]):
        return turns[-1]
    return _reached_back_to(text, turns) if leans else None


def may_name_words_to_hide(text: str, last: Turn) -> bool:
    """Under an open preview, "hide Taichung" or a list with a wrong word must not leave as a question."""
    if not last.offer or len(text) > _LONGEST_REQUEST_TO_HIDE or text == own_words(last.typed):
        return False
    preview = preview_of(last.offer)
    if _HIDES.search(fold(text)):
        private = f"{preview}\n{last.typed.content}"
        return bool(_key_words(text, _WORD_TO_HIDE) & _key_words(private, _WORD_TO_HIDE))
    found, _ = words_to_hide(text, preview, one_by_one=False)
    return bool(_key_words(" ".join(found), _WORD_TO_HIDE))


def _reached_back_to(text: str, turns: list[Turn]) -> Turn:
    """The last turn, unless the message points back, or picks up a word that only an older request has.

    "Make that reminder firmer" can follow an unrelated question. A harmless last turn goes along anyway, so
    the older turn is taken where it is the private one, or where the last was only a tool's.
    """
    *older, last = turns
    if last.sensitive and not last.masked and not last.private:
        return last
    words = _key_words(text) - _key_words(f"{last.typed.content}\n{last.answer or ''}")
    for turn in reversed(older):
        matters = last.private or _is_private(turn)
        if matters and words & _key_words(ends_of(own_words(turn.typed), _REQUEST_LENGTH)):
            return turn
    # "Back to that letter" may skip a turn or two. Further back, it would make a private turn stick.
    private = list(filter(_is_private, older[-_TURNS_TO_GO_BACK:]))
    return private[-1] if private and _GOES_BACK.search(fold(text)) else last


def _is_private(turn: Turn) -> bool:
    """Not a harmless turn that only went to the cloud together with a hand-over."""
    return turn.local_only or (turn.masked.handed_over if turn.masked else turn.sensitive)


def _key_words(text: str, word: re.Pattern[str] = _KEY_WORD) -> set[str]:
    """Each word of some length, and any two Chinese characters."""
    return {match[1] or match[0] for match in word.finditer(_FUNCTION_WORD.sub(" ", fold(text)))}
