#include "batch/batch.hpp"
#include "batch/group.hpp"
#include "core/random.hpp"
#include "factor/unblocked.hpp"
#include "solve/screen.hpp"

namespace gramian::batch {
namespace {

template <Real T>
constexpr auto kProbe = [] {
  std::array<T, kMostRows> probe;
  for (Index i = 0; i < kMostRows; ++i) probe[i] = probe_entry<T>(i);
  return probe;
}();

template <class V>
GRAMIAN_INLINE V row_norm(Matrix<V> a, Index i) {
  V sum = lanes::abs(a(i, 0));
  for (Index j = 1; j < a.cols; ++j) sum += lanes::abs(a(i, j));
  return sum;
}

template <class V>
GRAMIAN_INLINE void assign(Matrix<V> to, Matrix<V> from) {
  for (Index i = 0; i < to.rows; ++i) {
    for (Index j = 0; j < to.cols; ++j) to(i, j) = from(i, j);
  }
}

// Overwrites B with A⁻¹B, and returns the lanes that pass the screen.
template <class V>
GRAMIAN_INLINE MaskOf<V> solve_screened(Matrix<V> a, Matrix<V> b) {
  using T = ScalarOf<V>;
  const Index n = a.rows;
  Room<V> rooms[2];
  const Matrix<V> lu = rooms[0].matrix(n, n), x = rooms[1].matrix(n, b.cols + 1);
  const Matrix<V> probe = x.col(b.cols);
  V norms[kMostRows], swaps[kMostRows];
  assign(lu, a);
  assign(x.left(b.cols), b);
  for (Index i = 0; i < n; ++i) probe(i, 0) = (norms[i] = row_norm(a, i)) * kProbe<T>[i];

  unblocked::factor_lu(lu, swaps);
  for (Index i = 0; i < n; ++i) unblocked::swap_row(x, i, swaps[i]);
  unblocked::solve_lower<true>(lu, x);
  unblocked::solve_upper(lu, x);
  assign(b, x.left(b.cols));

  V growth(0), residuals[kMostRows];
  for (Index i = 0; i < n; ++i) {
    growth = lanes::max(growth, lanes::abs(probe(i, 0)));
    residuals[i] = norms[i] * kProbe<T>[i];
  }
  unblocked::subtract_combination<V>({residuals, 1, n, n, 1}, probe.transposed(), a.transposed());
  MaskOf<V> passed = growth <= V(screen::growth_limit<T>(n));
  const V limit = growth * screen::residual_limit<T>(n);
  for (Index i = 0; i < n; ++i) {
    passed = passed & (lanes::abs(residuals[i]) <= limit * norms[i]) & lanes::is_safe(norms[i]);
  }
  return passed;
}

}  // namespace

template <Real T>
void solve(const Stack& a, const Stack& b, const Stack& x, Share share) {
  for_each_group<T>(
      share, a.first.rows, [&]<class V>(Group<V> group, auto n) GRAMIAN_INLINE_LAMBDA {
        Room<V> rooms[2];
        const Matrix<V> matrix = rooms[0].matrix(n, n), rhs = rooms[1].matrix(n, b.first.cols);
        group.gather(a, matrix);
        group.gather(b, rhs);
        return group.deliver(solve_screened(matrix, rhs), rhs, x);
      });
}

// Solving with Aᵀ makes XA - I small, as the general kernel does.
template <Real T>
void invert(const Stack& a, const Stack& inverse, Share share) {
  for_each_group<T>(
      share, a.first.rows, [&]<class V>(Group<V> group, auto n) GRAMIAN_INLINE_LAMBDA {
        Room<V> rooms[2];
        const Matrix<V> matrix = rooms[0].matrix(n, n), x = rooms[1].matrix(n, n);
        group.gather(a, matrix);
        unblocked::set_identity(x);
        return group.deliver(solve_screened(matrix.transposed(), x.transposed()), x, inverse);
      });
}

template <Real T>
void determinant(const Stack& a, FunctionRef<void(Index, Determinant)> found, Share share) {
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(Group<V> group, auto n) GRAMIAN_INLINE_LAMBDA {
                      Room<V> room;
                      const Matrix<V> lu = room.matrix(n, n);
                      group.gather(a, lu);
                      V norms[kMostRows], swaps[kMostRows], largest(0), product(1);
                      for (Index i = 0; i < n; ++i)
                        largest = lanes::max(largest, norms[i] = row_norm(lu, i));
                      unblocked::factor_lu(lu, swaps);

                      MaskOf<V> passed = lanes::is_safe(largest);
                      for (Index i = 0; i < n; ++i) {
                        product *= lanes::select<V>(swaps[i] == V(T(i)), lu(i, i), -lu(i, i));
                        passed = passed & lanes::is_safe(lanes::abs(product)) &
                                 (norms[i] * T(screen::kImbalance) >= largest);
                      }
                      const auto values = lanes::unpack(product);
                      for (Index lane = 0; lane < group.count; ++lane)
                        found(group.first + lane, {values[lane]});
                      return passed;
                    });
}

#define GRAMIAN_INSTANTIATE(T)                                             \
  template void solve<T>(const Stack&, const Stack&, const Stack&, Share); \
  template void invert<T>(const Stack&, const Stack&, Share);              \
  template void determinant<T>(const Stack&, FunctionRef<void(Index, Determinant)>, Share);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian::batch
