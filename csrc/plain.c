/* The kernels in plain C11: a vector is one double. */
#ifndef FF_PLAIN
#define FF_PLAIN
#endif
#include "platform.h"

#define LANES 1
#define VARIANT ff_plain
#define VARIANT_NAME "plain"
#include "variant.h"
