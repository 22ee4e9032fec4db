"""A job reads the pairs and learns their vocabulary. The trainer of embeddings then runs the epochs, and saves."""

from dataclasses import replace
from importlib import import_module

from starspy.config.run import Source
from starspy.config.schema import Options, Overrides
from starspy.errors import counted
from starspy.formats.overrides import check_device
from starspy.model.embeddings import Embeddings
from starspy.seq2seq.pairs import read_pairs
from starspy.seq2seq.pieces import learn_vocabulary
from starspy.seq2seq.settings import by_data, choose_settings
from starspy.seq2seq.worker import PairConfig
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.text.inputs import Wanted, open_inputs
from starspy.training.backends.threads import ThreadBackend
from starspy.training.checkpoint import checkpoint_for
from starspy.training.parameters import allocate, require_memory, shared_rows
from starspy.training.preflight import check_files
from starspy.training.trainer import Trainer


def train(source: Source, overrides: Overrides, options: Options, report: Reporter) -> Embeddings:
    """Train a translator on the pairs, and save it if the options name a file."""
    options, settings = replace(options, tsv=False), choose_settings(overrides, options.given_columns)
    wanted = [Wanted(source, "examples"), Wanted(options.validation_file, "examples", "the given validation text")]
    text, held_out = open_inputs(wanted, settings, options)
    assert text
    check_files(options, [*text.paths, *(held_out.paths if held_out else [])])
    import_module("starspy.neural")
    check_device(settings, options.runtime)
    checkpoint, blocks = checkpoint_for(options, report), list(text.blocks())
    vocabulary = learn_vocabulary(blocks, settings, thread_count(options.thread))
    pairs = read_pairs(blocks, text.name, vocabulary, settings, report)
    longest, lines = int(pairs.corpus.bags.sizes[1::2].max()), pairs.corpus.lines
    settings = replace(settings, **by_data(lines, settings, overrides), longest_target=longest)
    if checkpoint:
        checkpoint.check_settings(settings)
    validation = None
    if held_out:
        unseen = read_pairs(held_out.blocks(), held_out.name, vocabulary, settings, report)
        validation = PairConfig.of(unseen, settings.batch_size, options.runtime)
    tokens = counted(vocabulary.words, "piece" if settings.subwords else "word")
    report.note(f"training on {counted(lines, 'pair')} and {tokens}")
    require_memory(6 * shared_rows(vocabulary, settings), settings, 0, 0)
    backend = ThreadBackend(
        PairConfig.of(pairs, settings.batch_size, options.runtime), allocate(vocabulary, settings), 1
    )
    model = Trainer(backend, None, options, report, validation, checkpoint=checkpoint).train()
    return replace(model, runtime=options.runtime)
