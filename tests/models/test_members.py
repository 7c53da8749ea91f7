"""Members, standardised bags, and the blend that held-out documents decide."""

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss
from torch.optim.optimizer import register_optimizer_step_post_hook

import jsonmill as jm

SMALL = {"dim": 64, "random_state": 0}


def noisy(count, seed):
    """Documents of many random tags. Only the first tag says something, and only a little."""
    rng = np.random.default_rng(seed)
    tags = rng.integers(150, size=(count, 8))
    docs = [
        {"first": int(row[0] % 2), "tags": ["abcdefghijkl"[t % 12] * (1 + t // 12) for t in row]}
        for row in tags
    ]
    return docs, (tags[:, 0] % 2) ^ (rng.random(count) < 0.35)


def test_probabilities_stay_honest_on_noisy_labels():
    (docs, y), (later, truth) = noisy(400, 0), noisy(1500, 1)
    fitted = jm.JsonClassifier(**SMALL).fit(docs, y)
    assert log_loss(truth, fitted.predict_proba(later)) < np.log(2) + 0.02


def test_held_out_loss_is_of_documents_that_a_member_never_saw():
    docs = [{"name": f"{'abcdefghij'[i % 10]}{'klmnopqrst'[i // 10]}"} for i in range(100)]
    y = np.random.default_rng(0).permutation(100) % 2
    tokens = jm.ExtractDict({"name": jm.ExtractCategorical([doc["name"] for doc in docs])})
    history = jm.JsonClassifier(extractor=tokens, dropout=0, **SMALL).fit(docs, y).history_
    assert history["loss"][-1] < 0.2 and history["held_out"][-1] > 0.6


def test_ctrl_c_leaves_the_best_checked_model():
    docs, y = [{"a": [i % 2, i % 5]} for i in range(60)], np.arange(60) % 2
    steps = []

    def spoil(optimizer, *_):
        steps.append(None)
        if len(steps) == 150:
            for parameter in (p for group in optimizer.param_groups for p in group["params"]):
                parameter.data.zero_()
            raise KeyboardInterrupt

    with register_optimizer_step_post_hook(spoil), pytest.warns(UserWarning) as caught:
        fitted = jm.JsonClassifier(**SMALL).fit(docs, y)
    assert any("interrupted" in str(each.message) for each in caught)
    assert fitted.score(docs, y) == 1


@pytest.mark.parametrize("members", [1, 2])
def test_standardising_centres_the_pooled_bags_and_is_saved(members, tmp_path):
    extractor = jm.ExtractArray(jm.ExtractScalar())
    x = extractor.batch([list(range(i % 5, 6 + i)) for i in range(30)])
    model = jm.build_model(extractor, dim=8, outputs=1, members=members, standardised=True)
    seen = []
    hook = model["$"].pooling.register_forward_hook(lambda *call: seen.append(call[2]))
    model.standardise(x)
    hook.remove()
    scaling = model["$"].standardiser
    scaled = seen[0].view(members, len(x), -1) * scaling.scale + scaling.shift
    assert scaled.mean(1).abs().max() < 1e-4 and scaled[..., -1].std() > 1
    jm.save(model, tmp_path / "model.jm")
    assert torch.equal(jm.load(tmp_path / "model.jm")(x), model(x))
    with pytest.raises(ValueError, match="standardised=True"):
        jm.build_model(extractor).standardise(x)
