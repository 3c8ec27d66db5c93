// The halves of an iteration: ways to improve the rows of one factor, given the other.
//
// Factors here have contiguous rows, which zeros pad to whole vectors.
#pragma once

#include <memory>

#include "core/function_ref.hpp"
#include "core/random.hpp"
#include "lowrank/nmf.hpp"
#include "simd/vec.hpp"

namespace gramian::nmf {

// Added to a score before anything is divided by it. The entries of X are within 1e±10 of one.
inline constexpr double kLeastScore = 1e-50;

// x log(x / s), given x / s
GRAMIAN_INLINE Vec<double> surprise(Vec<double> x, Vec<double> ratio) {
  return x * xsimd::log(xsimd::max(ratio, Vec<double>(1e-300)));
}

class Factor : public Matrix<double> {
 public:
  Factor(Index height, Index width)
      : Matrix<double>{nullptr, height, width, round_up(width, kLanes<double>), 1},
        entries_(height * row_stride) {
    data = entries_.data();
  }
  Factor(const Factor&) = delete;

 private:
  Vector entries_;
};

// X or Xᵀ, whichever has a row for each row of the factor.
struct Side {
  Samples x;
  const Survey& survey;
  const Model& model;
  Shrinkage penalty;
  double least_entry;  // below which multiplicative steps do not go
};

inline ConstMatrix<double> padded(ConstMatrix<double> factor) {
  return factor.left(factor.row_stride);
}

// The order of the coordinates in each half of an iteration. Empty is their own.
class SweepOrder {
 public:
  explicit SweepOrder(const Model& model) : seed_(model.shuffle_seed) {}

  std::span<const Index> next(Index size) {
    if (!seed_) return {};
    while (std::ssize(order_) < size) order_.push_back(std::ssize(order_));
    shuffle(std::span(order_), *seed_ += size);
    return order_;
  }

 private:
  std::optional<std::uint64_t> seed_;
  List<Index> order_;
};

class RowUpdate {
 public:
  virtual ~RowUpdate() = default;

  // If it `measures`, returns the divergence and the penalty on `rows`, before or after the step.
  virtual double improve(Matrix<double> rows, ConstMatrix<double> other, bool measures) = 0;
};

// The squared error of a complete X, through the Gram matrix of the other factor.
std::unique_ptr<RowUpdate> squares_update(const Side& side);
// Its minimum over `rows`. Returns whether every row met the tolerance, and any `divergence`.
bool solve_squares(const Side& side, Matrix<double> rows, ConstMatrix<double> other,
                   double tolerance, double* divergence);
// Leaves factorᵀ factor in `entries`, with padded rows.
ConstMatrix<double> find_gram(ConstMatrix<double> factor, Vector& entries);
// Whether some component is nearly a combination of the others.
bool is_ill_conditioned(ConstMatrix<double> gram, double l2 = 0);

// Multiplicative steps, for any β, with or without gaps.
std::unique_ptr<RowUpdate> multiplicative_update(const Side& side);
// One such step on `size` entries, whose gradient without the penalty is push - pull.
void rescale(double* entries, const double* pull, const double* push, Index size, const Side& side);

// Damped Newton steps for the I-divergence, or for the squared error with gaps.
std::unique_ptr<RowUpdate> second_order_update(const Side& side);

// The divergence, summed entry by entry.
double divergence_of(const Side& side, ConstMatrix<double> rows, ConstMatrix<double> other);
double penalty_of(ConstMatrix<double> rows, Shrinkage penalty);
Vector column_sums(ConstMatrix<double> rows);

// Sums task(rows) over ranges of equal work, given the work of a stored entry and that of a row.
double sum_over_rows(const Samples& x, double entry_work, double row_work,
                     FunctionRef<double(Range)> task);

// X and Xᵀ. A sparse Xᵀ is left empty unless it is needed.
class BothWays {
 public:
  BothWays(const Samples& x, bool compresses, bool needs_columns);

  Samples rows, columns;

 private:
  struct Storage {
    List<Index> starts;
    List<std::int32_t> columns;
    Vector values;

    Samples view(Index width) const;
  };
  void compress();
  void transpose();

  Storage by_rows_, by_columns_;
};

}  // namespace gramian::nmf
