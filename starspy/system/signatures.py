"""Some files that starspy does not read are recognised by their first bytes, so that a message can say what to do."""

import re

HEAD_SIZE = 265  # A tar archive's signature ends here.
_SIGNATURES = {
    rb"PK\x03\x04|PK\x05\x06": "a zip archive (as .xlsx and .npz files are); unzip it, or save its contents as text",
    rb".{257}ustar(?:\x0000|  \x00)": "a tar archive; unpack it with tar -xf, and give the file inside",
    rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18": "compressed with lz4; unpack it with lz4 -d, or use gzip, bzip2, xz or zstd",
    rb"PAR1\x15": "a Parquet table; say what its columns hold, as in -textColumn NAME -labelColumn NAME",
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive; unpack it with 7z x, and give the file inside",
    rb"\xba\x16\x4f\x2f": "a fastText binary model (.bin or .ftz); use the .vec file that fastText writes beside it",
}
# A header is followed by a first row that is not ASCII or, soon, by a control character.
_WORD2VEC = rb"\d+ \d+\n(?:[^ \n]* [^\n]*[\x80-\xff]|.*[\x00-\x08])"


def foreign_file(head: bytes) -> str | None:
    """Return what a file with this start is and what to do with it, or None if it is not recognised."""
    return next((kind for signature, kind in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def foreign_model(head: bytes) -> str | None:
    """Return what a file that could not be read as a model is and what to do with it, or None.

    Ask only after reading has failed: word2vec's binary format has no signature, so good text can look like it.
    """
    if re.match(_WORD2VEC, head, re.DOTALL):
        return (
            "in word2vec's binary format (.bin); write it as text, with word2vec's -binary 0 "
            "or gensim's save_word2vec_format(binary=False)"
        )
    return foreign_file(head)
