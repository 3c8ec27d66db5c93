#include "iterative/chebyshev.hpp"

#include "core/cancellation.hpp"
#include "simd/vec.hpp"

namespace gramian {
namespace {

double stretch(double x, double power) {
  return std::copysign(std::cosh(power * std::acosh(std::max(std::abs(x), 1.0))), x);
}

}  // namespace

double Filter::operator()(double x) const { return stretch((x - centre) / radius, double(degree)); }

double Filter::inverse(double y) const { return centre + radius * stretch(y, 1 / double(degree)); }

std::optional<Filter> design_filter(const Spectrum& spectrum, Values locked, double locked_error,
                                    Index most) {
  // The filter is 1.8 at the anchor. A higher top would also waste products: beyond this, the
  // polynomial is far from the one that Lanczos would choose.
  constexpr double kAnchorAngle = 1.2, kHighestTop = 30;
  const auto [side, far, anchor, top] = spectrum;
  for (Index degree = most - 1 + most % 2; degree >= 3; degree -= 2) {
    const double x = std::cosh(kAnchorAngle / double(degree));
    const double radius = far ? (anchor - *far) / (1 + x) : anchor / x;
    if (!(radius > 0)) break;
    const Filter filter{degree, far ? side * (*far + radius) : 0, side * radius};
    const auto is_harmless = [&](double value) {
      return std::abs(filter(value)) <= std::max(kHighestTop, 1e-6 / locked_error);
    };
    if (filter(side * top) <= kHighestTop && std::all_of(locked.begin(), locked.end(), is_harmless))
      return filter;
  }
  return std::nullopt;
}

// Odd terms of the recurrence overwrite each other in y, and even ones in a vector of their own.
void Filtered::apply(Transpose, const double* x, double* y) {
  const double *older = x, *old = x;
  for (Index term = 1; term <= filter.degree; ++term) {
    double* const next = term % 2 ? y : even_.data();
    const Vec<double> centre(filter.centre), gain((term == 1 ? 1 : 2) / filter.radius),
        keep(term == 1 ? 0 : -1);
    a_.stream(Transpose::no, old, [&](Range r, double* block) {
      for_each_vector<double>(r.begin, r.end, [=](Index i, auto lanes) {
        const Vec<double> shifted =
            neg_mul_add(centre, lanes.load(old + i), lanes.load(block + (i - r.begin)));
        lanes.store(next + i, mul_add(gain, shifted, keep * lanes.load(older + i)));
      });
      return 0.0;
    });
    older = std::exchange(old, next);
    if (a_.cost > 1e5) checkpoint();
  }
}

}  // namespace gramian
