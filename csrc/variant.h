/* One variant: every kernel, written once, at the vector width LANES of the including file. */
#include "vector.h"

#include "kernels/labels.h"
#include "kernels/pairs.h"
#include "kernels/random.h"
#include "kernels/matrices.h" /* builds on the bits and the exponential of those */
#include "kernels/series.h"
#include "kernels/student.h"
#include "kernels/windows.h"

/* These build on the above. */
#include "kernels/curves.h"
#include "kernels/growth.h"
#include "kernels/fitting.h"

const ff_kernels VARIANT = {
    .name = VARIANT_NAME,
#include "draft/pairs.init"
#include "draft/windows.init"
#include "draft/regressions.init"
#include "draft/labels.init"
#include "draft/matrices.init"
#include "draft/random.init"
#include "draft/curves.init"
};
