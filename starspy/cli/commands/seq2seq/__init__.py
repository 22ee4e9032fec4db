"""Learn to write a text for a text, such as a translation or a title."""

LISTED_FIRST = ("train", "generate", "test")
