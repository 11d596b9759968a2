"""The one table of cases and peers."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

BACKENDS = ("numba", "c")
AIM = 2.0  # the ratio over the fastest peer, unless a case names a lower target
LOOP = "Numba loop"  # the name of every peer that the user compiles


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    build: Callable[[np.random.Generator], dict[str, Callable[[], object]]]
    peers: tuple[str, ...]
    target: float  # over the first peer
    is_main: bool  # whether it has a target of its own
    rough: dict[str, float]  # the tolerance of each peer that cannot meet the usual one
    compared: Callable[..., Iterable[object]]  # what is checked of an answer's fields

    def runs(self):
        """(contender, backend) for fastfit on each backend, and for each peer."""
        return [("fastfit", backend) for backend in BACKENDS] + [(p, None) for p in self.peers]


CASES: dict[str, Case] = {}


def case(name, *, peers, target=None, rough=None, compared=lambda *fields: fields):
    """Register `build(rng)`, which makes the data and returns a call for fastfit and each peer."""

    def register(build):
        if name in CASES:
            raise ValueError(f"two cases are named {name!r}")
        is_main = target is not None
        CASES[name] = Case(name, build, tuple(peers), target or AIM, is_main, rough or {}, compared)
        return build

    return register


def unsigned(*fields):
    """For `compared`, where directions have no agreed sign."""
    return map(np.abs, fields)


def load_cases():
    package = import_module("bench.cases")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"bench.cases.{module.name}")
    return CASES
