"""Several commands share these arguments and sets of flags."""

from starspy.cli.grammar import Argument
from starspy.config.flags import Section
from starspy.config.schema import FLAGS, FOR_LANGUAGE, SETTINGS

MODEL = Argument("MODEL", "A model from starspy or StarSpace, a .tsv or a .vec.")
LINES = Argument("FILE", "A query on each line, or a table of them; by default, standard input.", "-")

ALL_SETTINGS = tuple(name for name, flag in FLAGS.items() if name in SETTINGS and flag.section != Section.SEQUENCES)
# StarSpace's scripts pass one list of flags to both train and test.
TRAIN_AND_TEST = tuple(
    name
    for name, flag in FLAGS.items()
    if flag.section not in (Section.QUERY, Section.SEQUENCES) and name not in FOR_LANGUAGE
)
QUIET = ("verbose", "debug")
COMMON = ("thread", "device", *QUIET)
# A command that opens a model accepts these without showing them, so a script can repeat its training flags.
SETTINGS_AND_COMMON = (*ALL_SETTINGS, *COMMON)
# The commands that parse give these flags a narrower meaning.
PARSING_HELPS = {
    "max_length": "The most words of a sentence to parse.",
    "tokenizer": "With words, punctuation and endings such as n't are split off; whitespace keeps your tokens.",
    "output": "The file to write.",
}
