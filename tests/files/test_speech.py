"""Real Whisper, on speech from Piper's LJSpeech voice, saved as Telegram saves a voice note."""

import wave

import numpy as np
import pytest

from pipeline.events import Progress
from pipeline.files import speech
from pipeline.request import Attachment
from tests.files.samples import SAVED, saved

TINY = "openai/whisper-tiny"


def recording(samples) -> bytes:
    def write(output):
        with wave.open(output, "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes((samples * 32_000).astype("<i2").tobytes())

    return saved(write)


def note(name):
    return (Attachment("voice note", (SAVED / name).read_bytes(), is_own_voice=True),)


async def test_a_voice_note_is_shown_judged_and_answered_as_if_typed(open_chat, local, cloud):
    chat = await open_chat(speech_model=TINY)
    answer = await chat.send(attachments=note("question.ogg"))
    heard = cloud.requests[0]["messages"][-1]["content"]
    assert heard.startswith("How do I freeze the top row") and len(cloud.seen) < 2000
    assert answer.text == f"> 🎙 {heard}\n\ncloud answer"
    assert f"🎙 {heard}" in [each.text for each in chat.events if isinstance(each, Progress)]

    answer = await chat.send(attachments=note("call.ogg"), chat="2")
    assert (answer.trace.level, len(cloud.requests)) == ("A", 1)
    assert "will call on [PHONE_1]" in local.seen and "[PHONE_1]" in answer.text

    file = recording(speech.decode((SAVED / "question.ogg").read_bytes(), 1))
    await chat.send("translate", {"talk.wav": file}, chat="3")
    assert cloud.requests[-1]["messages"][-1]["content"].startswith('File talk.wav:\n"""\nHow do I freeze')


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (recording(np.zeros(16_000)), "no speech"),
        (recording(np.zeros(16_000 * 7)), "limit of 0.1 minutes"),
        (b"OggS\0" + bytes(200), "damaged"),
        ((SAVED / "question.ogg").read_bytes(), "speech_model"),
    ],
    ids=["silent", "long", "damaged", "no model"],
)
async def test_a_recording_that_cannot_be_heard_is_refused_with_its_cause(open_chat, tmp_path, data, said):
    chat = await open_chat({"audio_minutes": 0.1}, speech_model=str(tmp_path / "missing"), cache_dir="cache")
    assert said in (await chat.send(files={"a.ogg": data})).text


def test_a_long_recording_is_cut_in_a_pause_and_loses_nothing():
    samples = np.ones(16_000 * 50, np.float32)
    samples[16_000 * 27 : 16_000 * 28] = 0
    first, second = speech._windows(samples)
    assert len(first) + len(second) == len(samples) and first[-1] == second[0] == 0
