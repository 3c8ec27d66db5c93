// Under bounds the Hessian is used in its compact form. With γ the memory's factor, and each pair
// scaled so that sᵀy = 1,
//
//   γ B = I - W K⁻¹ Wᵀ,   W = [√γ Y, S / √γ],   K = [-I, Lᵀ; L, SᵀS / γ],
//
// where L is the part of SᵀY below the diagonal. Here the columns of Y and S alternate.
#include "optimize/quasi_newton.hpp"

#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

constexpr Index kPiece = 2048;  // of a vector that stays in the cache while the columns pass

const double* column_of(const LimitedMemory& memory, Index k) {
  const LimitedMemory::Pair& pair = memory.pairs()[k / 2];
  return (k % 2 ? pair.step : pair.change).data();
}

// Overwrites B with A⁻¹B by Gauss–Jordan elimination, for an A like K. Its Y block is negative
// definite and what that leaves is positive definite, so taking them in turn needs no pivoting.
void solve_middle(ConstMatrix<double> a, Matrix<double> b) {
  const Index m = a.rows, width = round_up(m + b.cols, kLanes<double>);
  const Scratch<double> storage(m * width, 0);
  const Matrix<double> rows = as_rows(storage.data(), m, width);
  for (Index i = 0; i < m; ++i)
    std::copy_n(b.at(i, 0), b.cols, std::copy_n(a.at(i, 0), m, rows.at(i, 0)));
  for (const Index first : {0, 1}) {
    for (Index p = first; p < m; p += 2) {
      scale(rows.at(p, 0), width, 1 / rows(p, p));
      for (Index i = 0; i < m; ++i) {
        if (i != p && rows(i, p) != 0) add_scaled(rows.at(i, 0), rows.at(p, 0), width, -rows(i, p));
      }
    }
  }
  for (Index i = 0; i < m; ++i) std::copy_n(rows.at(i, m), b.cols, b.at(i, 0));
}

