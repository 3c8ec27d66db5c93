// Reference arithmetic in plain loops, and operands in every layout.
#pragma once

#include <vector>

#include "core/any_matrix.hpp"
#include "harness.hpp"

namespace gramian::test {

// A float64 matrix that owns its entries, and that no kernel ever sees.
class Plain {
 public:
  Plain(Index height, Index width) : rows(height), cols(width), entries_(height * width) {}
  Plain(AnyMatrix a);
  template <class T>
  Plain(Matrix<T> a) : Plain(AnyMatrix(a)) {}

  double& operator()(Index i, Index j) { return entries_[i * cols + j]; }
  double operator()(Index i, Index j) const { return entries_[i * cols + j]; }
  bool operator==(const Plain&) const = default;

  Plain transposed() const;
  // With `outside` in place of the entries beyond `part`.
  Plain only(Part part, double outside = 0) const;
  Plain only(Part part, const Plain& outside) const;
  Plain with_diagonal(double value) const;
  // Magnitude, or NaN if there is one.
  double largest() const;

  Index rows, cols;

 private:
  std::vector<double> entries_;
};

Plain operator*(const Plain& a, const Plain& b);
Plain operator+(Plain a, const Plain& b);
Plain operator-(Plain a, const Plain& b);
Plain identity(Index n);
Plain diagonal_matrix(const Plain& column);

// Entries that float32 holds exactly. Sums of products of the integers are exact in any order.
Plain random_matrix(Index rows, Index cols);
Plain random_integers(Index rows, Index cols);
// Symmetric, positive definite and well conditioned, as is each of its triangles.
Plain random_dominant(Index n);

// Whether no entry differs by more than rounding explains, in sums of n terms of about `scale`.
template <Real T>
bool is_close(const Plain& a, const Plain& b, Index n, double scale = 1) {
  return (a - b).largest() <= 8 * double(n + 1) * kEpsilon<T> * scale;
}

template <Real T>
bool is_orthonormal(const Plain& q) {
  return is_close<T>(q.transposed() * q, identity(q.cols), q.rows);
}

// From 1 to `most`: the smallest sizes, and those around each vector, tile, leaf and block edge.
template <Real T>
std::vector<Index> edge_sizes(Index most);
template <Real T>
Index any_edge_size(Index most);

enum class Layout { rows, columns, padded_rows, padded_columns, spread, reversed };
Layout any_layout();
Layout any_row_major();

// A kernel's operand. Gaps between its entries hold NaN, which spoils any result that uses them,
// and must still hold it at the end. Its allocation ends with its last entry, for AddressSanitizer.
template <Real T>
class Operand : public Matrix<T> {
 public:
  explicit Operand(const Plain& values, Layout layout = any_layout());
  // Of NaN, to be overwritten.
  Operand(Index height, Index width, Layout layout = any_layout());
  ~Operand();
  Operand(const Operand&) = delete;

  Matrix<T> view() const { return *this; }

 private:
  std::vector<T> memory_;
};

}  // namespace gramian::test
