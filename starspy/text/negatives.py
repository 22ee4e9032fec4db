"""-negLabel marks the labels or documents that are wrong for their line. They are taken out before scanning."""

import re

from starspy.config.text import TextSettings
from starspy.text.names import decode, encode


def split_negatives(text: bytes, settings: TextSettings) -> tuple[bytes, bytes | None]:
    """Return the text without its negatives and, if it has any, a text of them alone, with the same lines."""
    if not settings.neg_label or encode(settings.neg_label) not in text:
        return text, None
    prefix = re.escape(settings.neg_label)
    marked = re.compile(rf"(?:^|\t)[^\S\t]*{prefix}([^\t]*)" if settings.documents else rf"(?<!\S){prefix}(\S+)")
    kept, negatives = [], []
    for line in text.splitlines():
        parts = marked.split(decode(line).removeprefix("\ufeff"))
        kept.append(("" if settings.documents else " ").join(parts[::2]))
        if settings.documents:
            negatives.append("".join([f"\t{document}" for document in parts[1::2]]))
        else:
            negatives.append(" ".join([settings.label + name.removeprefix(settings.label) for name in parts[1::2]]))
    return encode("\n".join([*kept, ""])), encode("\n".join([*negatives, ""]))
