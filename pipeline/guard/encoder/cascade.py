"""Two models: the small one settles what is clear, and the large one reads the rest."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from pipeline.guard.encoder.adapter import Weights
from pipeline.guard.encoder.engine import Engine
from pipeline.guard.encoder.reading import Logits, Reading, apply_heads, to_reading
from pipeline.guard.encoder.tokens import Window
from pipeline.guard.verdict import Level

NeedsLarge = Callable[[Reading], bool]
"""Whether the small model's reading leaves something open."""

# A text is often judged twice in a row: once as it came, and once for a hand-over.
_REMEMBERED_WINDOWS = 128
# The large model's share in the level, the task and the tags. The two make different mistakes: the small
# one was pretrained on whole sentences, and the large one knows more words.
_LARGE_SHARES = (0.35, 0.5, 0.6)
# A probability is in doubt between these bounds.
_LEVEL = (0.05, 0.5)
_TOKEN = (0.05, 0.9)
_TASK = (0.15, 0.85)
_LEANS = (0.08, 0.5)
# A long text has some faint doubt in most windows, and a context adds only what is likely.
_LIKELY_LEVEL = (0.4, 0.9)
_LIKELY_TOKEN = (0.3, 0.9)
_FAINT_TOKEN = 0.03


class Model:
    def __init__(self, folder: Path, weights: Weights) -> None:
        self._engine = Engine(folder)
        self._heads = weights.heads_only()
        self.logits = lru_cache(_REMEMBERED_WINDOWS)(self._logits)

    def _logits(self, window: Window) -> Logits:
        return apply_heads(self._heads, self._engine.states(window)[window.first :])


class Cascade:
    def __init__(self, small: Model, large: Model | None) -> None:
        self._small, self._large = small, large

    def read(self, window: Window, needs_large: NeedsLarge) -> Reading:
        """Blocks."""
        first = self._small.logits(window)
        reading = to_reading(first)
        if self._large is None or not needs_large(reading):
            return reading
        heads = zip(first, self._large.logits(window), _LARGE_SHARES, strict=True)
        return to_reading(Logits(*(small + share * (large - small) for small, large, share in heads)))


def message_needs_large(reading: Reading) -> bool:
    return _privacy_in_doubt(reading, _LEVEL, _TOKEN) or _within(_TASK, reading.acts)


def long_text_needs_large(reading: Reading) -> bool:
    return _privacy_in_doubt(reading, _LIKELY_LEVEL, _LIKELY_TOKEN)


def hand_over_needs_large(reading: Reading) -> bool:
    """Even beside a sure name: the small model can end one too early, and the rest would leave."""
    return bool(np.any(reading.kinds.sum(axis=1) > _FAINT_TOKEN))


def continuation_needs_large(reading: Reading) -> bool:
    return _within(_LEANS, reading.leans) or _within(_TASK, reading.acts)


def never(_: Reading) -> bool:
    return False


def _privacy_in_doubt(reading: Reading, level: tuple[float, float], token: tuple[float, float]) -> bool:
    """A text that is likely A stays local whatever its words are."""
    secret = reading.levels[Level.A]
    return bool(secret < level[1]) and (secret > level[0] or _within(token, reading.kinds.sum(axis=1)))


def _within(bounds: tuple[float, float], probabilities: float | np.ndarray) -> bool:
    return bool(np.any((bounds[0] < probabilities) & (probabilities < bounds[1])))
