"""The flags that several commands share."""

from starspy.cli.grammar import Argument
from starspy.config.flags import Section
from starspy.config.schema import FLAGS, SETTINGS

MODEL = Argument("MODEL", "A model from starspy or StarSpace, a .tsv or a .vec.")
LINES = Argument("FILE", "A query on each line; by default, standard input.", "-")

ALL_SETTINGS = tuple(name for name in FLAGS if name in SETTINGS)
# Scripts pass train's flags to test, and the other way round.
TRAIN_AND_TEST = tuple(name for name, flag in FLAGS.items() if flag.section != Section.QUERY)
OTHER = ("thread", "verbose", "debug")
ANYWHERE = (*ALL_SETTINGS, *OTHER)
