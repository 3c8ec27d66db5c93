#pragma once

#include "core/matrix.hpp"

namespace gramian {

enum class Diagonal { stored, ones };

// One triangle of a square matrix. The other entries are never used.
template <Real T>
struct Triangle {
  ConstMatrix<T> matrix;
  Part part;
  Diagonal diagonal = Diagonal::stored;

  Index size() const { return matrix.rows; }
  Triangle transposed() const { return {matrix.transposed(), gramian::transposed(part), diagonal}; }
  Triangle range(Index begin, Index end) const {
    return {matrix.block(begin, begin, end - begin, end - begin), part, diagonal};
  }
};

template <class T>
Triangle<std::remove_const_t<T>> lower(Matrix<T> a) {
  return {a, Part::lower};
}
template <class T>
Triangle<std::remove_const_t<T>> unit_lower(Matrix<T> a) {
  return {a, Part::lower, Diagonal::ones};
}
template <class T>
Triangle<std::remove_const_t<T>> upper(Matrix<T> a) {
  return {a, Part::upper};
}

// Overwrites B with T⁻¹B.
template <Real T>
void solve(Triangle<T> t, Matrix<T> b);

template <Real T>
void solve(Triangle<T> t, Matrix<T> b, Transpose transpose) {
  solve(transpose == Transpose::yes ? t.transposed() : t, b);
}

// Overwrites B with B T⁻¹.
template <Real T>
void solve_from_right(Triangle<T> t, Matrix<T> b) {
  solve(t.transposed(), b.transposed());
}

}  // namespace gramian
