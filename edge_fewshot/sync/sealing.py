"""The keys that a passphrase gives, and messages that only their holders can read or make."""

import hashlib
import hmac
import os
import unicodedata

from ..errors import EdgeFewshotError, needs_extra

with needs_extra("mqtt", "--sync"):
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

_MAGIC = b"EFS"
_FORMAT = b"1"
_MARK_BYTES, _NONCE_BYTES = 8, 12
# A message is padded to a multiple of this, so that its length does not tell a name's.
_BLOCK = 128
# scrypt's cost: 32 MiB, and about a tenth of a second on a laptop.
_COST = 2**15


class StrangeMessageError(EdgeFewshotError):
    """It was left alone."""

    mark: bytes | None = None


class OtherGroupError(StrangeMessageError):
    """It is from a device that this one cannot sync with."""


class Seal:
    """People and things have different keys under one passphrase, so they can never mix."""

    def __init__(self, passphrase: str, group: str, people: bool) -> None:
        # The same words as another keyboard or editor gives them.
        words = " ".join(unicodedata.normalize("NFKC", passphrase).split())
        scrypt = Scrypt(f"edge-fewshot sync {group}".encode(), 32, _COST, 8, 1)
        root = scrypt.derive(words.encode(errors="surrogateescape"))

        def key(purpose: str, of_people: bool) -> bytes:
            return hmac.digest(root, f"{purpose} {of_people}".encode(), hashlib.sha256)

        self.mark, self._other_mark = (key("mark", p)[:_MARK_BYTES] for p in (people, not people))
        """The first says which keys these are, and nothing more."""
        self._cipher, self._naming = ChaCha20Poly1305(key("cipher", people)), key("names", people)
        self._people = people

    def name(self, secret: str) -> str:
        """What stands for it in a topic."""
        return hmac.digest(self._naming, secret.encode(), hashlib.sha256).hex()[:32]

    def sealed(self, topic: str, content: bytes) -> bytes:
        """It opens under that topic alone."""
        head, nonce = _MAGIC + _FORMAT + self.mark, os.urandom(_NONCE_BYTES)
        padded = content + b"\1" + bytes(-(len(content) + 1) % _BLOCK)
        return head + nonce + self._cipher.encrypt(nonce, padded, head + topic.encode())

    def opened(self, topic: str, message: bytes) -> bytes:
        start = len(_MAGIC + _FORMAT) + _MARK_BYTES
        head, body = message[:start], message[start:]
        if head.startswith(_MAGIC) and len(body) > _BLOCK:
            try:
                self._check_group(head)
            except OtherGroupError as error:
                error.mark = head[-_MARK_BYTES:]
                raise
        try:
            nonce, text = body[:_NONCE_BYTES], body[_NONCE_BYTES:]
            return self._cipher.decrypt(nonce, text, head + topic.encode()).rstrip(b"\0")[:-1]
        except (InvalidTag, ValueError):
            raise StrangeMessageError(
                "A message on the broker is damaged, or was made without the passphrase. It "
                "changed nothing. If that goes on, check who else can write to the broker."
            ) from None

    def _check_group(self, head: bytes) -> None:
        mark, apart = head[-_MARK_BYTES:], "or end the sync address with another group's name"
        if not head.startswith(_MAGIC + _FORMAT):
            raise OtherGroupError("Another device has a newer edge-fewshot. Upgrade this one.")
        if mark == self._other_mark:
            ours, theirs = ("people", "things") if self._people else ("things", "people")
            raise OtherGroupError(
                f"This store holds {ours} and another device's {theirs}, which cannot be synced. "
                f"Give both the same kind of model (people need 'faces'), {apart}."
            )
        if mark != self.mark:
            raise OtherGroupError(
                f"Another device has a different passphrase. Give both the same sync-key, {apart}."
            )
