"""Encryption and keyed digests for what the database holds."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from config.environment import secret
from config.section import ConfigError
from config.settings import Settings

KEY_SECRET = "SLUICE_STORAGE_KEY"
_NONCE_BYTES = 12
_SHORTEST_KEY = 16


class Cipher:
    def __init__(self, key: str) -> None:
        if len(key) < _SHORTEST_KEY:
            raise ConfigError("The storage key is too short. Make one with `openssl rand -base64 32`.")
        self._aes = AESGCM(hmac.digest(key.encode(), b"sluice encryption", "sha256"))
        self._digest_key = hmac.digest(key.encode(), b"sluice digests", "sha256")

    def encrypt(self, text: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, text.encode(errors="surrogatepass"), None)

    def decrypt(self, blob: bytes) -> str:
        plain = self._aes.decrypt(blob[:_NONCE_BYTES], blob[_NONCE_BYTES:], None)
        return plain.decode(errors="surrogatepass")

    def decrypt_if_whole(self, blob: bytes) -> str | None:
        try:
            return self.decrypt(blob)
        except (InvalidTag, TypeError, ValueError):
            return None

    def digest(self, data: bytes) -> str:
        return hmac.digest(self._digest_key, data, "sha256").hex()


def load_cipher(settings: Settings, *, may_create: bool) -> Cipher:
    if key := secret(KEY_SECRET):
        return Cipher(key)
    file = settings.key_file
    if file.resolve().is_relative_to(settings.state_dir.resolve()):
        raise ConfigError(f"The key {file} is inside state_dir, beside what it protects. Move `key_file`.")
    if not file.exists() and not may_create:
        raise ConfigError(
            f"The database in {settings.state_dir} is encrypted, and its key is missing. Put the key back "
            f"at {file} or in {KEY_SECRET}; or move the database away to start afresh. Nothing was changed."
        )
    try:
        if not file.exists():
            _create_key(file)
        return Cipher(file.read_text(encoding="utf-8-sig").strip())
    except OSError as error:
        raise ConfigError(
            f"Cannot use the key {file}: {error.strerror}. Set `key_file` or {KEY_SECRET}."
        ) from None


def _create_key(file: Path) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
        draft.write(secrets.token_urlsafe(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        # A link never replaces, so two first starts agree on one key.
        with suppress(FileExistsError):
            os.link(draft.name, file)
