"""Learn a grammar from trees, and find the phrases of sentences with it."""

LISTED_FIRST = ("train", "parse", "test")
