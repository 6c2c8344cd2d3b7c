"""Reads a request's attachments into parts of its message."""

from collections.abc import Callable
from dataclasses import replace

from config.texts import say
from pipeline.events import Event, Progress, Relayed
from pipeline.files.reader import FileReader
from pipeline.guard.cleaning import clean
from pipeline.messages import ReadFile, Transcript
from pipeline.request import Attachment, Request


async def read_part(
    reader: FileReader, attachment: Attachment, request: Request, emit: Callable[[Event], None]
) -> ReadFile | Transcript:
    """The asker's own voice note is their words, as if typed. Any other recording is a file."""

    def announce_download() -> None:
        emit(Progress({}, Relayed(say(request.language, "files.fetching_speech_model"))))

    file = await reader.read(attachment, announce_download)
    if attachment.is_own_voice and file.recognised_from == "speech":
        return Transcript(clean(file.text), file.unclear)
    return replace(file, name=" ".join(clean(file.name).split()), text=clean(file.text))
