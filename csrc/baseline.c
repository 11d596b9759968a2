/* The kernels for the 128-bit vectors that every 64-bit CPU has: SSE2 or NEON. */
#include "platform.h"

#ifdef FF_VECTORS
#define LANES 2
#define VARIANT ff_baseline
#define VARIANT_NAME "baseline"
#include "variant.h"
#endif
