"""What was pickled with a release gives the answers that it gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from saved.making import answers

SAVED = pickle.loads(Path(__file__).with_name("0.1.0.pickle").read_bytes())


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected:
            assert_same(found[name], expected[name])
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12)
    else:
        np.testing.assert_equal(found, expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", SAVED)
def test_a_pickle_of_the_first_release(name, backend):
    stored, expected = SAVED[name]
    assert_same(answers(name, pickle.loads(stored)), expected)


def test_a_result_stays_read_only():
    assert not pickle.loads(SAVED["timings"][0]).times.flags.writeable
