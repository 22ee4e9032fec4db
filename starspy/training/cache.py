"""The cache of -cacheDir keeps the encoded training text for later runs."""

import hashlib
import json
import os
from contextlib import suppress

from starspy import __version__
from starspy.config.flags import flags_of
from starspy.config.schema import Settings
from starspy.config.text import TextSettings
from starspy.errors import ModelError, OutputError
from starspy.formats import container, model_file
from starspy.formats.mapping import open_container
from starspy.model.embeddings import Embeddings
from starspy.system.outputs import replacing
from starspy.system.reporting import Reporter
from starspy.text.counting import KnownEntries
from starspy.text.reading import Dataset, read_training
from starspy.text.sources import Input
from starspy.text.vocabulary import Vocabulary

KEY_SETTINGS = ["update", *flags_of(TextSettings)]  # These settings decide how a text is encoded.


def read_cached(
    source: Input, settings: Settings, threads: int, initial: Embeddings | None, folder: str, report: Reporter
) -> tuple[Dataset, Vocabulary]:
    """Return what `read_training` would, from the cache if that is current.

    Only files are cached, since a pipe cannot be recognised again.
    """
    known = KnownEntries(initial.vocabulary, bool(settings.update)) if initial else None
    if not source.is_files:
        return read_training(source, settings, threads, known, folder)
    # The same files under the same flags have one name, so a newer cache replaces the stale one.
    identity = [
        list(map(os.path.realpath, source.paths)),
        [getattr(settings, name) for name in KEY_SETTINGS],
        bool(initial),
        source.reading,
    ]
    path = os.path.join(folder, f"{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]}.corpus")
    stamp = [__version__, model_file.checksum(initial) if initial else None, *map(_stamp, source.paths)]
    with suppress(ModelError, KeyError, ValueError):
        contents = open_container(path, "cache")
        if contents and contents.metadata["stamp"] == stamp and contents.intact():
            report.note(f"reusing the encoded text in {path}")
            return _unpack(contents, source, settings, path)
    dataset, vocabulary = read_training(source, settings, threads, known, folder)
    arrays = model_file.vocabulary_arrays(vocabulary) | dataset.corpus.arrays()
    metadata = {"stamp": stamp, "words": vocabulary.words, "notes": dataset.notes, "warnings": dataset.warnings}
    try:
        with replacing(path) as [output]:
            output.write_all(container.serialise("cache", metadata, arrays))
    except OutputError as error:
        report.note(f"going on without a cache: {error}")
    return dataset, vocabulary


def _stamp(path: str) -> list[int]:
    """Return what shows that a file has changed. It includes the change time, which no program can set back."""
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _unpack(contents: container.Contents, source: Input, settings: Settings, path: str) -> tuple[Dataset, Vocabulary]:
    """Return the dataset and the vocabulary that a cache file holds."""
    dataset = Dataset(
        model_file.read_corpus(contents), source.name, contents.metadata["notes"], contents.metadata["warnings"]
    )
    return dataset, model_file.read_vocabulary(contents, settings, path)
