"""Models of format version 1, in today's terms. Their answers stay the same."""

from typing import Any

# In version 1, only spaces, tabs and no-break spaces separate tokens.
KEPT_SPACES = (
    "\v\f\x1c\x1d\x1e\x1f\x85\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
SPLIT_BYTES = 96


def upgrade_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Add the settings that a version 1 file lacks, with the values that it was trained under."""
    projected = stored.get("loss") == "softmax" and stored.get("temperature") != 1
    implied = {
        "kept_spaces": KEPT_SPACES,
        "split_bytes": SPLIT_BYTES if stored.get("subwords") else 0,
        "step_rule": "projected" if projected else "starspace",
    }
    return implied | stored
