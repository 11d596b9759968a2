"""The Numba backend. This module is itself an instance of the contract."""

from fastfit.kernels.numba.crossing import *  # noqa: F403
from fastfit.kernels.numba.curves import *  # noqa: F403
from fastfit.kernels.numba.fitting import *  # noqa: F403
from fastfit.kernels.numba.groups import *  # noqa: F403
from fastfit.kernels.numba.growth import *  # noqa: F403
from fastfit.kernels.numba.labels import *  # noqa: F403
from fastfit.kernels.numba.matrices import *  # noqa: F403
from fastfit.kernels.numba.pairs import *  # noqa: F403
from fastfit.kernels.numba.random import *  # noqa: F403
from fastfit.kernels.numba.refining import *  # noqa: F403
from fastfit.kernels.numba.regressions import *  # noqa: F403
from fastfit.kernels.numba.series import *  # noqa: F403
from fastfit.kernels.numba.student import *  # noqa: F403
from fastfit.kernels.numba.target import SIMD as simd  # noqa: F401
from fastfit.kernels.numba.windows import *  # noqa: F403
