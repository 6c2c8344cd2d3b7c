"""Transcribes voice notes and audio files with Whisper."""

import io
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np

from pipeline.files.outcome import Cause, Reading, Unreadable

Samples = np.typing.NDArray[np.float32]

_RATE = 16_000
_WINDOW = 30 * _RATE
_CUT_WITHIN = 6 * _RATE
_SHORTEST_SECONDS, _PADDING_SECONDS = 10, 5
_FFT, _HOP = 400, 160
_SILENCE = 0.003
_NO_SPEECH = 0.6
_SURE = -0.6
"""A mean log-probability below this makes the reading unclear."""
_REPETITIVE = 2.4
"""A transcript that compresses by more than this is the model stuck in a loop."""
_TOKENS_A_SECOND = 12
# Any other kind of container may name further files or addresses to open.
_CONTAINERS = "ogg,mp3,flac,wav,aiff,caf,amr,aac,mov,matroska,asf"


def speech_lines(data: bytes, reading: Reading) -> Iterator[str]:
    samples = decode(data, reading.limits.minutes)
    if not len(samples) or np.abs(samples).max() < _SILENCE:
        raise Unreadable(Cause.NO_SPEECH)
    if reading.speech_model is None:
        raise Unreadable(Cause.NO_SPEECH_MODEL)
    model, heard = load(reading.speech_model), False
    reading.recognised_from = "speech"
    for window in _windows(samples):
        text, is_sure = model.transcribe(window) if np.abs(window).max() >= _SILENCE else ("", True)
        reading.step_done()
        if text:
            heard, reading.unclear = True, reading.unclear or not is_sure
            yield text
    if not heard:
        raise Unreadable(Cause.NO_SPEECH)


def decode(data: bytes, most_minutes: float) -> Samples:
    pieces, length = [np.zeros(0, np.float32)], 0
    with av.open(io.BytesIO(data), "r", options={"format_whitelist": _CONTAINERS}) as container:
        if not container.streams.audio:
            raise Unreadable(Cause.NO_SPEECH)
        if (container.duration or 0) / av.time_base > most_minutes * 60:
            raise Unreadable(Cause.TOO_MANY_MINUTES)
        resampler = av.AudioResampler("flt", "mono", _RATE)
        for frame in container.decode(audio=0):
            for resampled in resampler.resample(frame):
                pieces.append(resampled.to_ndarray()[0].astype(np.float32))
                # The header may understate the length.
                if (length := length + resampled.samples) > (most_minutes * 60 + 1) * _RATE:
                    raise Unreadable(Cause.TOO_MANY_MINUTES)
    return np.concatenate(pieces)


def _windows(samples: Samples) -> Iterator[Samples]:
    """Whisper hears half a minute at a time. Each cut is made in the quietest moment, not inside a word."""
    while len(samples) > _WINDOW:
        moments = samples[_WINDOW - _CUT_WITHIN : _WINDOW].reshape(-1, _RATE // 5)
        quietest = int(np.square(moments).sum(axis=1).argmin())
        cut = _WINDOW - _CUT_WITHIN + quietest * (_RATE // 5) + _RATE // 10
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


class Whisper:
    def __init__(self, folder: Path) -> None:
        import ctranslate2

        self._features = ctranslate2.StorageView.from_array
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8")
        self._filters = _mel_filters(self._model.n_mels)

    def transcribe(self, samples: Samples) -> tuple[str, bool]:
        """The words, and whether the model is sure of them.

        Whisper is trained on sound padded to half a minute. Less padding is faster, and mostly as good.
        """
        shorter = max(len(samples) // _RATE + _PADDING_SECONDS, _SHORTEST_SECONDS) * _RATE
        if shorter < _WINDOW and all(heard := self._transcribe(samples, shorter)):
            return heard
        return self._transcribe(samples, _WINDOW)

    def _transcribe(self, samples: Samples, length: int) -> tuple[str, bool]:
        encoded = self._model.encode(self._features(self._log_mel(samples, length)))
        prompt = ["<|startoftranscript|>", "<|notimestamps|>"]
        if self._model.is_multilingual:
            prompt[1:1] = [self._model.detect_language(encoded)[0][0][0], "<|transcribe|>"]
        most_tokens = min(40 + 2 * _TOKENS_A_SECOND * len(samples) // _RATE, 448)
        result: Any = self._model.generate(
            encoded,
            [prompt],
            beam_size=1,
            max_length=most_tokens,
            return_scores=True,
            return_no_speech_prob=True,
        )[0]
        text = _spelled(token for token in result.sequences[0] if not token.startswith("<|"))
        score, written = result.scores[0], text.encode()
        if (result.no_speech_prob > _NO_SPEECH and score < _SURE) or not any(map(str.isalnum, text)):
            return "", True
        return text, score >= _SURE and len(written) <= _REPETITIVE * len(zlib.compress(written))

    def _log_mel(self, samples: Samples, length: int) -> Samples:
        padded = np.pad(np.pad(samples, (0, length - len(samples))), _FFT // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::_HOP][:-1]
        power = np.abs(np.fft.rfft(frames * np.hanning(_FFT + 1)[:-1])) ** 2
        levels = np.log10(np.maximum(self._filters @ power.T, 1e-10))
        return np.ascontiguousarray((np.maximum(levels, levels.max() - 8)[None] + 4) / 4, np.float32)


@lru_cache(maxsize=1)
def load(folder: str) -> Whisper:
    return Whisper(Path(folder))


def _spelled(tokens: Iterable[str]) -> str:
    """The vocabulary writes a printable byte as itself, and the others as the characters from 256 on."""
    unprintable = [*range(33), *range(127, 161), 173]
    written = "".join(tokens).translate(dict(enumerate(unprintable, 256)))
    return written.encode("latin-1").decode(errors="ignore").strip()


def _mel_filters(bands: int) -> Any:
    """Triangles on Slaney's scale, which is linear up to 1 kHz (15 mels) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(_RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))[:, None]
    hertz = np.fft.rfftfreq(_FFT, 1 / _RATE)
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return np.maximum(triangles, 0) * 2 / (high - low)
