"""What was saved with a release gives the answers that it gave then."""

import contextlib
import io
import lzma
import pickle
import subprocess
import sys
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
DIRECTIONS = ("scalings_", "transform()")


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
                found = answer(asked[question]())
                if "LDA" in name and question in DIRECTIONS:
                    # An absent class, or two with one mean, leave a direction undetermined.
                    real = np.flatnonzero(one._result._fields.lengths[0] > 1e-12)
                    real = real[real < expected.shape[1]]
                    found, expected = found[:, real], expected[:, real]
                assert_same(found, expected, f"{stage}, {question}")


def test_a_result_stays_read_only():
    assert not pickle.loads(SAVED["0.2.0 pickle of timings"][2]).times.flags.writeable


@pytest.mark.parametrize("name", [name for name in SAVED if " csv " in name])
def test_a_file_of_timings_opens_whole(name, tmp_path):
    *_, stored, answers = SAVED[name]
    (path := tmp_path / "timings.csv").write_bytes(stored)
    (timings,) = complexity.load(path).values()
    for field in ("sizes", "times"):
        np.testing.assert_equal(getattr(timings, field), answers["as saved"][field])


def test_an_old_pca_refuses_components_that_it_did_not_resolve():
    case, _, stored, _ = SAVED["0.2.0 pickle of PCA nearly collinear"]
    with pytest.raises(ValueError, match="resolved only n_components=1"):
        pickle.loads(stored).set_params(n_components=3).partial_fit(case.rows)


@pytest.mark.parametrize("name", [name for name in SAVED if "0.2.0 pickle of ols" in name])
def test_an_old_ols_fit_refuses_what_needs_its_covariance(name):
    old = pickle.loads(SAVED[name][2])
    for fit in (old, pickle.loads(pickle.dumps(old))):
        with pytest.raises(ValueError, match="saved without its covariance: fit the data again"):
            _ = fit.cov
        with pytest.raises(ValueError, match="saved without its covariance: fit the data again"):
            fit.predict_interval(np.ones((2, fit.coef.shape[-1])))


class Recorder(pickle.Unpickler):
    def find_class(self, module, name):
        self.named.add(f"{module}.{name}")
        return super().find_class(module, name)


@pytest.mark.parametrize("name", CASES)
def test_a_pickle_names_nothing_private(name):
    thing = CASES[name].make()
    for _ in ("as made", "after use"):
        reader = Recorder(io.BytesIO(pickle.dumps(thing)))
        reader.named = set()
        assert type(reader.load()) is type(thing)
        assert {one for one in reader.named if "fastfit" in one} == {"fastfit.pickles.restore"}
        for ask in questions(thing, CASES[name]).values():
            with contextlib.suppress(ValueError, AttributeError):
                ask()


def test_a_pickle_opens_before_fastfit_is_imported():
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).n)"
    for name in ("0.2.0 pickle of Moments", "0.2.0 pickle of Scatter", "0.2.0 pickle of line"):
        run = [sys.executable, "-c", program]
        assert subprocess.check_output(run, input=SAVED[name][2]).strip() == b"24"


class OwnMoments(ff.Moments):
    pass


def test_a_subclass_keeps_its_class_and_attributes():
    state = OwnMoments().update([1, 2], [3, 5])
    state.note = "mine"
    twin = pickle.loads(pickle.dumps(state))
    assert (type(twin), twin.note, twin.n) == (OwnMoments, "mine", 2)


def test_a_pickle_of_a_later_release_asks_for_an_upgrade():
    with pytest.raises(ValueError, match="upgrade fastfit"):
        ff.pickles.restore("Moments", ff.pickles.VERSION + 1, {})
