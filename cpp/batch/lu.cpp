// Gaussian elimination with partial pivoting on [A B], with each lane's own pivots. L is not kept.
#include "batch/steps.hpp"
#include "core/random.hpp"
#include "solve/screen.hpp"

namespace gramian::batch {
namespace {

template <Real T>
constexpr auto kProbe = [] {
  std::array<T, kMostRows> probe;
  for (Index i = 0; i < kMostRows; ++i) probe[i] = probe_entry<T>(i);
  return probe;
}();

// The row at or below j with the largest entry in column j.
template <class V>
GRAMIAN_INLINE V find_pivot(Rows<V> a, Index j) {
  using T = ScalarOf<V>;
  V largest = lanes::abs(a(j, j)), row = V(T(j)), pivot = row;
  for (Index i = j + 1; i < a.rows; ++i) {
    const V size = lanes::abs(a(i, j));
    pivot = lanes::select<V>(size > largest, row += V(1), pivot);
    largest = lanes::max(largest, size);
  }
  return pivot;
}

// Swaps row j with row `pivot`, from column j on. Each row below is a candidate, or each lane's
// choice, whichever are fewer.
template <class V>
GRAMIAN_INLINE void swap_rows(Rows<V> a, Index j, V pivot) {
  using T = ScalarOf<V>;
  const auto choices = lanes::unpack(pivot);
  const bool by_lane = Real<V> || a.rows - j - 1 > kLanesOf<V>;
  a.for_chunks(j, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
    Vec<T> old[Count], chosen[Count];
    repeat<Count>([&](int k) { old[k] = chosen[k] = a.chunk(j, col, k); });
    for (Index candidate = 0; candidate < (by_lane ? kLanesOf<V> : a.rows - j - 1); ++candidate) {
      const Index i = by_lane ? Index(choices[candidate]) : j + 1 + candidate;
      const auto mask = Real<V>   ? MaskOf<Vec<T>>(true)
                        : by_lane ? lanes::only<Vec<T>>(candidate)
                                  : Vec<T>(pivot) == T(i);
      repeat<Count>([&](int k) {
        Vec<T>& entry = a.chunk(i, col, k);
        chosen[k] = xsimd::select(mask, entry, chosen[k]);
        entry = xsimd::select(mask, old[k], entry);
      });
    }
    repeat<Count>([&](int k) { a.chunk(j, col, k) = chosen[k]; });
  });
}

// Leaves U in the upper triangle, and returns the sign of the permutation. A zero pivot spreads
// NaN.
template <class V>
GRAMIAN_INLINE V eliminate(Rows<V> a) {
  using T = ScalarOf<V>;
  V sign(1), multipliers[kMostRows];
  for (Index j = 0; j + 1 < a.rows; ++j) {
    const V pivot = find_pivot(a, j);
    sign = lanes::select<V>(pivot == V(T(j)), sign, -sign);
    swap_rows(a, j, pivot);
    const V diagonal = a(j, j);
    for (Index i = j + 1; i < a.rows; ++i) multipliers[i] = a(i, j) / diagonal;
    a.for_chunks(j + 1, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
      Vec<T> top[Count];
      repeat<Count>([&](int k) { top[k] = a.chunk(j, col, k); });
      for (Index i = j + 1; i < a.rows; ++i) {
        const Vec<T> l(multipliers[i]);
        repeat<Count>(
            [&](int k) { a.chunk(i, col, k) = neg_mul_add(l, top[k], a.chunk(i, col, k)); });
      }
    });
  }
  return sign;
}

template <class V>
GRAMIAN_INLINE Rows<V> row_norms(Rows<V> at, Room<V>& room) {
  const Rows<V> norms = room.take(1, at.cols);
  sum_down(at, norms, [](auto sum, auto x, Index) { return sum + xsimd::abs(x); });
  return norms;
}

// Whether the rows are alike enough in size to leave the choice of pivots fair.
template <class V>
GRAMIAN_INLINE MaskOf<V> are_balanced(Rows<V> norms) {
  V largest = norms(0, 0), least = largest;
  for (Index i = 1; i < norms.cols; ++i) {
    largest = lanes::max(largest, norms(0, i));
    least = lanes::min(least, norms(0, i));
  }
  return lanes::is_safe(largest) & (least * ScalarOf<V>(screen::kImbalance) >= largest);
}

// Solves A X = B and screens it. The screen reads A by columns, so A comes transposed.
template <class Members, class V, class Load>
GRAMIAN_INLINE MaskOf<V> solve_screened(Members members, Room<V> room, Index n,
                                        const Stack& at_stack, Index k, const Load& load_b,
                                        const Stack& x_stack) {
  using T = ScalarOf<V>;
  const Index split = round_up(n, Rows<V>::kStep);
  const Rows<V> at = room.take(n, n), both = room.take(n, split + k + 1), x = both.cols_from(split);
  const Rows<V> b = x.left(k), images = room.take(1, n);
  if (Real<V>) both.set_zero();
  members.gather(at_stack, at);
  assign_transposed(both, at);
  load_b(b);
  const Rows<V> norms = row_norms(at, room);
  for (Index i = 0; i < n; ++i) x(i, k) = norms(0, i) * kProbe<T>[i];

  eliminate(both);
  solve_upper(both, x);

  V growth(0);
  for (Index i = 0; i < n; ++i) growth = lanes::max(growth, lanes::abs(x(i, k)));
  sum_down(at, images,
           [&](auto sum, auto column, Index j) { return mul_add(column, Vec<T>(x(j, k)), sum); });
  MaskOf<V> passed = are_balanced(norms) & (growth <= V(screen::growth_limit<T>(n)));
  const V limit = growth * screen::residual_limit<T>(n);
  for (Index i = 0; i < n; ++i) {
    const V norm = norms(0, i), residual = norm * kProbe<T>[i] - images(0, i);
    passed = passed & (lanes::abs(residual) <= limit * norm);
  }
  members.scatter(passed, b, x_stack);
  return passed;
}

}  // namespace

// For an inverse, solving with Aᵀ makes XA - I small, as the general kernel does.
template <Real T>
void solve(const Stack& a, const Stack* b, const Stack& x, Share share) {
  const Stack at = b ? a.transposed() : a, result = b ? x : x.transposed();
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(auto members, Room<V> room, auto n) GRAMIAN_INLINE_LAMBDA {
                      const auto load_b = [&](Rows<V> sides) GRAMIAN_INLINE_LAMBDA {
                        b ? members.gather(*b, sides) : sides.set_identity();
                      };
                      return solve_screened(members, room, n, at, x.first.cols, load_b, result);
                    });
}

template <Real T>
void determinant(const Stack& a, T* values, Share share) {
  const Stack transposed = a.transposed();
  for_each_group<T>(
      share, a.first.rows, [&]<class V>(auto members, Room<V> room, auto n) GRAMIAN_INLINE_LAMBDA {
        const Rows<V> at = room.take(n, n), u = room.take(n, n);
        members.gather(transposed, at);
        assign_transposed(u, at);
        MaskOf<V> passed = are_balanced(row_norms(at, room));
        V product = eliminate(u);
        for (Index i = 0; i < n; ++i)
          passed = passed & lanes::is_safe(lanes::abs(product *= u(i, i)));
        FirstLanes<T>(members.count).store(values + (members.first - share.begin), Vec<T>(product));
        return passed;
      });
}

#define GRAMIAN_INSTANTIATE(T)                                             \
  template void solve<T>(const Stack&, const Stack*, const Stack&, Share); \
  template void determinant(const Stack&, T*, Share);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian::batch
