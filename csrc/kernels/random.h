/* The Monte Carlo kernels. */
#include "philox.h"

#include "elementary.h"
#include "normals.h"
#include "resampling.h"
#include "scores.h"
#include "seeding.h"
#include "shuffling.h"

#include "quadrature.h" /* builds on the scores */
#include "summaries.h"  /* builds on the resampling */
