"""Reads each picture and document of a caller's history once."""

from hashlib import blake2b

from config.texts import say
from pipeline.files.reader import FileReader
from pipeline.gateway.fair_share import FairShare
from pipeline.gateway.verdicts import digest_of
from pipeline.messages import ReadFile, Upload
from pipeline.request import Attachment, Refusal
from pipeline.store.known_parts import KnownParts

_STORED_FIELDS = ("text", "recognised_from", "unclear", "abridged", "picture")


class Uploads:
    def __init__(self, reader: FileReader, known: KnownParts, share: FairShare) -> None:
        self._reader = reader
        self._known = known
        self._share = share

    async def read(self, chat: str, upload: Upload, *, may_refuse: bool) -> ReadFile:
        """Unless it may refuse, a file that cannot be read becomes the sentence that says why."""
        name = digest_of("upload", upload.name, after=blake2b(upload.data).digest())
        file_name = " ".join(upload.name.split())
        if (fields := (await self._known.get(chat, [name])).get(name)) is None:
            try:
                async with self._share.turn(chat, is_long=True):
                    file = await self._reader.read(Attachment(file_name, upload.data))
            except Refusal as refusal:
                if may_refuse:
                    raise
                return ReadFile(file_name, say("en", refusal.reason, **refusal.values))
            fields = {field: getattr(file, field) for field in _STORED_FIELDS}
            await self._known.put(chat, {name: fields})
        return ReadFile(file_name, **fields)
