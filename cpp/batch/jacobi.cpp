// Jacobi's methods: no pivoting and no branch that a lane needs to itself. A lane that has
// converged is rotated by the identity, so its bits do not depend on its neighbours.
#include "batch/group.hpp"
#include "spectral/signs.hpp"

namespace gramian::batch {
namespace {

constexpr Index kMost = kMostJacobiRows;
constexpr int kMostSweeps = 20;
constexpr double kEps = kEpsilon<double>;

// The rotation that diagonalizes [p coupling; coupling q], in the lanes that are `active`.
template <class V>
struct Turn {
  GRAMIAN_INLINE Turn(V p, V q, V coupling, MaskOf<V> active) {
    const V half = (q - p) * 0.5;
    const V reach =
        half + lanes::copysign(lanes::sqrt(mul_add(half, half, coupling * coupling)), half);
    const V tangent = lanes::select<V>(active, coupling / reach, V(0));
    cosine = V(1) / lanes::sqrt(mul_add(tangent, tangent, V(1)));
    sine = tangent * cosine;
    transfer = tangent * coupling;
  }
  template <class W>
  GRAMIAN_INLINE void apply(W& x, W& y) const {
    y = mul_add(W(sine), std::exchange(x, neg_mul_add(W(sine), y, W(cosine) * x)), W(cosine) * y);
  }
  GRAMIAN_INLINE void apply(Rows<V> a, Index p, Index q) const {
    for (Index j = 0; j < a.cols; j += a.kStep) apply(a.chunk(p, j), a.chunk(q, j));
  }

