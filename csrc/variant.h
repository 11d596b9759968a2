/* One variant: the primitives and then every kernel, at the width LANES of the including file. */
#include "scalar.h"
#include "vector.h"
#include "pointers.h"
#include "shuffles.h"

#include "generated/kernels.h"
