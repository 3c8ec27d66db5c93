// A Chebyshev polynomial of A, which has the same eigenvectors. It keeps the unwanted eigenvalues
// in [-1, 1] and spreads the wanted ones beyond. Lanczos then orthogonalizes once for many
// products, and a short basis does the work of a long one.
#pragma once

#include <optional>

#include "iterative/operator.hpp"

namespace gramian {

// T((x - centre) / radius), of odd degree. The wanted side is that of the radius's sign.
struct Filter {
  Index degree;
  double centre, radius;

  double operator()(double x) const;
  // The x outside the damped interval where the filter is y, or the interval's nearer end.
  double inverse(double y) const;
};

// What is known of the spectrum, seen from the side where the wanted values are the largest.
struct Spectrum {
  double side;                // 1, or -1 if the values here are those of -A
  std::optional<double> far;  // below every eigenvalue; none if both ends are wanted
  double anchor;              // below every wanted value
  double top;                 // above every value that is not locked
};

// The highest degree up to `most` that separates the anchor from the damped interval, and lifts
// neither the top nor the `locked` eigenvalues so high that their rounding would swamp it.
std::optional<Filter> design_filter(const Spectrum& spectrum, Values locked, double locked_error,
                                    Index most);

class Filtered final : public LinearOperator {
 public:
  Filtered(LinearOperator& a, Filter polynomial)
      : LinearOperator(a.rows, a.cols, a.cost * double(polynomial.degree)),
        filter(polynomial),
        a_(a),
        even_(a.rows) {}

  void apply(Transpose, const double* x, double* y) override;

  const Filter filter;

 private:
  LinearOperator& a_;
  Vector even_;
};

}  // namespace gramian
