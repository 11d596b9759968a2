/* From a NumPy array to an ff_array, for the functions of csrc/generated/glue.h.
 *
 * cffi takes half a microsecond to fill one struct from Python, which is more than a small kernel
 * runs. So Python passes the array object's address, and its fields are read here. That needs no
 * GIL, and their layout is the same throughout NumPy 2. */
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/ndarraytypes.h>

#include "table.h"

static const ff_array *described(uintptr_t address, ff_array *array) {
    PyArrayObject *object = (PyArrayObject *)address;
    if (!object) return NULL;
    const PyArray_Descr *dtype = PyArray_DESCR(object);
    array->data = PyArray_DATA(object);
    array->itemsize = dtype->elsize;
    array->kind = dtype->kind == 'f' ? FF_REAL : strchr("iMm", dtype->kind) ? FF_SIGNED : FF_UNSIGNED;
    for (int axis = 0; axis < PyArray_NDIM(object) && axis < 4; axis++) {
        array->shape[axis] = PyArray_DIM(object, axis);
        array->strides[axis] = PyArray_STRIDE(object, axis);
    }
    return array;
}
