"""`python -m fastfit` is the `fastfit` command."""

import sys

from fastfit.cli import main

sys.exit(main())
