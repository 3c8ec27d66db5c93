// A simplex basis among the variables (x, Cx).
//
// Basic rows are just multiples of x, so only the square block of C where the nonbasic rows meet
// the basic columns needs an inverse. It is no larger than the smaller side of C.
#pragma once

#include "programs/program.hpp"

namespace gramian::programs {

class Basis {
 public:
  // Begins with every row basic.
  explicit Basis(View c);

  bool contains(Index variable) const { return is_basic_[variable]; }
  void reset();
  // Inverts afresh. A basis that has become singular is reset.
  void refactor();
  // Makes the basic values agree with the others.
  void complete(Vector& values) const;
  // For each variable, the size of the terms that its value is computed from.
  Vector magnitudes(Values values) const;

  // How every variable moves with a nonbasic one.
  void column(Index entering, Vector& rates) const;
  // The reduced costs: how a weighted sum of all the variables moves with each nonbasic one.
  void price(Values weights, Vector& rates) const;
  // `column` is that of the entering variable, and `row` the prices of the leaving one alone.
  void exchange(Index entering, Index leaving, Values column, Values row);

 private:
  Index size() const { return std::ssize(columns_); }
  Matrix<double> inverse() const { return room_.block(0, 0, size(), size()); }

  const View c_;
  const Index n_;
  Vector transposed_, store_;
  Matrix<double> room_;
  List<Index> columns_, rows_;  // of that block, and so the rows and the columns of its inverse
  List<char> is_basic_;
};

}  // namespace gramian::programs
