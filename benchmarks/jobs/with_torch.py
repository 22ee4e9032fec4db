"""with_torch train|predict TRAIN TEST WIDTHS FILTERS ACTIVATION: starspy's network, with its settings, in PyTorch.

Texts of like length share a batch, so that little work goes to padding. Reading the text is not timed.
"""

import random
import sys
import time
from pathlib import Path

import torch
from torch import nn

EPOCHS, BATCH, DIM = 2, 32, 100
task, train_path, test_path, widths, filters, activation = sys.argv[1:]
words: dict[str, int] = {}
labels: dict[str, int] = {}
Batch = tuple[torch.Tensor, torch.Tensor]


def read(path: str, size: int) -> list[Batch]:
    lines = []
    for tokens in map(str.split, Path(path).read_text("utf-8").splitlines()):
        label = next(token for token in tokens if token.startswith("__label__"))
        ids = [words.setdefault(token, len(words) + 1) for token in tokens if token != label]
        lines.append((torch.tensor(ids), labels.setdefault(label, len(labels))))
    lines.sort(key=lambda line: len(line[0]))
    groups = [zip(*lines[start : start + size], strict=True) for start in range(0, len(lines), size)]
    return [(nn.utils.rnn.pad_sequence(list(texts), batch_first=True), torch.tensor(tags)) for texts, tags in groups]


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(len(words) + 1, DIM, padding_idx=0, sparse=True)
        self.words.weight.data *= 0.03
        spans = map(int, widths.split(","))
        self.filters = nn.ModuleList(nn.Conv1d(DIM, int(filters), span, padding="same", bias=False) for span in spans)
        self.output = nn.Sequential(nn.Dropout(0.2), nn.Linear(int(filters) * len(self.filters), DIM, bias=False))
        self.labels = nn.Linear(DIM, len(labels), bias=False)

    def forward(self, texts: torch.Tensor) -> torch.Tensor:
        vectors, activate = self.words(texts).transpose(1, 2), getattr(torch, activation)
        maxima = torch.cat([bank(vectors).max(dim=2).values for bank in self.filters], dim=1)
        return self.labels(self.output(activate(activate(maxima))))


def accuracy(batches: list[Batch]) -> float:
    with torch.inference_mode():
        return torch.cat([network.eval()(texts).argmax(1) == tags for texts, tags in batches]).float().mean().item()


train, test = read(train_path, BATCH if task == "train" else 128), read(test_path, 128)
network = Network()
optimiser = torch.optim.Adagrad(network.parameters(), lr=0.01)
accuracy(test[:2])
began = time.perf_counter()
if task == "predict":
    accuracy(train)
    print(time.perf_counter() - began)
else:
    network.train()
    for _ in range(EPOCHS):
        for texts, tags in random.sample(train, len(train)):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(texts), tags).backward()
            optimiser.step()
    print(time.perf_counter() - began, accuracy(test))
