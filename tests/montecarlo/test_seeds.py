import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from fastfit.montecarlo.seeds import chunk_generator, draw_key


def test_a_seed_gives_the_key_of_its_generator():
    for seed in [*range(200), 2**32 - 1, 2**32, 2**63, 2**64 - 1, 2**64, np.int64(3)]:
        assert draw_key(seed) == np.random.default_rng(seed).integers(-(2**63), 2**63)


def test_a_chunk_is_seeded_and_spawns_as_in_numpy(backend):
    seed = np.array([2**64 - 5, 10, 300], np.uint64).view(np.uint32)
    ours, theirs = chunk_generator(-5, 10, 300), np.random.Generator(np.random.SFC64(seed))
    for draw in (
        lambda g: g.laplace(size=400),
        lambda g: g.normal(),
        lambda g: g.normal(1, 2, (3, 4)),
        lambda g: g.normal(np.arange(400), 2, (2, 400)),
        lambda g: g.standard_normal(400, np.float32),
        lambda g: g.standard_normal(out=np.empty(400)),
        lambda g: g.spawn(2)[1].random(3),
        lambda g: g.spawn(1)[0].random(3),
        lambda g: g.bit_generator.seed_seq.entropy,
        lambda g: copy.deepcopy(g).bit_generator.seed_seq.n_children_spawned,
        np.errstate(all="raise")(lambda g: g.normal(0, 1e308, 400)),
        np.errstate(all="raise")(lambda g: g.normal(0, 1e-310, 400)),
    ):
        assert_array_equal(draw(ours), draw(theirs), strict=True)


def test_arrays_of_normals_are_normal_fresh_and_follow_the_state(backend):
    generator = chunk_generator(1, 2, 3)
    twin = copy.deepcopy(generator)
    first, second = generator.standard_normal((5, 4001)), generator.normal(3, 2, (5, 4001))
    assert_array_equal(twin.standard_normal((5, 4001)), first)
    rows = np.vstack([first, (second - 3) / 2])
    assert stats.kstest(rows.ravel(), "norm").pvalue > 0.001
    assert np.abs(np.triu(np.corrcoef([*rows, *rows**2]), 1)).max() < 4.5 / np.sqrt(4001)
    with pytest.raises(ValueError, match="scale"):
        generator.normal(0, -1, 400)
