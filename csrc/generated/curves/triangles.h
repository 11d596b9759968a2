// Generated from fastfit/kernels/curves/triangles.py by csrc/translate.py. Do not edit.
// Small upper triangles R, held row by row as q x q, and the QR factorisation that fills them.

CALLED void set_zero(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = 0.0;
    }
}

INLINE double inner_product(double *a, double *b, int64_t length) {
    Vec products = splat(0.0);
    for (int64_t at = 0; at < length; at += LANES) {
        products = multiply_add(load(a, at), load(b, at), products);
    }
    return total(products);
}

// Make R that of itself on top of q columns, by Householder's reflections.
//
// The columns lie `pitch` apart, are filled with zeros to whole vectors, and are overwritten.
// Column j is passed over if no more than least[j] is left of it; its row of R stays as it was.
CALLED void append_rows(double *triangle, int64_t q, double *columns, int64_t pitch, int64_t length,
        double *least) {
    for (int64_t j = 0; j < q; j++) {
        if (least[j] == (double)INFINITY) {
            continue;
        }
        double *own = columns + j * pitch;
        double *top = triangle + j * q;
        double norm = sqrt(top[j] * top[j] + inner_product(own, own, length));
        if (norm <= least[j]) {
            continue;
        }
        double head = top[j] + norm;
        double inverse = 1.0 / (norm * head);
        top[j] = norm;
        for (int64_t k = j + 1; k < q; k++) {
            double *other = columns + k * pitch;
            double share = (head * top[k] + inner_product(own, other, length)) * inverse;
            top[k] = share * head - top[k];
            for (int64_t at = 0; at < length; at += LANES) {
                store(other, at, multiply_add(splat(-share), load(own, at), load(other, at)));
            }
        }
    }
}

INLINE double column_squares(double *triangle, int64_t q, int64_t j) {
    double squares = 0.0;
    for (int64_t i = 0; i < j + 1; i++) {
        squares += triangle[i * q + j] * triangle[i * q + j];
    }
    return squares;
}

INLINE double column_length(double *triangle, int64_t q, int64_t j) {
    return sqrt(column_squares(triangle, q, j));
}

// The coefficients of column j on those before it; 0 for one that was passed over.
INLINE void regress(double *triangle, int64_t q, int64_t j, double *out) {
    for (int64_t i = j - 1; i > -1; i += -1) {
        double rest = triangle[i * q + j];
        double pivot = triangle[i * q + i];
        for (int64_t k = i + 1; k < j; k++) {
            rest -= triangle[i * q + k] * out[k];
        }
        out[i] = pivot == 0.0 ? 0.0 : rest / pivot;
    }
}
