"""BERT's forward pass in plain torch, on the weights of a checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional


class Bert:
    """Gives the last hidden states, of shape (texts, pieces, width), for ids without padding."""

    def __init__(self, weights: Path, config: Mapping[str, Any], device: str) -> None:
        self._device, self._config = device, config
        self._weights = {
            _plain_name(name): tensor.to(device, torch.float32)
            for name, tensor in load_file(weights).items()
        }
        # On some processors, oneDNN multiplies faster than torch's default.
        if device == "cpu" and torch.backends.mkldnn.is_available():
            for name, tensor in self._weights.items():
                if name.startswith("encoder.") and tensor.ndim == 2:
                    self._weights[name] = tensor.to_mkldnn()

    @torch.inference_mode()
    def __call__(self, ids: np.ndarray) -> np.ndarray:
        pieces, weights = torch.from_numpy(ids).to(self._device), self._weights
        x = weights["embeddings.word_embeddings.weight"][pieces]
        x += weights["embeddings.token_type_embeddings.weight"][0]
        x += weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        x = self._norm(x, "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            x = self._added(x, self._attend(x, layer), f"{layer}.attention.output")
            wide = functional.gelu(self._linear(x, f"{layer}.intermediate.dense"))
            x = self._added(x, wide, f"{layer}.output")
        return x.cpu().numpy()

    def _attend(self, x: torch.Tensor, layer: str) -> torch.Tensor:
        query, key, value = (
            self._linear(x, f"{layer}.attention.self.{part}")
            .unflatten(2, (self._config["num_attention_heads"], -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    def _added(self, x: torch.Tensor, change: torch.Tensor, block: str) -> torch.Tensor:
        return self._norm(x + self._linear(change, f"{block}.dense"), block)

    def _linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.linear(x.to_mkldnn() if weight.is_mkldnn else x, weight, bias).to_dense()

    def _norm(self, x: torch.Tensor, block: str) -> torch.Tensor:
        weight, bias = (self._weights[f"{block}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return functional.layer_norm(x, weight.shape, weight, bias, epsilon)


def usable(device: str) -> str:
    """A device if this machine has it, and else the CPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return device if accelerator and accelerator.type == torch.device(device).type else "cpu"


def _plain_name(name: str) -> str:
    """A weight's name, without the prefix of a task's head or the spelling of early checkpoints."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
