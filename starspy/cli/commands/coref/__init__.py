"""Learn which mentions of a document mean the same thing, and find whom "she" means."""

LISTED_FIRST = ("train", "resolve", "test")