// The model zᵀ(γ B) z / 2 - dᵀz of a move z, where d = -γ g, as variables come to be held.
class BoundedModel {
 public:
  BoundedModel(const LimitedMemory& memory, ConstMatrix<double> gram, Values x, Bounds bounds)
      : n_(std::ssize(x)),
        m_(gram.rows),
        x_(x),
        bounds_(bounds),
        factor_(memory.factor),
        columns_(m_),
        weights_(m_),
        held_sum_(m_, 0),
        free_sum_(m_),
        gram_(m_, m_),
        middle_(m_, m_),
        descent_(n_),
        arrival_(n_) {
    for (Index k = 0; k < m_; ++k) {
      columns_[k] = column_of(memory, k);
      const double root = std::sqrt(factor_);
      weights_[k] = (k % 2 ? 1 / root : root) / std::sqrt(memory.pairs()[k / 2].overlap);
    }
    for (Index i = 0; i < m_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        gram_(i, j) = gram_(j, i) = weights_[i] * gram(i, j) * weights_[j];
        const bool is_kept = i % 2 && (j % 2 || j / 2 < i / 2);
        middle_(i, j) = middle_(j, i) = is_kept ? gram_(i, j) : i == j ? -1 : 0;
      }
    }
  }

  // Follows the projected gradient to the model's first minimum, and writes that move.
  void find_cauchy_point(const double* gradient, double* move) {
    for_each_vector<double>(0, n_, [&](Index i, auto lanes) {
      using V = Vec<double>;
      const V d = -factor_ * lanes.load(gradient + i), at = lanes.load(&x_[i]);
      const V below = lanes.load(bounds_.lower + i) - at,
              above = lanes.load(bounds_.upper + i) - at;
      const V still = select((below == V(0)) | (above == V(0)), V(0), V(INFINITY));
      const auto moves = d != V(0);
      const V arrival =
          select(moves, select(d > V(0), above, below) / select(moves, d, V(1)), still);
      lanes.store(&arrival_[i], arrival);
      lanes.store(&descent_[i], select(arrival > V(0), d, V(0)));
    });
    std::fill_n(move, n_, 0.0);
    const Scratch<double> storage(m_ * m_, 0);
    const Matrix<double> inverse = as_rows(storage.data(), m_, m_);
    for (Index k = 0; k < m_; ++k) inverse(k, k) = 1;
    solve_middle(middle_.view(), inverse);

    measure_free();
    double reach = minimum_along(inverse);
    // Only the arrivals that may come before the minimum are worth sorting.
    List<std::pair<double, Index>> soon;
    for (double sorted = 0; sorted < reach;) {
      const double from = std::exchange(sorted, std::min(2 * reach, kLargest<double>));
      soon.clear();
      for (Index i = 0; i < n_; ++i) {
        if ((arrival_[i] > from) & (arrival_[i] <= sorted)) soon.emplace_back(arrival_[i], i);
      }
      std::sort(soon.begin(), soon.end());
      for (const auto& [time, i] : soon) {
        if (time > reach) break;
        hold(i, move[i] = (descent_[i] > 0 ? bounds_.upper : bounds_.lower)[i] - x_[i]);
        reach = std::max(time, minimum_along(inverse));
      }
    }
    add_scaled(move, descent_.data(), n_, reach);
  }

  // Writes the model's minimum over the free variables, with the others as in `cauchy`:
  // z = d + W u on them, where (K - W_freeᵀ W_free) u = W_heldᵀ z + W_freeᵀ d.
  void minimize_over_free(const double* cauchy, double* move) {
    subtract_free_gram();
    add_scaled(held_sum_.data(), free_sum_.data(), m_, 1.0);
    solve_middle(middle_.view(), held_sum_.column());
    parallel_ranges(n_, kPiece, column_work(), [&](Index begin, Index end) {
      std::copy(&descent_[begin], descent_.data() + end, move + begin);
      for (Index k = 0; k < m_; ++k)
        add_scaled(move + begin, columns_[k] + begin, end - begin, held_sum_[k] * weights_[k]);
      for_each_vector<double>(begin, end, [&](Index i, auto lanes) {
        const auto is_free = lanes.load(&arrival_[i]) > Vec<double>(0);
        lanes.store(move + i, select(is_free, lanes.load(move + i), lanes.load(cauchy + i)));
      });
    });
  }

 private:
  double column_work() const { return kWorkPerEntry * double(n_) * double(m_); }

  void measure_free() {
    squares_ = measured_squares_ = dot(descent_.data(), descent_.data(), n_);
    parallel_for(m_, column_work(), [&](Index k) {
      free_sum_[k] = weights_[k] * dot(columns_[k], descent_.data(), n_);
    });
  }

  void hold(Index i, double move) {
    const double d = std::exchange(descent_[i], 0);
    arrival_[i] = 0;
    for (Index k = 0; k < m_; ++k) {
      const double w = weights_[k] * columns_[k][i];
      held_sum_[k] += w * move;
      free_sum_[k] -= w * d;
    }
    squares_ -= d * d;
    if (squares_ < 1e-6 * measured_squares_) measure_free();  // before cancellation spoils them
  }

  // The multiple of d on the free variables at which the model is least.
  double minimum_along(ConstMatrix<double> inverse) const {
    double fall = squares_, curvature = squares_;
    for (Index k = 0; k < m_; ++k) {
      const double solved = dot(inverse.at(k, 0), free_sum_.data(), m_);
      fall += held_sum_[k] * solved;
      curvature -= free_sum_[k] * solved;
    }
    const double minimum = fall / std::max(curvature, kEpsilon<double> * squares_);
    return minimum > 0 && minimum < INFINITY ? minimum : 0;
  }

  // Sums over the free variables or the held ones, whichever are fewer.
  void subtract_free_gram() {
    if (m_ == 0) return;
    const bool sums_free = 2 * std::ranges::count(arrival_, 0.0) > n_;
    const Index step = std::max(kPiece, ceil_div(n_, 64)), pieces = ceil_div(n_, step);
    Vector sums(pieces * m_ * m_);
    parallel_ranges(n_, step, column_work(), [&](Index begin, Index end) {
      const Scratch<Index> chosen(end - begin);
      Index count = 0;
      for (Index i = begin; i < end; ++i) {
        chosen[count] = i;
        count += (arrival_[i] != 0) == sums_free;
      }
      if (count == 0) return;
      const ScratchMatrix<double> w(m_, count);
      for (Index k = 0; k < m_; ++k) {
        for (Index c = 0; c < count; ++c) w(k, c) = weights_[k] * columns_[k][chosen[c]];
      }
      multiply<double>(as_rows(&sums[begin / step * m_ * m_], m_, m_), w.view(), w.transposed());
    });
    for (Index p = 1; p < pieces; ++p) add_scaled(sums.data(), &sums[p * m_ * m_], m_ * m_, 1.0);
    for (Index i = 0; i < m_; ++i) {
      if (!sums_free) add_scaled(middle_.at(i, 0), gram_.at(i, 0), m_, -1.0);
      add_scaled(middle_.at(i, 0), &sums[i * m_], m_, sums_free ? -1.0 : 1.0);
    }
  }

  Index n_, m_;
  Values x_;
  Bounds bounds_;
  double factor_, squares_ = 0, measured_squares_ = 0;
  Scratch<const double*> columns_;
  Scratch<double> weights_, held_sum_, free_sum_;  // W's scales, W_heldᵀ z, and W_freeᵀ d
  ScratchMatrix<double> gram_, middle_;            // WᵀW and K
  Scratch<double> descent_, arrival_;  // d, and when it meets a bound; both zero once held
};

