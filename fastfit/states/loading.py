"""Read a saved state of any kind."""

from typing import Any

from fastfit.states.archive import FilePath, read_state
from fastfit.states.moments import Moments
from fastfit.states.pairwise import Pairwise
from fastfit.states.scatter import Scatter


def load(path: FilePath) -> Any:
    """The state that `save` wrote. Nothing in the file is run as code.

    Examples
    --------
    >>> import fastfit as ff
    >>> ff.Moments().update([0, 1, 2], [1, 3, 5]).save("state.npz")
    >>> print(ff.linregress(ff.load("state.npz")).slope)
    2.0
    """
    kind, arrays = read_state(path)
    kinds: dict[str, Any] = {"Moments": Moments, "Pairwise": Pairwise, "Scatter": Scatter}
    try:
        return kinds[kind]._from_arrays(arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} holds a damaged {kind!r} state: {error!r}") from error
