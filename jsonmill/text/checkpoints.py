"""The files of a pretrained text model, on the Hugging Face hub or in a folder."""

import functools
import hashlib
import importlib
import json
import os
from pathlib import Path
from typing import Any, Self

import attrs
from tqdm import tqdm

from jsonmill.tree.errors import ReadError, brief

SAFETENSORS, ONNX = "model.safetensors", ("onnx/model.onnx", "model.onnx")
_SETTINGS = ("config.json", "tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json")


def library(name: str) -> Any:
    """A module that comes with the extra."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"pretrained text needs {name}: pip install 'jsonmill[text]'") from error


@attrs.frozen
class Checkpoint:
    """One state of a model. Only JSON, safetensors and ONNX files are read, and none is code.

    Attributes
    ----------
    model : str
        A name on the hub, or the absolute path of a folder.
    revision : str
        A commit on the hub, or a digest of the folder's files.
    """

    model: str
    revision: str

    @classmethod
    def find(cls, model: str, revision: str | None) -> Self:
        """The state of a folder now, or that of a branch, a tag or a commit on the hub."""
        if os.path.isdir(model):
            folder = os.path.abspath(model)
            return cls(folder, revision or _digest(folder))
        if os.path.isabs(model) or model.startswith((".", "~")) or model.count("/") > 1:
            raise ReadError(f"there is no folder {model!r}, nor is that a name on the hub")
        # The hub's client keeps each commit in a folder of that name.
        return cls(model, cls(model, revision or "main").needed("config.json").parent.name)

    def check(self) -> None:
        """Refuse a folder that is not as it was, whose embeddings would mean other things."""
        if os.path.isabs(self.model) and _digest(self.model) != self.revision:
            raise ReadError(
                f"the text model in {self.model} is gone or has changed; put it back, or point to "
                "a copy with extractor.evolve(model=folder)"
            )

    def file(self, name: str) -> Path | None:
        """Where a file is, after downloading it if need be. None if the model has no such file."""
        path = Path(self.model if os.path.isabs(self.model) else self._snapshot(name), name)
        return path if path.is_file() else None

    def _snapshot(self, name: str) -> str:
        # The client keeps each commit's list of files, so it asks the hub only for what it lacks.
        download = library("huggingface_hub").snapshot_download
        wanted = ["config.json", name]  # It complains if no file matches.
        try:
            return download(
                self.model, revision=self.revision, allow_patterns=wanted, tqdm_class=_SlowOnly
            )
        except (OSError, ValueError) as error:
            raise ReadError(f"cannot fetch the text model {self.model!r}: {error}") from error

    def needed(self, name: str) -> Path:
        """`file`, for one that must be there."""
        if (path := self.file(name)) is None:
            raise ReadError(f"the text model {self.model!r} has no {name}")
        return path

    def settings(self, name: str) -> Any:
        """The content of a JSON file, which is empty if the model lacks it."""
        path = self.file(name)
        return {} if path is None else json.loads(path.read_bytes())

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        """The architecture."""
        return json.loads(self.needed("config.json").read_bytes())

    @property
    def width(self) -> int:
        """The numbers in an embedding."""
        for name in ("hidden_size", "dim", "d_model"):
            if name in self.config:
                return int(self.config[name])
        raise ReadError(f"{self.model!r} is no text encoder: its config is {brief(self.config)}")


class _SlowOnly(tqdm):
    """A progress bar that small files and cached ones never show."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"delay": 1, "leave": False})

    def refresh(self, *arguments: Any, **options: Any) -> None:
        if self.format_dict["elapsed"] >= 1:
            super().refresh(*arguments, **options)


def _digest(folder: str) -> str:
    state = hashlib.sha256()
    for name in (*_SETTINGS, SAFETENSORS, *ONNX):
        if (path := Path(folder, name)).is_file():
            with path.open("rb") as file:
                state.update(hashlib.file_digest(file, "sha256").digest())
    return state.hexdigest()[:32]
