// Moving entries: copies between any strides and element types, fills, swaps and scaling.
#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// The two views must not overlap, unless they are the same view.
template <Real T>
void copy(AnyMatrix from, Matrix<T> to);

// Copies a triangle (or trapezoid) and zeroes the rest of `to`.
template <Real T>
void copy(AnyMatrix from, Matrix<T> to, Part part);

// Copies a triangle of a small square matrix, and leaves the rest of `to` as it is.
template <Real T>
void copy_triangle(ConstMatrix<T> from, Matrix<T> to, Part part);

template <Real T>
void fill(Matrix<T> a, std::type_identity_t<T> value);

template <Real T>
void set_identity(Matrix<T> a);

// Zeroes the entries outside `part`.
template <Real T>
void keep_only(Matrix<T> a, Part part);

// Makes a square matrix symmetric, from its lower triangle.
template <Real T>
void mirror_lower(Matrix<T> a);

template <Real T>
void transpose_in_place(Matrix<T> square);

// Swaps row i with row swaps[i], for each i from `first` on, in turn.
template <Real T>
void swap_rows(Matrix<T> a, std::span<const Index> swaps, Index first = 0);

// The inverse of swap_rows.
template <Real T>
void unswap_rows(Matrix<T> a, std::span<const Index> swaps);

// Multiplies row i by factors[i].
template <Real T>
void scale_rows(Matrix<T> a, const T* factors);

template <Real T>
void scale_cols(Matrix<T> a, const T* factors) {
  scale_rows(a.transposed(), factors);
}

bool is_finite(AnyMatrix a);

// Copies into a result of either precision.
inline void copy_out(AnyMatrix from, AnyMatrix to, Part part = Part::all) {
  to.write([&](auto typed) { copy(from, typed, part); });
}

}  // namespace gramian
