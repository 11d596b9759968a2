"""The one table of cases and peers."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

BACKENDS = ("numba", "c")


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[np.random.Generator], dict[str, Callable[[], object]]]
    peers: tuple[str, ...]
    target: float
    is_main: bool  # whether it has a target of its own against other libraries
    rtol: float
    atol: float

    @property
    def against_itself(self):
        """Whether the peer is fastfit too, through another door; it then runs on each backend."""
        return self.peers[0].startswith("fastfit")

    def runs(self):
        """(contender, backend) in running order: fastfit first, to set the answer."""
        own = ["fastfit", *self.peers] if self.against_itself else ["fastfit"]
        others = [] if self.against_itself else [(peer, None) for peer in self.peers]
        return [(name, backend) for name in own for backend in BACKENDS] + others


CASES: dict[str, Case] = {}


def case(name, *, peers, target=None, rtol=1e-7, atol=0.0):
    """Register `build(rng)`, which makes the data and returns a call for fastfit and each peer."""

    def register(build):
        if name in CASES:
            raise ValueError(f"two cases are named {name!r}")
        is_main = target is not None and not peers[0].startswith("fastfit")
        CASES[name] = Case(name, build, tuple(peers), target or 2.0, is_main, rtol, atol)
        return build

    return register


def load_cases():
    package = import_module("bench.cases")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"bench.cases.{module.name}")
    return CASES
