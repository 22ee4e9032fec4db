"""The ending of a file's name says whether it could be a table."""

import re

FORMATS = {"csv": "csv", "tsv": "tsv", "jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl", "parquet": "parquet"}


def table_format(path: str) -> str | None:
    """Return the choice of -table that the name shows, before any ending of compression, or None."""
    found = re.search(r"\.(\w+?)(\.(gz|gzip|bz2|xz|zst))?$", path.lower())
    return FORMATS.get(found[1]) if found else None
