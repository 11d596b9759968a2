"""What was saved with a release gives the answers that it gave then."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from saved.making import CASES, answer, questions, stages

import fastfit as ff
from fastfit import complexity

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

SAVED = {
    f"{path.stem} {form} of {name}": (CASES[name], form, stored, answers)
    for path in sorted(Path(__file__).parent.glob("*.xz"))
    for name, (saved, answers) in pickle.loads(lzma.decompress(path.read_bytes())).items()
    for form, stored in saved.items()
}


def assert_same(found, expected, where):
    if isinstance(expected, dict):  # a later release may have more fields
        for name in expected:
            assert_same(found[name], expected[name], f"{where}, {name}")
    elif (values := np.asarray(expected)).dtype.kind == "f":
        assert np.shape(found) == values.shape, where
        rounding = 1e-13 * np.abs(values[np.isfinite(values)]).max(initial=0)
        np.testing.assert_allclose(found, values, 1e-7, rounding, err_msg=where)
    else:
        np.testing.assert_equal(found, expected, where)


@pytest.mark.parametrize("name", [name for name in SAVED if " csv " not in name])
def test_it_opens_whole(name, tmp_path):
    case, form, stored, answers = SAVED[name]
    (path := tmp_path / "saved").write_bytes(stored)
    with path.open("rb") as file:
        thing = ff.load(path) if form == "npz" else pickle.load(file)
    for opened in (thing, pickle.loads(pickle.dumps(thing))):
        for stage, one in stages(opened, case).items():
            asked = questions(one, case)
            for question, expected in answers[stage].items():
                assert_same(answer(asked[question]()), expected, f"{stage}, {question}")


def test_a_result_stays_read_only():
    assert not pickle.loads(SAVED["0.2.0 pickle of timings"][2]).times.flags.writeable


@pytest.mark.parametrize("name", [name for name in SAVED if " csv " in name])
def test_a_file_of_timings_opens_whole(name, tmp_path):
    *_, stored, answers = SAVED[name]
    (path := tmp_path / "timings.csv").write_bytes(stored)
    (timings,) = complexity.load(path).values()
    for field in ("sizes", "times"):
        np.testing.assert_equal(getattr(timings, field), answers["as saved"][field])
