// A matrix that is known by its products. Vectors are float64 whatever the matrix holds.
#pragma once

#include <memory>

#include "core/any_matrix.hpp"
#include "core/function_ref.hpp"
#include "core/vector.hpp"

namespace gramian {

// Thrown by an iteration that meets NaN or infinity.
struct NotFinite {};

constexpr Transpose opposite(Transpose t) {
  return t == Transpose::no ? Transpose::yes : Transpose::no;
}

// Below, B is A or Aᵀ, as `t` says. An operator keeps buffers, so it serves one call at a time.
class LinearOperator {
 public:
  // Takes some entries of a product while they are in the cache, and may change them. It is called
  // from any thread.
  using Visit = FunctionRef<double(Range entries, double* block)>;

  LinearOperator(Index height, Index width, double entries)
      : rows(height), cols(width), cost(entries) {}
  virtual ~LinearOperator() = default;

  // Shows B x to `visit`, and returns the sum of its results, in an order that the matrix fixes.
  // Unless `image` is null, it gets Bᵀ times what `visit` left, from the same pass if possible.
  virtual double stream(Transpose t, const double* x, Visit visit, double* image = nullptr);
  // y = B x
  virtual void apply(Transpose t, const double* x, double* y) = 0;
  // Y = B X, for matrices with contiguous rows.
  virtual void apply_block(Transpose t, ConstMatrix<double> x, Matrix<double> y);
  // The same in float32, which only a matrix that `is_single` can do any faster.
  virtual void apply_block_in_single(Transpose t, ConstMatrix<double> x, Matrix<double> y) {
    apply_block(t, x, y);
  }
  virtual bool is_single() const { return false; }

  Index height(Transpose t) const { return t == Transpose::no ? rows : cols; }
  Index width(Transpose t) const { return height(opposite(t)); }

  const Index rows, cols;
  const double cost;  // the entries that a product reads, or infinity if that is unknown

 private:
  Vector product_;
};

// For an operator whose natural form is `stream`.
class StreamedOperator : public LinearOperator {
 public:
  using LinearOperator::LinearOperator;
  void apply(Transpose t, const double* x, double* y) override;
};

// Rows, or with `is_by_columns` columns, whose entries lie at [starts[i], starts[i + 1]). They may
// be unsorted or repeated.
struct Compressed {
  Index rows, cols, capacity;
  bool is_by_columns;
  Dtype value_type, index_type;
  const void *values, *indices, *starts;
};

// Unless `means` is null, these subtract it from each row. A dense matrix must be of floats, with
// contiguous rows or columns; it is centred entry by entry, which is exact however large the means.
std::unique_ptr<LinearOperator> dense_operator(AnyMatrix a, const double* means);
// Throws std::invalid_argument if the structure is malformed.
std::unique_ptr<LinearOperator> sparse_operator(const Compressed& a, const double* means);

}  // namespace gramian
