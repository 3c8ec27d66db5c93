// The samples Y, prepared once as the columns of kernel matrices K(X, Y).
//
// X and Y are each dense or sparse, with equal numbers of columns. Distances keep about 13 digits
// wherever the samples lie. An entry depends on its two samples and on Y, but not on the call that
// asked for it, and K(Y, Y) is exactly symmetric. Whatever reads a sample that is not finite throws
// std::invalid_argument. Large calls use the pool, and any number of threads may call at once.
#pragma once

#include <optional>

#include "similarity/dense_side.hpp"
#include "similarity/sparse_side.hpp"

namespace gramian {

class KernelColumns {
 public:
  // Copies Y, which may be `samples` or `{samples, chosen_rows}`, into scratch memory. The thread
  // that makes this object must therefore destroy it.
  KernelColumns(const Kernel& kernel, const Selection& y);

  Index size() const { return size_; }

  // out(i, j) = k(x[i], y[first + j]), in float32 or float64. For a few rows of a kernel matrix,
  // pass `{samples, rows}`: up to eight rows share one pass over Y.
  void fill(const Selection& x, AnyMatrix out, Index first = 0) const;

  // K(Y, Y) for half the work, given the same Y again. With Part::lower, what lies above the
  // diagonal is undefined, and mostly untouched.
  void fill_symmetric(const Selection& y, AnyMatrix out, Part part = Part::all) const;

  // out = K(X, Y) coef, holding only a block of K at a time.
  void apply(const Selection& x, ConstMatrix<double> coef, AnyMatrix out) const;

 private:
  struct Blocking;
  Blocking blocking(Index rows, Index cols, bool is_alone = false) const;
  template <class Use>
  void for_each_block(const Selection& x, Range cols, Index width, const Use& use) const;
  void write(Matrix<double> measures, AnyMatrix out) const;

  Kernel kernel_;
  Index size_;
  double depth_;  // the terms in an entry's sum, or their equal in time
  std::optional<DenseSide> dense_;
  std::optional<SparseSide> sparse_;
};

}  // namespace gramian
