"""Writing a data set: the shards first, and the manifest in one last step."""

import os
from collections.abc import Mapping
from typing import Any

from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.extraction import Extraction
from jsonmill.sources.documents import as_source
from jsonmill.sources.parallel import map_parts
from jsonmill.sources.places import Place
from jsonmill.sources.source import PART_BYTES, digest
from jsonmill.storage.datasets.dataset import Dataset
from jsonmill.storage.datasets.folder import MANIFEST, Shard, check_claim, sweep
from jsonmill.storage.datasets.labels import check_unread, label_keys
from jsonmill.storage.datasets.own_code import code_fingerprint
from jsonmill.storage.datasets.runs import Runs, Writer
from jsonmill.storage.saved.arrays import pack_arrays
from jsonmill.storage.saved.container import DATASET, seal
from jsonmill.storage.saved.encoding import VERSION, Serialiser
from jsonmill.tree.errors import LabelError, StorageError, brief
from jsonmill.tree.paths import format_path


def write_dataset(
    extractor: Extractor,
    docs: Any,
    path: str | os.PathLike[str],
    label: str | None = None,
    keep_input: bool = False,
    n_jobs: int = 1,
    *,
    strict: bool = False,
    shard_bytes: int = 1 << 25,
    resume: bool = True,
    storage_options: Mapping[str, Any] | None = None,
) -> Dataset:
    """Extract documents into a folder of shards, in bounded memory, and open the result.

    A data set that is already there stays whole until the new one replaces it in one step, and
    one with no documents never does. A folder that holds anything else is refused.

    Parameters
    ----------
    extractor : Extractor
    docs : iterable of JSON values, result of `read`, or table
    path : path or URL of a folder, which every worker can reach
    label : str, optional
        The path of each document's label, which the extractor must not read.
    keep_input, n_jobs, strict
        As for `Extractor.batch`.
    shard_bytes : int
        The size of arrays at which a shard ends, which bounds a worker's memory.
    resume : bool
        Keep the shards that an unfinished call made, where its input, its extractor and all the
        code that this reaches are shown to be the same.
    storage_options : dict, optional
        Settings for fsspec's file system, such as credentials.

    Examples
    --------
    >>> from jsonmill import ExtractDict, ExtractScalar
    >>> docs = [{"age": 30, "plan": "free"}, {"age": 50}]
    >>> data = write_dataset(ExtractDict({"age": ExtractScalar()}), docs, "memory://users", "plan")
    >>> data[[1, 0]]["age"].data.tolist(), data.labels
    ([[50.0], [30.0]], ['free', None])
    """
    extractor, source, folder = checked(extractor), as_source(docs), Place.of(path, storage_options)
    if not shard_bytes >= 1:
        raise ValueError(f"shard_bytes is a positive number, not {brief(shard_bytes)}")
    if label is not None:
        check_unread(extractor, label := format_path(label_keys(label)))
    empty = Extraction(extractor, keep_input).of([]).numpy()
    serialiser = Serialiser()
    manifest = {"extractor": serialiser.encode(extractor), "empty": serialiser.encode(empty)}
    manifest["label"] = label
    constants = pack_arrays(serialiser.arrays) if serialiser.arrays else b""
    settings = (VERSION, keep_input, strict, shard_bytes)
    fingerprint = digest(manifest, constants, settings, code_fingerprint(serialiser.code))
    writer = Writer(
        folder, extractor, empty, label, keep_input, strict, shard_bytes, resume, fingerprint
    )
    if folder.is_in_memory:
        n_jobs = 1
    results = map_parts(writer, Runs(source, min(shard_bytes, PART_BYTES)), n_jobs)
    check_claim(folder)
    folder.system.makedirs(folder.path, exist_ok=True)
    shards, whole, labelled = [], Extraction(extractor, strict=strict), 0
    for receipt in (receipt for receipts in results for receipt in receipts):
        whole.report.extend(receipt.report)
        if whole.has_failed:
            break
        shards += [receipt.shard] if receipt.shard else []
        labelled += receipt.labelled
    whole.announce()
    if label is not None and shards and not labelled:
        raise LabelError(f"none of the {whole.report.documents:,} documents has a label at {label}")
    if not shards and _holds_documents(folder):
        raise StorageError(f"there are no documents, so the data set at {folder} is left as it is")
    _publish(folder, manifest, shards, constants)
    return Dataset(folder)


def _publish(
    folder: Place, manifest: dict[str, Any], shards: list[Shard], constants: bytes
) -> None:
    extra = [Shard.write(folder, constants, 0)] if constants else []
    sizes = folder.sizes() if shards else {}
    for shard in shards:
        if sizes.get(shard.file) != shard.size:
            raise StorageError(
                f"the shard {shard.file} was written, but is not in {folder}; every worker must "
                "reach that same folder, and nothing else may write there"
            )
    manifest["constants"] = extra[0].entry() if extra else None
    manifest["shards"] = [shard.entry() for shard in shards]
    (folder / MANIFEST).write(seal(DATASET, manifest, {}))
    sweep(folder, {shard.file for shard in shards + extra})


def _holds_documents(folder: Place) -> bool:
    try:
        return MANIFEST in folder.sizes() and len(Dataset(folder)) > 0
    except StorageError:  # It may be of a newer version, or partly sound.
        return True
