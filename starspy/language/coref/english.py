"""This is all that is known of English beforehand: its pronouns, determiners and words for people, and its labels."""

from enum import IntEnum


class Kind(IntEnum):
    """These are the kinds of mention. Pronouns come first, by person, number and gender."""

    SPEAKER = 0
    WE = 1
    YOU = 2
    HE = 3
    SHE = 4
    IT = 5
    THEY = 6
    THAT = 7
    NAME = 8
    DEFINITE = 9
    DEMONSTRATIVE = 10
    POSSESSED = 11
    INDEFINITE = 12
    BARE = 13
    LIST = 14
    MODIFIER = 15  # This is a name in front of a noun, as in "the Warhol pictures".

    @property
    def is_pronoun(self) -> bool:
        return self <= Kind.THAT

    @property
    def is_name(self) -> bool:
        return self in (Kind.NAME, Kind.MODIFIER)


PRONOUNS = {
    word: kind
    for kind, words in {
        Kind.SPEAKER: "i me my mine myself",
        Kind.WE: "we us our ours ourselves",
        Kind.YOU: "you your yours yourself yourselves ya thou thee thy",
        Kind.HE: "he him his himself",
        Kind.SHE: "she her hers herself",
        Kind.IT: "it its itself",
        Kind.THEY: "they them their theirs themselves 'em",
        Kind.THAT: "this that these those",
    }.items()
    for word in words.split()
}
DETERMINERS = {
    "the": Kind.DEFINITE,
    **dict.fromkeys(["this", "that", "these", "those"], Kind.DEMONSTRATIVE),
    **dict.fromkeys(["a", "an", "some", "any", "no", "another", "every", "each", "many", "several"], Kind.INDEFINITE),
}
# These nouns say which pronoun fits, and so does a title in front of a name.
GENDERS = {
    word: kind
    for kind, words in {
        Kind.HE: "man boy father dad son brother husband uncle nephew grandfather grandpa grandson boyfriend guy king "
        "prince emperor duke lord gentleman",
        Kind.SHE: "woman girl mother mom mum daughter sister wife aunt niece grandmother grandma granddaughter "
        "girlfriend queen princess empress duchess lady actress",
    }.items()
    for word in words.split()
}
TITLES = dict.fromkeys(["mr", "sir"], Kind.HE) | dict.fromkeys(["mrs", "ms", "miss", "dame"], Kind.SHE)
PLURAL_WORDS = {"we", "us", "our", "they", "them", "their", "themselves", "these", "those"}
NOUNS = {"NN", "NNS", "NNP", "NNPS", "NML", "NX"}
NAMES = {"NNP", "NNPS"}
PLURALS = {"NNS", "NNPS"}
CONTENT = {*NOUNS, "JJ", "JJR", "JJS", "CD", "VBN", "VBG", "FW"}
STOPS = {",", ".", ":"}  # A mention does not end with these.
OPENING_QUOTE, CLOSING_QUOTE = "``", "''"
