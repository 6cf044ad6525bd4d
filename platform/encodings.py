"""Which encoding a text file has."""

import chardet

from seatune.errors import InputError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
"""A table has too few words to tell more apart."""


def find_encoding(head: bytes, name: str) -> str:
    encoding = chardet.detect(head, max_bytes=len(head) or 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text, and seatune knows no other format by that ending")
    return encoding.replace("ascii", "utf-8")  # only the head was seen
