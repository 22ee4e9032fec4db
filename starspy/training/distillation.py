"""This module turns a pretrained encoder into plain rows, one for each word, from which a bag model can start."""

from dataclasses import replace

import numpy as np

from starspy.config.schema import Options, Overrides, Settings
from starspy.errors import InputError, SettingError, counted
from starspy.formats.overrides import with_runtime
from starspy.model.embeddings import Embeddings
from starspy.system.arrays import Floats, new_matrix
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.text.counting import KnownEntries, choose_entries
from starspy.text.lines import Block
from starspy.text.names import Names, encode
from starspy.text.reading import FirstPass
from starspy.text.sources import Input
from starspy.text.tokeniser import prepared
from starspy.text.vocabulary import Vocabulary
from starspy.training.pretrained import pretrained_model

ROW_LENGTH = 0.3  # This leaves a row room to grow under the default -norm.
COMMON_SHARE = 0.01  # A word that is this share of the text gets a row of half that length.
MOST_OWN_WORDS = 30_000


def distillation_settings(overrides: Overrides, options: Options) -> Settings:
    """Return the settings by which the text is read, which are those that `train` would choose for it."""
    return Settings(**{"tokenizer": "words" if options.text_column else Settings.tokenizer, **overrides})


def distill(name: str, text: Input, overrides: Overrides, options: Options, report: Reporter) -> Embeddings:
    """Return a model with a row for each word of the text, and for the words that the encoder has as whole pieces."""
    settings = distillation_settings(overrides, options)
    counted_types = FirstPass(text.blocks(), settings, thread_count(options.thread), None).counted
    if not choose_entries(counted_types, settings, None)[0].words:
        raise InputError(f"{text.name} has no word{' that occurs -minCount times' * (settings.min_count > 1)}")
    encoder = with_runtime(pretrained_model(name, {"label": settings.label}), options.runtime)
    if (dim := overrides.get("dim", encoder.settings.dim)) > encoder.settings.dim:
        raise SettingError(f"-dim can be at most the encoder's own, {encoder.settings.dim}")
    found, _ = choose_entries(counted_types, settings, KnownEntries(_own_words(encoder, settings), True))
    words = found.names_of(np.arange(found.words))
    report.note(f"embedding {counted(found.words, 'word')}")
    bags = encoder.encode(Block(words.text.tobytes(), len(words), text.name, 1)).corpus.merged()
    vectors = _principal(encoder.embed_left(bags)[:, : encoder.settings.dim], dim)
    counts = found.counts[: found.words]
    lengths = ROW_LENGTH * COMMON_SHARE / (COMMON_SHARE + counts / counts.sum())
    rows = new_matrix(len(words), dim)
    rows[:, :dim] = vectors * (lengths / np.maximum(np.linalg.norm(vectors, axis=1), 1e-12))[:, None]
    return Embeddings(replace(settings, dim=dim, min_count=1), Vocabulary.of(words, counts, len(words)), rows, rows)


def _own_words(encoder: Embeddings, settings: Settings) -> Vocabulary:
    """Return the encoder's first pieces that are words, which a query may have though the text lacks them."""
    assert encoder.vocabulary.splitter
    pieces = encoder.vocabulary.splitter.tokenizer.decode_batch([[id] for id in range(encoder.vocabulary.words)])
    text = " ".join([piece for piece in map(str.strip, pieces) if piece.isalpha()][:MOST_OWN_WORDS])
    words = prepared(encode(text + "\n"), settings).split()
    words = [word for word in dict.fromkeys(words) if not word.startswith(encode(settings.label))]
    return Vocabulary.of(Names.of(words), np.zeros(len(words), np.int64), len(words))


def _principal(vectors: Floats, dim: int) -> Floats:
    """Return the vectors less their mean, which all words share, and along only their `dim` main directions."""
    centred: Floats = vectors - vectors.mean(axis=0)
    return centred if dim == centred.shape[1] else centred @ np.linalg.eigh(centred.T @ centred)[1][:, : -dim - 1 : -1]
