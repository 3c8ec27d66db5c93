// The equations of a Newton step,
//
//   (P + δ) u + Cᵀw = a,    C u - (D + ε) w = b,
//
// where D is each constraint's compliance: 0 makes it an equality, and infinity lifts it. δ and ε
// keep free variables and redundant rows from making the matrix singular.
//
// Rows are either folded into H = P + Cᵀ D⁻¹ C or kept as a border B. Ordinarily H and then
// D + B H⁻¹ Bᵀ are factored by Cholesky; with a diagonal P and few rows, all of them are border and
// H is diagonal. Once that loses too many digits, the stiff rows join the border and the bordered
// matrix goes to LU.
#pragma once

#include "programs/scaled.hpp"

namespace gramian::programs {

struct Pair {
  Vector primal, dual;
};

class KktSystem {
 public:
  explicit KktSystem(const ScaledProgram& program);

  // `stiffness` is the size of the multipliers over that of x. It turns `shift` into δ and ε.
  void factor(Values compliance, double stiffness, double shift);
  Pair solve(Values a, Values b) const;
  // Improves a solution until its residuals are within those allowed, and says whether they are.
  bool refine(Pair& solution, Values a, Values b, double allowed_in_a, double allowed_in_b) const;

  bool careful = false;  // whether to use LU

 private:
  void fold(Matrix<double> h);
  void gather_border(Matrix<double> to) const;
  bool factor_by_cholesky();
  void factor_by_lu();
  void solve_by_cholesky(Vector& u, Vector& w) const;
  void solve_by_lu(Vector& u, Vector& w) const;
  void split_rows();

  const ScaledProgram& program_;
  const Index n_;
  double stiffness_ = 1, delta_ = 0;
  Vector compliance_, weights_;  // the weights are D⁻¹ for what is folded, and 0 for the border
  List<Index> folded_, border_, swaps_;
  Vector diagonal_;  // what δ and the bounds add to H
  bool is_diagonal_ = false;
  Vector h_store_, row_store_, schur_store_;
  Matrix<double> h_, rows_, schur_;  // L or the LU factors; B L⁻ᵀ; the factor of the complement
  Vector scales_;                    // of the rows of a diagonal H, or of the bordered matrix
};

}  // namespace gramian::programs
