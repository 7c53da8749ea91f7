"""Texts as the vectors of a pretrained sentence encoder."""

import functools
import hashlib
import os
import threading
import unicodedata
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from jsonmill.text.checkpoints import ONNX, SAFETENSORS, Checkpoint, library
from jsonmill.tree.errors import ReadError

#: From ids of shape (texts, pieces) to the last hidden states.
type Forward = Callable[[np.ndarray], np.ndarray]

_REMEMBERED_BYTES = 1 << 27
_ACCELERATOR_BATCH = 64
_BERT = ("bert", "gelu", "absolute")
# No piece is nearly this long, so the rest of a text would be tokenised only to be cut off.
_CHARACTERS_PER_PIECE = 32


class Embedder:
    """Embeds texts, and remembers the latest results. `embedder` shares one within a process."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        checkpoint.check()
        self._width, self._takes_first = checkpoint.width, _pools_first(checkpoint)
        longest = min(checkpoint.config.get("max_position_embeddings", 512), 512)
        stated = checkpoint.settings("sentence_bert_config.json").get("max_seq_length")
        self._longest = stated or longest
        tokenizers = library("tokenizers")
        tokenizer = tokenizers.Tokenizer.from_file(checkpoint.needed("tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(self._longest)
        self._tokenizer = tokenizer.compile()
        self._forward, self._batch = _forward(checkpoint, device)
        self._known: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, texts: list[str]) -> np.ndarray:
        """A float32 row of length 1 for each text."""
        cleaned = list(map(self._cleaned, texts))
        keys = [hashlib.blake2b(text, digest_size=16).digest() for text in cleaned]
        with self._lock:
            known = self._known
            new = {key: text.decode() for key, text in zip(keys, cleaned) if key not in known}
            known.update(self._embed(new))
            vectors = np.array([known[key] for key in keys], np.float32).reshape(-1, self._width)
            for key in keys:
                known.move_to_end(key)
            while len(known) * self._width * 4 > _REMEMBERED_BYTES:
                known.popitem(last=False)
        return vectors

    def _cleaned(self, text: str) -> bytes:
        start = text.strip()[: self._longest * _CHARACTERS_PER_PIECE]
        # Tokenizers refuse a lone surrogate.
        return unicodedata.normalize("NFC", start).encode(errors="ignore")

    def _embed(self, texts: dict[bytes, str]) -> Iterator[tuple[bytes, np.ndarray]]:
        by_length = defaultdict(list)
        for key, text in texts.items():
            ids = self._tokenizer.encode(text).ids
            by_length[len(ids)].append((key, ids))
        with tqdm(desc="Embedding", total=len(texts), unit=" texts", leave=False, delay=1) as bar:
            for batch in (b for alike in by_length.values() for b in batched(alike, self._batch)):
                keys, ids = zip(*batch)
                states = self._forward(np.array(ids, np.int64))
                pooled = states[:, 0] if self._takes_first else states.mean(1)
                yield from zip(keys, pooled / np.linalg.norm(pooled, axis=1, keepdims=True))
                bar.update(len(batch))


@functools.lru_cache(maxsize=2)
def embedder(model: str, revision: str, device: str) -> Embedder:
    """The embedder of a `Checkpoint`, whose weights are fetched and read at the first call."""
    return Embedder(Checkpoint(model, revision), device)


def _pools_first(checkpoint: Checkpoint) -> bool:
    """Whether a text's vector is its first piece's, and not the mean over its pieces."""
    steps = {module["type"].rpartition(".")[2] for module in checkpoint.settings("modules.json")}
    pooling = checkpoint.settings("1_Pooling/config.json")
    modes = {name.removeprefix("pooling_mode_") for name, on in pooling.items() if on is True}
    modes = (modes | {pooling.get("pooling_mode")}) - {"include_prompt", None}
    first, mean = {"cls", "cls_token"}, {"mean", "mean_tokens"}
    if odd := (steps - {"Transformer", "Pooling", "Normalize"}) | (modes - first - mean):
        raise ReadError(
            f"the text model {checkpoint.model!r} needs the unsupported step {min(odd)}"
        )
    return bool(modes & first)


def _forward(checkpoint: Checkpoint, device: str) -> tuple[Forward, int]:
    """The network, and how many texts it takes at once.

    On the CPU that is one, or the rounding of a vector would depend on the rest of its batch.
    """
    # On the CPU, ONNX Runtime takes about half of torch's time.
    graphs = filter(None, map(checkpoint.file, ONNX))
    if device == "cpu" and find_spec("onnxruntime") and (graph := next(graphs, None)):
        return _onnx_forward(graph), 1
    if _is_bert(checkpoint.config) and (weights := checkpoint.file(SAFETENSORS)):
        from jsonmill.text.transformer import Bert, usable

        device = usable(device)
        return Bert(
            weights, checkpoint.config, device
        ), 1 if device == "cpu" else _ACCELERATOR_BATCH
    if graph := next(graphs, None):
        return _onnx_forward(graph), 1
    raise ReadError(
        f"the text model {checkpoint.model!r} is neither a BERT with {SAFETENSORS}, "
        f"nor does it have {ONNX[0]}; export it to ONNX"
    )


def _is_bert(config: Mapping[str, Any]) -> bool:
    positions = config.get("position_embedding_type", "absolute")
    return (config.get("model_type"), config.get("hidden_act"), positions) == _BERT


def _onnx_forward(graph: Path) -> Forward:
    runtime = library("onnxruntime")
    options = runtime.SessionOptions()
    # This is how joblib shares the cores among workers. With 0, the runtime takes them all.
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or 0)
    session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]

    def forward(ids: np.ndarray) -> np.ndarray:
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        return session.run(None, {name: given[name] for name in names})[0]

    return forward
