"""The errors that users see. Each message is one line that names the cause and, where it can, the cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class StarspyError(Exception):
    """Something that the user can put right."""


class SettingError(StarspyError, ValueError):
    """A flag or keyword that is unknown, has a wrong value, or contradicts another."""


class InputError(StarspyError):
    """Text that cannot be read, or from which nothing can be learnt."""


class ModelError(StarspyError):
    """A model file that cannot be read, or a model that cannot do what is asked."""


class OutputError(StarspyError):
    """A file that cannot be written."""


class TrainingError(StarspyError):
    """A run that cannot start or go on."""


class StarspyWarning(UserWarning):
    """The call went through, but its result is probably not what was meant."""


@contextmanager
def explained(kind: type[StarspyError], action: str) -> Iterator[None]:
    """Turn the system's refusal into `action: reason`."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has left, as `head` does, which is no fault.
    except OSError as error:
        raise kind(f"{action}: {error.strerror or error}") from error


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
