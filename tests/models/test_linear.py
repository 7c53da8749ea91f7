"""Documents as sparse rows."""

import torch

from jsonmill.models import Flattener
from tests.models.cases import EXTRACTOR, assert_alike, built, orders

X = EXTRACTOR.batch(orders(30))


def test_a_flattener_gives_the_rows_that_the_linear_branch_reads():
    model, flattener = built(outputs=2, linear=True), Flattener(EXTRACTOR)
    rows = torch.from_numpy(flattener(X).toarray())
    assert rows.shape == (30, flattener.width)
    assert_alike(rows @ model.linear.table.weight, model(X, separate=True)[1, 0])
