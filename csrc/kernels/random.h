/* The Monte Carlo kernels. */
#include "philox.h"

#include "elementary.h"
#include "normals.h"
#include "resampling.h"
#include "scores.h"
