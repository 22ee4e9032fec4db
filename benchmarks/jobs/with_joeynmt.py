"""with_joeynmt train|generate DATA FOLDER: JoeyNMT's Transformer, of the size of starspy's, on Multi30k.

Training stops at the first check of the validation pairs that gives BLEU 30. The checks are not timed.
"""

import sys
import time
from pathlib import Path

import sacrebleu
import sentencepiece
import torch
from joeynmt.config import parse_global_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager

task, data, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
folder.mkdir(exist_ok=True)
SPLITS = {"train": "train", "dev": "valid", "test": "test"}
pairs = {
    split: [line.split("\t") for line in (data / f"multi30k.{name}.txt").read_text("utf-8").splitlines()]
    for split, name in SPLITS.items()
}
began = time.perf_counter()
if task == "train":
    texts = (text for pair in pairs["train"] for text in pair)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts,
        model_prefix=folder / "pieces",
        vocab_size=6000,
        model_type="bpe",
        minloglevel=2,
        hard_vocab_limit=False,
    )
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "pieces.model"))
    (folder / "vocabulary").write_text("\n".join(map(pieces.id_to_piece, range(3, len(pieces)))), "utf-8")
    for split, lines in pairs.items():
        for language, side in zip(("de", "en"), zip(*lines, strict=True), strict=True):
            spelt = map(" ".join, pieces.encode(list(side), out_type=str))
            (folder / f"{split}.{language}").write_text("\n".join(spelt) + "\n", "utf-8")

side = {"level": "word", "voc_file": str(folder / "vocabulary")}
stack = {"type": "transformer", "num_layers": 2, "num_heads": 4, "hidden_size": 256, "ff_size": 512, "dropout": 0.1}
stack |= {"layer_norm": "pre", "embeddings": {"embedding_dim": 256, "scale": True}}
schedule = {"scheduling": "warmupinversesquareroot", "learning_rate": 0.002, "learning_rate_warmup": 200}
config = {
    "name": "multi30k",
    "model_dir": str(folder),
    "use_cuda": False,
    "data": {"dataset_type": "plain", "src": side | {"lang": "de"}, "trg": side | {"lang": "en"}}
    | {split: str(folder / split) for split in SPLITS},
    "model": {"initializer": "xavier_uniform", "embed_initializer": "xavier_uniform", "encoder": stack}
    | {"decoder": stack, "tied_embeddings": True, "tied_softmax": True},
    "training": {"batch_size": 64, "epochs": 30, "label_smoothing": 0.1, "adam_betas": [0.9, 0.98], **schedule}
    | {"normalization": "tokens", "clip_grad_norm": 1.0, "validation_freq": 200, "learning_rate_min": 1e-8},
    "testing": {"batch_size": 128, "beam_size": 5, "beam_alpha": 1.0, "max_output_length": 100},
}
settings = parse_global_args(config, rank=0, mode="train")
model, training, validation, test = prepare(settings, rank=0, mode="train")


def bleu(split: str, dataset: object) -> float:
    written = predict(model, dataset, settings.device, 0, args=settings.test, autocast=settings.autocast)[3]
    texts = ["".join(tokens).removesuffix("</s>").replace("\u2581", " ").strip() for tokens in written]
    return sacrebleu.corpus_bleu(texts, [[pair[1] for pair in pairs[split]]], force=True).score


class UntilGoodEnough(TrainManager):
    untimed = 0.0

    def _validate(self, valid_data: object) -> None:
        if self.stats.steps >= 1000:  # It is far from the mark before that.
            paused = time.perf_counter()
            self.stats.is_max_update = (score := bleu("dev", valid_data)) >= 30
            model.train()
            self.untimed += time.perf_counter() - paused
            print(f"step {self.stats.steps}: BLEU {score:.1f}", file=sys.stderr)


if task == "train":
    trainer = UntilGoodEnough(
        model=model, model_dir=folder, device=settings.device, n_gpu=0, rank=0, num_workers=0,
        autocast=settings.autocast, seed=settings.seed, train_args=settings.train, dev_args=settings.test,
    )  # fmt: skip
    trainer.train_and_validate(training, validation)
    seconds = time.perf_counter() - began - trainer.untimed
    torch.save(model.state_dict(), folder / "weights")
    print(seconds, bleu("test", test))
else:
    model.load_state_dict(torch.load(folder / "weights"))
    began = time.perf_counter()
    score = bleu("test", test)
    print(time.perf_counter() - began, score)
