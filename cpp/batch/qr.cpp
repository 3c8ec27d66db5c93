// Householder QR, a reflection at a time.
#include "batch/group.hpp"
#include "factor/reflection.hpp"

namespace gramian::batch {
namespace {

// Applies reflection j to the columns from `from` on. Row j of `vectors` holds its vector below
// the leading 1, and tau in the place of that 1.
template <class V>
GRAMIAN_INLINE void reflect(Rows<V> vectors, Index j, Rows<V> c, Index from) {
  using Chunk = Vec<ScalarOf<V>>;
  c.for_chunks(from, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
    Chunk w[Count];
    repeat<Count>([&](int k) { w[k] = c.chunk(j, col, k); });
    for (Index i = j + 1; i < c.rows; ++i) {
      repeat<Count>([&](int k) { w[k] = mul_add(Chunk(vectors(j, i)), c.chunk(i, col, k), w[k]); });
    }
    repeat<Count>([&](int k) { c.chunk(j, col, k) -= w[k] *= Chunk(vectors(j, j)); });
    for (Index i = j + 1; i < c.rows; ++i) {
      const Chunk entry(vectors(j, i));
      repeat<Count>(
          [&](int k) { c.chunk(i, col, k) = neg_mul_add(entry, w[k], c.chunk(i, col, k)); });
    }
  });
}

// Leaves R in `a`. Returns the lanes in which every column had a length that is safe to square.
template <class V>
GRAMIAN_INLINE MaskOf<V> factor(Rows<V> a, Rows<V> vectors) {
  MaskOf<V> passed(true);
  V diagonal[kMostRows];
  for (Index j = 0; j < vectors.rows; ++j) {
    V squares(0);
    for (Index i = j + 1; i < a.rows; ++i) squares = mul_add(a(i, j), a(i, j), squares);
    const auto h = Reflection<V>::of(a(j, j), squares);
    passed = passed & lanes::is_safe(squares) & lanes::is_safe(lanes::abs(h.beta));
    diagonal[j] = h.beta;
    vectors(j, j) = h.tau;
    for (Index i = j + 1; i < a.rows; ++i) vectors(j, i) = a(i, j) * h.scale;
    reflect(vectors, j, a, j + 1);
  }
  a.zero_below_diagonal();
  for (Index j = 0; j < vectors.rows; ++j) a(j, j) = diagonal[j];
  return passed;
}

}  // namespace

template <Real T>
void qr(const Stack& a, const Stack& q, const Stack& r, Share share) {
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(auto members, Room<V> room, auto m) GRAMIAN_INLINE_LAMBDA {
                      // The last row needs no reflection.
                      const Rows<V> work = room.take(m, a.first.cols),
                                    vectors = room.take(std::min<Index>(m - 1, work.cols), m);
                      const Rows<V> basis = room.take(m, q.first.cols);
                      members.gather(a, work);
                      const MaskOf<V> passed = factor(work, vectors);
                      members.scatter(passed, work.top(r.first.rows), r);
                      if (basis.cols == 0) return passed;
                      basis.set_identity();
                      for (Index j = vectors.rows - 1; j >= 0; --j) reflect(vectors, j, basis, j);
                      members.scatter(passed, basis, q);
                      return passed;
                    });
}

template void qr<float>(const Stack&, const Stack&, const Stack&, Share);
template void qr<double>(const Stack&, const Stack&, const Stack&, Share);

}  // namespace gramian::batch