  V cosine, sine, transfer;  // p falls and q rises by `transfer`
};

// Calls rotate(p, q) on all pairs until none is active, and returns the lanes that still are.
// Neighbours in this order are disjoint, so their square roots overlap.
template <class V, class Rotate>
GRAMIAN_INLINE MaskOf<V> sweep_pairs(Index n, const Rotate& rotate) {
  MaskOf<V> moved(true);
  for (int sweep = 0; sweep < kMostSweeps && lanes::bits(moved); ++sweep) {
    moved = MaskOf<V>(false);
    for (Index round = 0; round < n; ++round) {
      for (Index p = 0; p < n; ++p) {
        const Index q = round - p + (p > round ? n : 0);
        if (p < q) moved = moved | rotate(p, q);
      }
    }
  }
  return moved;
}

// Sorts by rising key, and the rows of `a` and `b` along with them.
template <class V>
GRAMIAN_INLINE void sort_rows(V* keys, Index n, Rows<V> a, Rows<V> b) {
  for (Index round = 0; round < n; ++round) {
    for (Index i = round % 2; i + 1 < n; i += 2) {
      const MaskOf<V> swaps = keys[i + 1] < keys[i];
      if (!lanes::bits(swaps)) continue;
      const auto exchange = [&](V& x, V& y) GRAMIAN_INLINE_LAMBDA {
        y = lanes::select<V>(swaps, std::exchange(x, lanes::select<V>(swaps, y, x)), y);
      };
      exchange(keys[i], keys[i + 1]);
      for (Index j = 0; j < a.cols; ++j) exchange(a(i, j), a(i + 1, j));
      for (Index j = 0; j < b.cols; ++j) exchange(b(i, j), b(i + 1, j));
    }
  }
}

template <class V>
GRAMIAN_INLINE void orient_rows(Rows<V> vectors, Rows<V> partners) {
  for (Index i = 0; i < vectors.rows; ++i) {
    V decider(0);
    for (Index j = 0; j < vectors.cols; ++j) decider = deciding_entry(decider, vectors(i, j));
    const V sign = lanes::copysign(V(1), decider);
    for (Index j = 0; j < vectors.cols; ++j) vectors(i, j) *= sign;
    for (Index j = 0; j < partners.cols; ++j) partners(i, j) *= sign;
  }
}

// Within this range, fourth powers are safe.
template <class V>
GRAMIAN_INLINE MaskOf<V> is_ordinary(V squares) {
  return (squares > V(1e-60)) & (squares < V(1e100));
}

}  // namespace

void eigh(const Stack& a, Part part, const Stack& values, const Stack& vectors, Share share) {
  const auto kernel = [&]<class V>(auto members, Room<V> room, auto n) GRAMIAN_INLINE_LAMBDA {
    const Rows<V> work = room.take(n, n), basis = room.take(n, vectors.first.cols > 0 ? n : 0);
    const Rows<V> diagonal = room.take(1, n);
    members.gather(part == Part::upper ? a : a.transposed(), work);
    basis.set_identity();
    V* const d = diagonal.data;
    V total(0);
    for (Index i = 0; i < n; ++i) {
      d[i] = work(i, i);
      for (Index j = i; j < n; ++j) total = mul_add(work(i, j), work(i, j), total);
    }
    const MaskOf<V> ordinary = is_ordinary(total);
    const V floor = total * 1e-100;
    const MaskOf<V> unsettled = sweep_pairs<V>(n, [&](Index p, Index q) GRAMIAN_INLINE_LAMBDA {
      const V coupling = work(p, q);
      const MaskOf<V> active = ordinary & (coupling * coupling >
                                           mul_add(lanes::abs(d[p] * d[q]), V(kEps * kEps), floor));
      if (!lanes::bits(active)) return active;
      const Turn<V> turn(d[p], d[q], coupling, active);
      d[p] -= turn.transfer, d[q] += turn.transfer;
      work(p, q) = lanes::select<V>(active, V(0), coupling);
      for (Index k = 0; k < n; ++k) {
        if (k != p && k != q)
          turn.apply(work(std::min(k, p), std::max(k, p)), work(std::min(k, q), std::max(k, q)));
      }
      turn.apply(basis, p, q);
      return active;
    });
    const MaskOf<V> passed = ordinary & !unsettled;
    sort_rows(d, n, basis, basis.left(0));
    members.scatter(passed, diagonal, values.transposed());
    if (basis.cols == 0) return passed;
    orient_rows(basis, basis.left(0));
    members.scatter(passed, basis, vectors.transposed());
    return passed;
  };
  for_each_group<double, false>(share, a.first.rows, kernel);
}

// One-sided: the rows of a wide matrix, or the columns of another, are made orthogonal.
void svd(const Stack& a, const Stack& u, const Stack& values, const Stack& vt, Share share) {
  const bool is_wide = a.first.cols > a.first.rows, has_vectors = u.first.size() > 0;
  const Index length = std::max(a.first.rows, a.first.cols);
  const auto kernel = [&]<class V>(auto members, Room<V> room, auto n) GRAMIAN_INLINE_LAMBDA {
    const Rows<V> work = room.take(n, length), basis = room.take(n, has_vectors ? n : 0),
                  sizes = room.take(1, n);
    members.gather(is_wide ? a : a.transposed(), work);
    basis.set_identity();
    const auto product = [&](Index p, Index q) GRAMIAN_INLINE_LAMBDA {
      V sum(0);
      for (Index j = 0; j < length; ++j) sum = mul_add(work(p, j), work(q, j), sum);
      return sum;
    };
    V squares[kMost], total(0);
    for (Index i = 0; i < n; ++i) total += squares[i] = product(i, i);
    MaskOf<V> passed = is_ordinary(total);
    const V floor = total * 1e-80;
    const MaskOf<V> unsettled = sweep_pairs<V>(n, [&](Index p, Index q) GRAMIAN_INLINE_LAMBDA {
      const V coupling = product(p, q);
      const MaskOf<V> active = passed & (lanes::min(squares[p], squares[q]) > floor) &
                               (coupling * coupling > squares[p] * squares[q] * (4 * kEps * kEps));
      if (!lanes::bits(active)) return active;
      const Turn<V> turn(squares[p], squares[q], coupling, active);
      turn.apply(work, p, q);
      turn.apply(basis, p, q);
      squares[p] = product(p, p), squares[q] = product(q, q);
      return active;
    });
    passed = passed & !unsettled;
    for (Index i = 0; i < n; ++i) {
      // A row that has vanished has no direction left, and a tiny one may not be orthogonal.
      const MaskOf<V> is_large = squares[i] > floor, is_doubtful = passed & !is_large;
      if (lanes::bits(is_doubtful)) {
        MaskOf<V> is_zero(!has_vectors);
        for (Index j = 0; j < length; ++j) is_zero = is_zero & (work(i, j) == V(0));
        passed = passed & (is_large | is_zero);
      }
      sizes(0, i) = -lanes::sqrt(squares[i]);
    }
    sort_rows(sizes.data, n, work.left(has_vectors ? length : 0), basis);
    for (Index i = 0; i < n; ++i) sizes(0, i) = lanes::abs(sizes(0, i));
    members.scatter(passed, sizes, values.transposed());
    if (!has_vectors) return passed;
    for (Index i = 0; i < n; ++i) {
      const V inverse = V(1) / sizes(0, i);
      for (Index j = 0; j < length; ++j) work(i, j) *= inverse;
    }
    const Rows<V> left = is_wide ? basis : work, right = is_wide ? work : basis;
    orient_rows(right, left);
    members.scatter(passed, left, u.transposed());
    members.scatter(passed, right, vt);
    return passed;
  };
  for_each_group<double, false>(share, std::min(a.first.rows, a.first.cols), kernel);
}

}  // namespace gramian::batch
