# Gramian's factor and solve kernels, for use without the GIL:
#
#     from gramian.cython_linalg cimport d_solve, GRAMIAN_OK
#
#     cdef bint solve_in_place(const double[:, ::1] a, double[::1] b) noexcept nogil:
#         return d_solve(a.shape[0], 1, &a[0, 0], a.shape[1], &b[0], 1) == GRAMIAN_OK
#
# Functions named d_* compute in float64, and s_* in float32. Unlike LAPACK's, matrices are
# row-major: entry (i, j) of `a` is a[i * lda + j], where lda is at least the number of columns.
# Indices start at 0. Outputs must not overlap other arguments.
#
# Every function returns a code below, or p + 1 > 0 if pivot p is bad. Only `solve` looks for NaN
# and ill conditioning; elsewhere a NaN shows in the result. Calls may come from many threads at
# once. Large ones use Gramian's thread pool, and Ctrl-C does not interrupt them.

from libc.stdint cimport int64_t

cdef enum:
    GRAMIAN_OK = 0
    GRAMIAN_NO_MEMORY = -1
    GRAMIAN_BAD_ARGUMENT = -2  # a negative size, too short a stride, or a swap out of range
    GRAMIAN_NOT_FINITE = -3  # A holds NaN or infinity
    GRAMIAN_ILL_CONDITIONED = -4  # there is an answer, but it may have no correct digit

# PA = LU. Overwrites the m by n A with U and, below it, L without its unit diagonal. Step i swapped
# rows i and swaps[i], for i < min(m, n). A zero pivot is reported, and the factors are complete.
cdef Py_ssize_t d_lu_factor(
    Py_ssize_t m, Py_ssize_t n, double *a, Py_ssize_t lda, int64_t *swaps
) noexcept nogil
cdef Py_ssize_t s_lu_factor(
    Py_ssize_t m, Py_ssize_t n, float *a, Py_ssize_t lda, int64_t *swaps
) noexcept nogil

# Overwrites the n by k B with A⁻¹B, or A⁻ᵀB if `transposed`, from a successful lu_factor.
cdef Py_ssize_t d_lu_solve(
    Py_ssize_t n, Py_ssize_t k, const double *lu, Py_ssize_t lda, const int64_t *swaps,
    double *b, Py_ssize_t ldb, bint transposed
) noexcept nogil
cdef Py_ssize_t s_lu_solve(
    Py_ssize_t n, Py_ssize_t k, const float *lu, Py_ssize_t lda, const int64_t *swaps,
    float *b, Py_ssize_t ldb, bint transposed
) noexcept nogil

# A = L Lᵀ. Overwrites the lower triangle of A with L, and leaves the rest alone. It stops at a
# pivot that is not positive.
cdef Py_ssize_t d_cholesky(
    Py_ssize_t n, double *a, Py_ssize_t lda
) noexcept nogil
cdef Py_ssize_t s_cholesky(
    Py_ssize_t n, float *a, Py_ssize_t lda
) noexcept nogil

# Overwrites the n by k B with A⁻¹B, from a successful cholesky.
cdef Py_ssize_t d_cho_solve(
    Py_ssize_t n, Py_ssize_t k, const double *l, Py_ssize_t lda, double *b, Py_ssize_t ldb
) noexcept nogil
cdef Py_ssize_t s_cho_solve(
    Py_ssize_t n, Py_ssize_t k, const float *l, Py_ssize_t lda, float *b, Py_ssize_t ldb
) noexcept nogil

# Overwrites the n by k B with T⁻¹B, or T⁻ᵀB if `transposed`, where T is the lower or the upper
# triangle of A. A zero on the diagonal is a bad pivot, and leaves B as it was.
cdef Py_ssize_t d_solve_triangular(
    Py_ssize_t n, Py_ssize_t k, const double *a, Py_ssize_t lda, double *b, Py_ssize_t ldb,
    bint lower, bint transposed
) noexcept nogil
cdef Py_ssize_t s_solve_triangular(
    Py_ssize_t n, Py_ssize_t k, const float *a, Py_ssize_t lda, float *b, Py_ssize_t ldb,
    bint lower, bint transposed
) noexcept nogil

# A = QR, with LAPACK's signs. With k = min(m, n), writes the m by k Q and the k by n R.
cdef Py_ssize_t d_qr(
    Py_ssize_t m, Py_ssize_t n, const double *a, Py_ssize_t lda,
    double *q, Py_ssize_t ldq, double *r, Py_ssize_t ldr
) noexcept nogil
cdef Py_ssize_t s_qr(
    Py_ssize_t m, Py_ssize_t n, const float *a, Py_ssize_t lda,
    float *q, Py_ssize_t ldq, float *r, Py_ssize_t ldr
) noexcept nogil

# Overwrites the n by k B with A⁻¹B, choosing the method and checking A as gramian.linalg.solve
# does. After a zero pivot or GRAMIAN_NOT_FINITE, B is NaN.
cdef Py_ssize_t d_solve(
    Py_ssize_t n, Py_ssize_t k, const double *a, Py_ssize_t lda, double *b, Py_ssize_t ldb
) noexcept nogil
cdef Py_ssize_t s_solve(
    Py_ssize_t n, Py_ssize_t k, const float *a, Py_ssize_t lda, float *b, Py_ssize_t ldb
) noexcept nogil
