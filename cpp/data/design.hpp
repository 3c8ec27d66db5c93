// The matrix Z that solvers see: the user's columns, centred and scaled as they are read, and then
// a column of ones if there is an intercept. Coefficients U of Z are d x k and row-major, and
// scores ZU are n x k.
//
// Sparse columns are centred only if they are full. Any other has a mean within √n deviations of
// zero, which the intercept absorbs at no great cost.
#pragma once

#include "core/function_ref.hpp"
#include "data/samples.hpp"

namespace gramian {

// The user's coefficients: a row per output.
struct Coefficients {
  Matrix<double> coef;
  double* intercept;
};

// A column of Z without its zeros, or with them if `rows` is null.
struct Column {
  const double* values;
  const std::int32_t* rows;
  Index size;
};

class Design {
 public:
  // `passes` says roughly how often Z will be read, which decides whether a copy pays.
  Design(const Samples& x, ColumnSummary summary, bool intercept, Index passes);
  Design(const Samples& samples, bool intercept, Index passes)
      : Design(samples, ColumnSummary(samples), intercept, passes) {}

  Vector from_user(Coefficients model) const;
  void to_user(Values u, Coefficients model) const;

  // out = Zᵀ f(ZU) in one pass, where change(rows, block) applies f to those rows' scores. Without
  // `u` the block comes unset, and without `out` it is dropped.
  void sweep(const double* u, Index k, FunctionRef<void(Range, double*)> change, double* out) const;
  void multiply(const double* u, Index k, double* scores) const;
  void multiply_transposed(const double* scores, Index k, double* out) const;

  // The lower triangle of [Z Y]ᵀ diag(h) [Z Y]. A null `h` is ones, and a row whose h is zero is
  // free.
  void gram(const double* h, ConstMatrix<double> y, Matrix<double> out) const;
  // out = Zᵀ diag(h) Z v, with a rounding error in proportion to Zv.
  void gram_product(const double* h, const double* v, double* out) const;
  // The diagonal of Zᵀ diag(h) Z.
  Vector gram_diagonal(const double* h) const;

  // The columns `chosen`, which may point into `storage`.
  std::vector<Column> columns(std::span<const Index> chosen, Vector& storage) const;

  // Rough times, in nanoseconds, by which solvers choose their methods.
  double pass_time(Index k) const;
  double gram_time() const;

  const Samples x;
  const ColumnSummary summary;
  const bool has_intercept;
  const Index rows, cols;  // with the intercept's column
  Vector shifts, scales;   // z = (x - shift) scale; a column without signal has the scale 0

 private:
  void load(Range range, Matrix<double> block) const;
  void transform(const double* row, double* z) const;
  void sweep_dense(Range, const double* u, Index k, FunctionRef<void(Range, double*)>,
                   double* out) const;
  void sweep_sparse(Range, const double* u, Index k, FunctionRef<void(Range, double*)>,
                    double* out) const;
  void add_dense_gram(Range, const double* h, ConstMatrix<double> y, Matrix<double> out) const;
  void add_sparse_gram(Range, const double* h, ConstMatrix<double> y, Matrix<double> out) const;
  // Runs add(rows, part) on segments of the rows, and sums the parts into `out`.
  void sum_segments(double work, std::span<double> out,
                    FunctionRef<void(Range, double*)> add) const;

  Vector entries_;  // of Z: the sparse values, or all of a dense one that is small or wide
  struct ByColumns {
    List<Index> starts;
    List<std::int32_t> rows;
    Vector values;
  };
  mutable ByColumns by_columns_;  // made when first needed
};

}  // namespace gramian
