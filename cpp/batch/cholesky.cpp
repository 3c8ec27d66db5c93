// A = UᵀU, a row of U at a time.
#include "batch/group.hpp"

namespace gramian::batch {
namespace {

// Returns the lanes whose pivots were all positive.
template <class V>
GRAMIAN_INLINE MaskOf<V> factor(Rows<V> u) {
  using Chunk = Vec<ScalarOf<V>>;
  MaskOf<V> passed(true);
  V roots[kMostRows], reciprocal(0);
  for (Index j = 0; j < u.rows; ++j) {
    u.for_chunks(j, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
      Chunk sums[Count];
      repeat<Count>([&](int k) { sums[k] = u.chunk(j, col, k); });
      for (Index i = 0; i < j; ++i) {
        repeat<Count>(
            [&](int k) { sums[k] = neg_mul_add(Chunk(u(i, j)), u.chunk(i, col, k), sums[k]); });
      }
      if (col <= j) {
        u.chunk(j, col) = sums[0];
        passed = passed & (u(j, j) > V(0));
        roots[j] = lanes::sqrt(u(j, j));
        reciprocal = V(1) / roots[j];
      }
      repeat<Count>([&](int k) { u.chunk(j, col, k) = sums[k] * Chunk(reciprocal); });
    });
  }
  u.zero_below_diagonal();
  for (Index j = 0; j < u.rows; ++j) u(j, j) = roots[j];
  return passed;
}

}  // namespace

template <Real T>
void cholesky(const Stack& a, Part part, const Stack& result, Share share) {
  const Stack from = part == Part::upper ? a : a.transposed(),
              to = part == Part::upper ? result : result.transposed();
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(auto members, Room<V> room, auto n) GRAMIAN_INLINE_LAMBDA {
                      const Rows<V> u = room.take(n, n);
                      members.gather(from, u);
                      const MaskOf<V> passed = factor(u);
                      members.scatter(passed, u, to);
                      return passed;
                    });
}

template void cholesky<float>(const Stack&, Part, const Stack&, Share);
template void cholesky<double>(const Stack&, Part, const Stack&, Share);

}  // namespace gramian::batch
