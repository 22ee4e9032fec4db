"""Learn an n-gram language model, to score or filter sentences and to suggest the next word."""

LISTED_FIRST = ("train", "score", "test", "next", "export")
