// The passes over the data that principal components need. None copies more than a block of it.
#pragma once

#include "data/samples.hpp"

namespace gramian {

// Z = X - 1 shiftsᵀ, or with `by_rows` X - shifts 1ᵀ, which is how wide data looks when transposed.
struct Centred {
  const Samples& x;
  const double* shifts;
  bool by_rows = false;

  // Writes the rows from `first` on. The block's rows or its columns must be contiguous.
  void load(Index first, Matrix<double> block) const;
  // The layout in which blocks load fastest.
  Order order() const;
};

// Multiplies blocks of Z by a basis, whose rows must be contiguous.
class Projection {
 public:
  static constexpr Index kRows = 192;  // to take at a time

  Projection(const Centred& z, ConstMatrix<double> basis);

  // For sparse data, the rows of `scores` must be contiguous too.
  void apply(Index first, Matrix<double> scores) const;
  double work() const;

 private:
  Centred z_;
  ConstMatrix<double> basis_;
  Vector offsets_;  // what the shifts add to the scores of sparse rows
};

// Weighted sums of products, of the columns with each other and with the targets.
struct Scatter {
  Matrix<double> gram, cross;
  double* means;   // zeros if the columns are not centred
  double* floors;  // the diagonal as it was summed, which sets the rounding in `gram`
};

// Reads tall, dense data once. Throws std::invalid_argument unless X is finite and can be squared.
void find_scatter(const Samples& x, ConstMatrix<double> y, bool centre, Scatter out);

// ZᵀZ for dense data, without weights.
void find_gram(const Centred& z, Matrix<double> gram);

// The top of Qᵀ[Z B, Y], with weighted rows. An empty basis B stands for the identity.
void find_triangle(const Centred& z, ConstMatrix<double> basis, ConstMatrix<double> y,
                   Matrix<double> top);

// scores = Z B. `leftovers`, unless null, gets the squared norm of each row of Z - Z B Bᵀ; then B
// must be orthonormal and the shifts by columns. `scores` may have no rows.
void project(const Centred& z, ConstMatrix<double> basis, AnyMatrix scores, double* leftovers);

}  // namespace gramian
