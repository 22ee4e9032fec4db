"""This module takes an encoder from Hugging Face apart: its word rows, its tokeniser, and the network above them.

Only safetensors are read, and no code of a model's own is run.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from starspy.errors import ModelError
from starspy.neural.encoders import TextEncoder
from starspy.system.arrays import Floats
from starspy.system.extras import require

FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "max_tokens": "max"}


class Description(NamedTuple):
    """A model keeps this as JSON, from which its network is built again."""

    config: dict[str, Any]
    pooling: str
    most_tokens: int
    opening: int  # how many of the tokeniser's marks, such as [CLS], come before a text
    closing: int


class HuggingFaceEncoder(TextEncoder):
    """A Hugging Face model reads the rows of a text's pieces, between those of its own marks."""

    def __init__(self, description: Description) -> None:
        transformers = _transformers()
        # The word rows are the model's `left` matrix, so the network's own table is made small and then dropped.
        values = description.config | {"vocab_size": (description.config.get("pad_token_id") or 0) + 1}
        with _quiet():
            config = transformers.AutoConfig.for_model(**values)
            body = _without_extras(transformers.AutoModel.from_config(config, trust_remote_code=False))
        super().__init__(config.hidden_size)
        self.body, self.description, self.most_tokens = body, description, description.most_tokens
        self.marks = nn.Parameter(torch.zeros(description.opening + description.closing, config.hidden_size))

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        opening, closing, texts = self.description.opening, self.description.closing, len(words)
        ends = opening + mask.sum(1, keepdim=True)
        words = torch.cat([self.marks[:opening].expand(texts, -1, -1), words, words[:, :1].expand(-1, closing, -1)], 1)
        places = (ends + torch.arange(closing, device=words.device))[..., None].expand(-1, -1, words.shape[2])
        words = words.scatter(1, places, self.marks[opening:].expand(texts, -1, -1))
        mask = torch.arange(words.shape[1], device=words.device) < ends + closing
        states: Tensor = self.body(inputs_embeds=words, attention_mask=mask).last_hidden_state
        if self.description.pooling == "cls":
            return states[:, 0]
        if self.description.pooling == "max":
            return states.masked_fill(~mask[..., None], -torch.inf).amax(1)
        return (states * mask[..., None]).sum(1)  # The caller scales it to length 1, so a sum serves as the mean.


class Pretrained(NamedTuple):
    """These are the parts of a downloaded encoder."""

    description: Description
    tokenizer: str  # as the tokenizers library saves it
    rows: Floats  # by the tokeniser's ids
    weights: dict[str, Floats]  # those of a HuggingFaceEncoder, by name


def open_pretrained(name: str) -> Pretrained:
    """Read the encoder in a folder or, if there is none of that name, the one that the Hugging Face Hub has."""
    transformers, folder = _transformers(), _folder_of(name)
    if not any(folder.glob("*.safetensors")):
        raise ModelError(f"{name} has no weights as safetensors; other formats can run code, so they are not read")
    try:
        with _quiet():
            if "auto_map" in _json(folder / "config.json"):
                raise ValueError("it needs code of its own, which is never run")
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            body, found = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
            )
        if body.config.is_encoder_decoder:
            raise ValueError("it is an encoder with a decoder; choose a plain encoder")
        if missing := [key for key in found["missing_keys"] if not key.startswith("pooler.")]:
            raise ValueError(f"it lacks the weights {min(missing)}")
        return _parts(folder, body, tokenizer)
    except Exception as error:  # The libraries raise errors of many kinds for a folder that they cannot read.
        raise ModelError(f"cannot use {name} as a text encoder: {_first_line(error)}") from error


def _parts(folder: Path, body: Any, tokenizer: Any) -> Pretrained:
    rows, dim = body.get_input_embeddings().weight.detach(), body.config.hidden_size
    if rows.shape[1] != dim:
        raise ValueError("its words' vectors and its output differ in length")
    encoded, options = tokenizer("a", return_special_tokens_mask=True), _json(folder / "sentence_bert_config.json")
    is_mark = torch.tensor(encoded["special_tokens_mask"]).bool()
    marks, opening = rows[torch.tensor(encoded["input_ids"])[is_mark]], int(is_mark.int().argmin())
    # Some models keep their first two positions for padding.
    positions = getattr(body.config, "max_position_embeddings", 512) // 4 * 4
    length = options.get("max_seq_length") or min(tokenizer.model_max_length, positions)
    config = {key: value for key, value in json.loads(body.config.to_json_string(False)).items() if key[0] != "_"}
    description = Description(config, _pooling(folder), length - len(marks), opening, len(marks) - opening)
    definition = json.loads(tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
    if options.get("do_lower_case"):
        steps = [{"type": "Lowercase"}, *filter(None, [definition["normalizer"]])]
        definition["normalizer"] = {"type": "Sequence", "normalizers": steps}
    weights = {f"body.{key}": value.detach() for key, value in _without_extras(body).named_parameters()}
    weights |= {"marks": marks, "projection": TextEncoder(dim).projection.detach()}
    return Pretrained(description, json.dumps(definition), rows.numpy(), {k: v.numpy() for k, v in weights.items()})


def _pooling(folder: Path) -> str:
    """Return how sentence-transformers pools this model's states. For a plain encoder, that is by their mean."""
    pooling = "mean"
    for module in _json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            config = _json(folder / module["path"] / "config.json")
            modes = [key.removeprefix("pooling_mode_") for key, on in config.items() if "mode_" in key and on is True]
            pooling = config.get("pooling_mode") or " and ".join(POOLINGS.get(mode, mode) for mode in modes)
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"it has a {kind} step, which starspy lacks")
    if pooling not in POOLINGS.values():
        raise ValueError(f"it pools by {pooling}, which starspy lacks")
    return pooling


def _without_extras(body: Any) -> nn.Module:
    """Drop the table of words, and the layer that only a classifier on the first token would use."""
    body.set_input_embeddings(nn.Identity())
    if hasattr(body, "pooler"):
        body.pooler = None
    module: nn.Module = body
    return module


def _folder_of(name: str) -> Path:
    if os.path.isdir(name):
        return Path(name)
    hub = require("huggingface_hub", "neural", "-pretrained")
    try:
        with _quiet():
            return Path(hub.snapshot_download(name, allow_patterns=FILES, ignore_patterns=["onnx/*", "openvino/*"]))
    except Exception as error:  # Its errors are those of whichever HTTP library it uses.
        raise ModelError(
            f"{name} is no folder, and no model that the Hugging Face Hub gives ({_first_line(error)}); "
            "a name there looks like sentence-transformers/all-MiniLM-L6-v2"
        ) from error


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def _transformers() -> Any:
    return require("transformers", "neural", "a pretrained encoder")


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep the libraries' notes and progress bars off standard error."""
    logging = _transformers().utils.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
