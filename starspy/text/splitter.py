"""A model may have a tokeniser of Hugging Face's, which cuts its texts into pieces before they are scanned."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from starspy.config.text import WEIGHT_MARK, TextSettings
from starspy.errors import ModelError
from starspy.system.extras import require
from starspy.text.lines import BYTE_ORDER_MARK
from starspy.text.names import Names, decode, encode


def import_tokenizers() -> Any:
    return require("tokenizers", "neural", "a model's own tokeniser")


class Splitter:
    """A splitter writes a text anew with a token for each piece. Labels and weights stay as they are."""

    def __init__(self, definition: bytes, settings: TextSettings) -> None:
        """Take a tokeniser as the tokenizers library saves it."""
        self.definition, self._label = definition, settings.label
        self._marks = re.compile(
            rf"(?<!\S)((?:{re.escape(settings.label)}|{WEIGHT_MARK}{re.escape(settings.weight_sep)})\S*)"
        )

    @cached_property
    def tokenizer(self) -> Any:
        library = import_tokenizers()
        try:
            return library.Tokenizer.from_str(self.definition.decode())
        except Exception as error:  # The library raises nothing narrower.
            raise ModelError(f"the model's tokeniser is damaged: {error}") from error

    @cached_property
    def _names(self) -> list[str]:
        by_id = {number: piece for piece, number in self.tokenizer.get_vocab().items()}
        return [self._name(by_id.get(number, ""), number) for number in range(max(by_id) + 1)]

    def _name(self, piece: str, number: int) -> str:
        """Return the piece, or a name with its number if the scanner would not read it as the word that it is."""
        is_plain = piece.isprintable() and piece.split() == [piece] and unicodedata.is_normalized("NFC", piece)
        if is_plain and not piece.startswith((self._label, WEIGHT_MARK)):
            return piece
        opening = "[" if self._label[0] == "<" else "<"
        return f"{opening}{number}:{piece if is_plain else ''}>"

    def names(self) -> Names:
        """Return the token of each piece, in the order of the tokeniser's ids."""
        return Names.of(map(encode, self._names))

    def split(self, text: bytes) -> bytes:
        """Return the lines in pieces, with the same tabs."""
        if b"\0" in text:  # The scanner refuses it, and names the line.
            return text
        lines = [decode(line.removeprefix(BYTE_ORDER_MARK)).split("\t") for line in text.splitlines()]
        fields = [self._marks.split(field) for line in lines for field in line]
        plain = [encode(" ".join(filter(None, map(str.strip, it[::2])))).decode(errors="replace") for it in fields]
        encoded = self.tokenizer.encode_batch_fast(plain, add_special_tokens=False)
        written = (self._field(it[1::2], each.ids) for it, each in zip(fields, encoded, strict=True))
        return encode("".join(["\t".join([next(written) for _ in line]) + "\n" for line in lines]))

    def _field(self, marks: list[str], ids: Iterable[int]) -> str:
        return " ".join([*marks, *map(self._names.__getitem__, ids)])
