#include "iterative/systems.hpp"

#include "blas/vector.hpp"
#include "iterative/adapters.hpp"
#include "iterative/basis.hpp"

namespace gramian {
namespace {

Vector residual_of(LinearOperator& a, const double* b, const double* x) {
  Vector r(b, b + a.rows);
  if (std::all_of(x, x + a.cols, [](double entry) { return entry == 0; })) return r;
  a.stream(Transpose::no, x, [&](Range s, double* block) {
    return add_scaled(r.data() + s.begin, block, s.size(), -1.0), 0.0;
  });
  return r;
}

// Paige and Saunders's tests, of which the first to hold is reported.
int reason_to_stop(const LsqrState& state, double target, const LsqrSettings& settings) {
  const double misfit = state.residual / target, reach = state.frobenius * state.length / target;
  const double slope = state.gradient / state.frobenius;
  const double rcond = 1 / (state.frobenius * state.inverse_size);
  if (state.residual == 0 || misfit <= settings.b_tolerance + settings.a_tolerance * reach)
    return 1;
  if (slope <= settings.a_tolerance) return 2;
  if (settings.condition_limit > 0 && rcond <= 1 / settings.condition_limit) return 3;
  if (1 + misfit / (1 + reach) <= 1) return 4;
  if (1 + slope <= 1) return 5;
  if (1 + rcond <= 1) return 6;
  return state.steps >= settings.most_steps ? 7 : 0;
}

// On A and the residual in units where their products are safe.
LsqrReport scaled_lsqr(LinearOperator& given, const double* b, const LsqrSettings& settings,
                       double* x, double* variances) {
  Rescaled a(given);
  Vector r = residual_of(given, b, x), change(a.cols);
  const double start = long_norm(r.data(), a.rows), unit = unit_scale(start), factor = a.factor();
  const double b_norm = long_norm(b, a.rows), target = (b_norm > 0 ? b_norm : start) * unit;
  scale(r.data(), a.rows, unit);

  const auto step = [&](const double* v, double keep, double* u, double* image) {
    const auto renew = [&](Range s, double* block) {
      add_scaled(block, u + s.begin, s.size(), -keep);
      return std::copy_n(block, s.size(), u + s.begin), 0.0;
    };
    a.stream(Transpose::no, v, renew, image);
  };
  LsqrState last{};
  int reason = 0;
  const auto is_done = [&](const LsqrState& state) {
    if (!std::isfinite(state.residual + state.gradient)) throw NotFinite{};
    last = state;
    if (state.steps > 0) reason = reason_to_stop(state, target, settings);
    if (state.steps == 0 && settings.most_steps <= 0 && state.gradient > 0) reason = 7;
    return reason != 0;
  };
  lsqr(step, std::move(r), is_done, change, settings.damp * factor, variances);

  for (Index j = 0; j < a.cols; ++j) x[j] += change[j] * factor / unit;
  for (Index j = 0; variances && j < a.cols; ++j) variances[j] = variances[j] * factor * factor;
  const double penalty = settings.damp * factor * last.length;
  const double squares = (last.residual - penalty) * (last.residual + penalty);
  return {reason,
          last.steps,
          std::copysign(std::sqrt(std::abs(squares)), squares) / unit,
          last.residual / unit,
          last.frobenius / factor,
          last.frobenius * last.inverse_size,
          last.gradient / factor * (last.residual / unit),
          last.length * factor / unit};
}

}  // namespace

bool solve_by_cg(LinearOperator& a, LinearOperator* inverse, const double* b,
                 const CgSettings& settings, double* x, Index& steps) {
  const double b_norm = long_norm(b, a.rows);
  const auto fail = [&] { return std::fill_n(x, a.rows, kNaN<double>), false; };
  if (steps = 0; b_norm == 0) {
    if (!all_finite(x, a.rows)) return fail();
    Vector image(a.rows);
    std::fill_n(x, a.rows, 0.0);
    a.apply(Transpose::no, x, image.data());
    return all_finite(image.data(), a.rows) || fail();
  }
  const double target = std::max(settings.relative * b_norm, settings.absolute);
  const auto is_done = [&](const CgState& state) {
    if (state.steps > 0 && settings.after_step) (*settings.after_step)();
    return !(state.residual > target) || steps + state.steps >= settings.most_steps;
  };
  // The recurrence drifts from the true residual, so it begins again from that while this helps.
  Vector r = residual_of(a, b, x);
  for (double last = INFINITY;;) {
    const CgState end = conjugate_gradients(a, inverse, std::move(r),
                                            {is_done, false, settings.after_step != nullptr}, x);
    steps += end.steps;
    if (!std::isfinite(end.residual) || !all_finite(x, a.rows)) return fail();
    if (end.residual > target) return false;
    r = residual_of(a, b, x);
    const double actual = long_norm(r.data(), a.rows);
    if (actual <= target) return true;
    if (!(actual < last)) return false;
    last = actual;
  }
}

LsqrReport solve_by_lsqr(LinearOperator& a, const double* b, const LsqrSettings& settings,
                         double* x, double* variances) {
  try {
    return scaled_lsqr(a, b, settings, x, variances);
  } catch (NotFinite) {
    constexpr double nan = kNaN<double>;
    std::fill_n(x, a.cols, nan);
    if (variances) std::fill_n(variances, a.cols, nan);
    return {7, 0, nan, nan, nan, nan, nan, nan};
  }
}

}  // namespace gramian