// The longest step from x along `direction` that keeps within the bounds.
double longest_step(Values x, const double* direction, Bounds bounds) {
  using V = Vec<double>;
  V most(0);
  for_each_vector<double>(0, std::ssize(x), [&](Index i, auto lanes) {
    const V d = lanes.load(direction + i);
    const V bound = select(d > V(0), lanes.load(bounds.upper + i), lanes.load(bounds.lower + i));
    most = xsimd::max(most, abs(d / select(d != V(0), bound - lanes.load(&x[i]), V(1))));
  });
  return 1 / largest_lane<double>(most);
}

void shorten_to_bounds(Values x, Bounds bounds, double* move) {
  for_each_vector<double>(0, std::ssize(x), [&](Index i, auto lanes) {
    const Vec<double> at = lanes.load(&x[i]);
    lanes.store(move + i, xsimd::clip(lanes.load(move + i), lanes.load(bounds.lower + i) - at,
                                      lanes.load(bounds.upper + i) - at));
  });
}

}  // namespace

QuasiNewton::QuasiNewton(Index size, Index capacity, bool is_bounded)
    : n_(size),
      capacity_(capacity),
      memory_(size, capacity),
      gram_(is_bounded ? 4 * capacity * capacity : 0) {}

void QuasiNewton::reset(double factor) {
  memory_.forget();
  memory_.factor = factor;
}

bool QuasiNewton::learn(const double* x0, const double* x1, const double* gradient0,
                        const double* gradient1) {
  Vector step(n_), change(n_);
  for_each_vector<double>(0, n_, [&](Index i, auto lanes) {
    const Vec<double> zero(0), s = lanes.load(x1 + i) - lanes.load(x0 + i);
    const Vec<double> y = lanes.load(gradient1 + i) - lanes.load(gradient0 + i);
    lanes.store(&step[i], s);
    // The curvature that matters is that among the variables which are free to move.
    lanes.store(&change[i], is_bounded() ? select(s == zero, zero, y) : y);
  });
  const bool was_full = std::ssize(memory_.pairs()) == capacity_;
  if (!memory_.add(std::move(step), std::move(change))) return false;
  if (!is_bounded()) return true;

  const Matrix<double> gram = as_rows(gram_.data(), 2 * capacity_, 2 * capacity_);
  const Index m = 2 * std::ssize(memory_.pairs());
  for (Index i = 0; was_full && i < m - 2; ++i)
    std::copy_n(gram.at(i + 2, 2), i + 1, gram.at(i, 0));
  parallel_for(m, kWorkPerEntry * double(n_) * double(m), [&](Index j) {
    for (Index i = std::max(j, m - 2); i < m; ++i)
      gram(i, j) = dot(column_of(memory_, i), column_of(memory_, j), n_);
  });
  return true;
}

void QuasiNewton::direction(const double* gradient, double* to) const {
  for (Index i = 0; i < n_; ++i) to[i] = -gradient[i];
  memory_.apply(to);
}

// Once no remembered step has moved a variable that is now held, the model does not couple the
// two kinds, and its minimum is plain L-BFGS on the free ones, if that keeps within the bounds.
double QuasiNewton::try_same_face(Values x, const double* gradient, Bounds bounds,
                                  double* to) const {
  if (memory_.pairs().empty()) return 0;
  const Scratch<double> free(n_);
  const auto moves_only_free = [&](const double* move) {
    return 0 == fold_sum<double>(n_, [&](Vec<double> sum, Index i, auto lanes) {
             const auto is_held = lanes.load(&free[i]) != lanes.load(gradient + i);
             return sum + select(is_held, abs(lanes.load(move + i)), Vec<double>(0));
           });
  };
  free_gradient(x, gradient, bounds, free.data());
  if (!moves_only_free(memory_.pairs().front().step.data())) return 0;
  direction(free.data(), to);
  return moves_only_free(to) ? longest_step(x, to, bounds) : 0;
}

double QuasiNewton::direction(const double* x, const double* gradient, Bounds bounds,
                              double* to) const {
  const Index m = 2 * std::ssize(memory_.pairs());
  const Values at(x, n_);
  if (const double longest = try_same_face(at, gradient, bounds, to); longest >= 1) return longest;
  BoundedModel model(memory_, as_rows(gram_.data(), m, 2 * capacity_).left(m), at, bounds);
  const Scratch<double> cauchy(n_), beyond(n_);
  model.find_cauchy_point(gradient, cauchy.data());
  model.minimize_over_free(cauchy.data(), to);
  move_along(Values(to, n_), cauchy.data(), -1, beyond.data());
  shorten_to_bounds(at, bounds, to);
  if (!(dot(gradient, to, n_) < 0)) {
    // Projecting spoiled it, so go from the Cauchy point only as far as the first bound.
    move_along(at, cauchy.data(), 1, bounds, to);
    const double share = std::min(longest_step(Values(to, n_), beyond.data(), bounds), 1.0);
    move_along(cauchy, beyond.data(), share, to);
    shorten_to_bounds(at, bounds, to);
  }
  return std::max(longest_step(at, to, bounds), 1.0);
}

}  // namespace gramian
