"""The groups of one member of a source as the members of a fit."""

from typing import Self

import numpy as np

from fastfit.backends import split
from fastfit.inputs.labels import Labels
from fastfit.inputs.source import Place
from fastfit.regression.multiple.design import BLOCK, Design, Rows
from fastfit.states.scatter_state import ScatterState, merge
from fastfit.typing import Flags, Integers

_ROWS_PER_GROUP = 8  # in a chunk, which must outweigh the sums of all groups


class GroupedDesign(Design):
    """Each pass sorts the rows of its groups within a chunk, and leaves out all others."""

    is_short = is_single = False

    def __init__(
        self, member: Design, groups: np.ndarray, products: ScatterState | None = None
    ) -> None:
        """The `products` are those of all groups, from a first pass."""
        vars(self).update(vars(member))
        self.member, self.groups, self.products = member, groups, products
        self.numbers = member.numbers[0] * len(groups) + np.arange(len(groups))

    def portions(self, flags: Flags) -> list[Integers]:
        return [flags.nonzero()[0]] if flags.any() else []

    def picked(self, chosen: Integers) -> Self:
        return self.but(numbers=self.numbers[chosen], groups=self.groups[chosen], products=None)

    def places(self) -> list[Place]:
        most = max(BLOCK // (self.width + 2), _ROWS_PER_GROUP * len(self.groups), 8 * self.width)
        return [Place(self.members, slice(0, 1), rows) for rows in split(self.source.n, most)]

    def read(self, place: Place | None) -> Rows:
        assert place
        assert self.source.labels
        places = self.source.labels.among(self.groups, place.rows)
        return self.member.read(place).grouped(places, len(self.groups), self.kernels)

    def accumulate(self, factored: bool) -> ScatterState:
        state = (not factored and self.products) or self.fold(self._factors, merge)
        return state.map(lambda array: array.swapaxes(0, 1))._replace(groups=None)

    def _factors(self, rows: Rows) -> ScatterState:
        numbers = np.arange(len(self.groups))
        own = rows.each(numbers[:, None]).reshape(-1)
        state = rows.state(self.kernels, True, Labels(own, "by", len(own)))
        assert state.groups is not None
        return state.with_groups(numbers, state.groups)
