"""Runs a converted model."""

import os
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np

from config.section import ConfigError
from pipeline.guard.encoder.adapter import Floats
from pipeline.guard.encoder.tokens import Window

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Long texts never take more than CORES threads, so a short message always finds one free.
_THREADS = CORES + 1


class Engine:
    def __init__(self, folder: Path) -> None:
        try:
            # One thread a window: threads that share one spin badly beside a busy local model.
            self._model = ctranslate2.Encoder(
                str(folder), compute_type="int8", inter_threads=_THREADS, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise ConfigError(
                f"The encoder in {folder} is damaged. Delete that folder to rebuild it."
            ) from None

    def states(self, window: Window) -> Floats:
        """One vector for each of the window's ids."""
        return self.states_of_each([window])[0]

    def states_of_each(self, windows: Sequence[Window]) -> list[Floats]:
        """Faster than one by one where the windows are short and of like length."""
        ids, roles = [list(each.ids) for each in windows], [list(each.roles) for each in windows]
        padded = np.array(self._model.forward_batch(ids, token_type_ids=roles).last_hidden_state)
        return [states[: len(window.ids)] for states, window in zip(padded, windows, strict=True)]
