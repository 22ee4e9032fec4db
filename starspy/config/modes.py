"""A training mode says what is predicted from what."""

from enum import IntEnum


class Mode(IntEnum):
    """Which pair of bags a line gives. The numbers are those of StarSpace's -trainMode."""

    INPUT_TO_LABEL = 0  # The words predict one of the labels.
    OTHERS_TO_LABEL = 1  # All other labels predict one, as a user's items predict the next.
    LABEL_TO_OTHERS = 2  # One label predicts all the others, as a sentence predicts its article.
    LABEL_TO_LABEL = 3  # One random label predicts another.
    FIRST_TO_SECOND = 4  # The first label predicts the second.
    CONTEXT_TO_WORD = 5  # Each word is predicted by the words around it.
