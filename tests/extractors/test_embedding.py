import json
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

import jsonmill as jm
from jsonmill.extractors.embedding import with_embedding
from jsonmill.text.embedder import embedder

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["The parcel came late.", "My delivery was delayed", "Whales sing", "né \ud83d", ""]


@pytest.fixture(scope="module")
def embedding():
    return jm.ExtractEmbedding(MODEL)


@pytest.fixture
def folder(embedding, tmp_path):
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).symlink_to(Path(huggingface_hub.hf_hub_download(MODEL, name)).resolve())
    return tmp_path


@pytest.fixture
def calls(embedding, monkeypatch):
    shared = embedder(embedding.model, embedding.revision, "cpu")
    seen, forward = [], shared._forward
    monkeypatch.setattr(shared, "_forward", lambda ids: seen.append(ids) or forward(ids))
    return seen


def test_texts_of_like_meaning_lie_close(embedding):
    late, delayed, whales, *_ = vectors = embedding.batch(TEXTS).to_dense()
    assert vectors.shape == (5, 384) and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert late @ delayed > 0.5 > 0.2 > late @ whales


def test_torch_gives_what_the_exported_model_gives_in_onnx_runtime(folder):
    pytest.importorskip("onnxruntime")
    exported = jm.ExtractEmbedding("Xenova/all-MiniLM-L6-v2")
    assert np.allclose(
        exported.batch(TEXTS).data, jm.ExtractEmbedding(folder).batch(TEXTS).data, atol=1e-5
    )


def test_the_laws(embedding):
    jm.testing.check_extractor(embedding, TEXTS)


def test_each_distinct_string_is_embedded_once_and_never_in_fit(embedding, calls):
    docs = [{"a": text, "b": text} for text in ["only here", "here only"] * 3]
    tree = jm.ExtractDict({"a": embedding, "b": embedding}).fit(docs)
    assert not calls
    assert tree.batch(docs)[0] == tree(docs[0])
    assert len(calls) == 2


def test_a_long_text_is_cut_where_the_model_says(embedding, calls):
    embedding("word " * 1_000_000)
    assert [ids.shape for ids in calls] == [(1, 256)]


def test_a_saved_file_names_the_commit_and_opens_without_the_hub(embedding, tmp_path):
    jm.save(embedding, path := tmp_path / "e.jm")
    assert len(embedding.revision) == 40 and path.stat().st_size < 2000
    assert jm.load(path)("hello") == embedding("hello")
    code = "import sys, jsonmill; jsonmill.load(sys.argv[1])(None); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"huggingface_hub", "torch"} & set(loaded)


def test_a_folder_gives_the_same_and_a_batch_changes_no_bit(embedding, folder):
    local = jm.ExtractEmbedding(folder)
    alone = np.concatenate([local(text).data for text in TEXTS])
    embedder.cache_clear()
    assert np.array_equal(alone, local.batch(TEXTS).data)
    assert np.allclose(alone, embedding.batch(TEXTS).data, atol=1e-5)


def test_a_folder_that_has_changed_is_refused(folder):
    local = jm.ExtractEmbedding(folder)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    with pytest.raises(jm.ReadError, match="has changed"):
        local("text")


def test_a_step_that_would_need_other_code_is_refused(folder):
    (folder / "modules.json").write_text(json.dumps([{"type": "custom.Projection"}]))
    with pytest.raises(jm.ReadError, match="Projection"):
        jm.ExtractEmbedding(folder)("text")


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(jm.ReadError, match="no folder"):
        jm.ExtractEmbedding(tmp_path / "absent")
    with pytest.raises(jm.ReadError, match=r"no config\.json"):
        jm.ExtractEmbedding(tmp_path)


@pytest.mark.parametrize("rules", [jm.RULES, jm.RICH_RULES], ids=["plain", "rich"])
def test_prose_alone_gains_the_view(embedding, rules):
    docs = [
        {"name": f"n-{i}", "notes": [f"it was the {i}th time that it broke"]} for i in range(12)
    ]
    plain = jm.suggest_extractor(jm.infer_schema(docs), rules=rules)
    tree = with_embedding(plain, MODEL).fit(docs)
    assert tree["notes[*]"].views["embedding"] == embedding
    assert tree["name"] == plain.fit(docs)["name"]
    assert jm.build_model(tree, dim=8)(tree.batch(docs[:2])).shape == (2, 8)
    with pytest.warns(UserWarning, match="no path holds prose"):
        assert with_embedding(plain.drop("notes"), MODEL) == plain.drop("notes")


def test_a_folder_without_a_model_is_refused_even_where_there_is_no_prose(tmp_path):
    with pytest.raises(jm.ReadError, match=r"no config\.json"):
        with_embedding(jm.ExtractScalar(), tmp_path)
