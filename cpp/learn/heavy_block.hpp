// Columns in such large units that no penalty holds them may be near twins, as a start and an end
// time are. Under a diagonal preconditioner, an iteration would stop before it found their
// difference. So the few heaviest are solved for exactly.
#pragma once

#include "data/design.hpp"
#include "iterative/krylov.hpp"

namespace gramian {

// The heaviest of the common columns.
std::vector<Index> heavy_columns(const Design& z, FunctionRef<bool(Index)> is_loose);

class HeavyBlock {
 public:
  static constexpr std::size_t kLargest = 32;

  HeavyBlock() = default;
  // `product` multiplies by the Hessian within the coordinates `members`.
  HeavyBlock(std::vector<Index> members, Product product);
  // Of Zᵀ diag(h) Z + diag(ridge), with the intercept's column if `with_intercept`.
  HeavyBlock(const Design& z, Values h, FunctionRef<double(Index)> ridge, bool with_intercept);

  // These overwrite the members' entries of `out`, of which each coordinate has k. With H = L Lᵀ,
  // they apply H⁻¹, and L⁻¹ or L⁻ᵀ.
  void solve(const double* b, Index k, double* out) const;
  void solve_half(const double* b, Transpose transpose, double* out) const;

  bool has_twins = false;

 private:
  void factor(Product product);
  void transform(const double* b, Index k, double* out,
                 FunctionRef<void(ConstMatrix<double> l, Matrix<double> part)> change) const;

  std::vector<Index> members_;
  Vector factor_;
};

}  // namespace gramian
