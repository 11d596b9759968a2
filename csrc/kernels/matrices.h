/* Kernels for matrices. */
#include "tiles.h"

#include "jacobi.h"
#include "posteriors.h"
#include "project.h"
#include "scatter.h"
#include "tridiagonal.h"

#include "discriminate.h"
#include "krylov.h"
#include "merging.h"
#include "short.h"
#include "wide.h"
#include "within.h"
