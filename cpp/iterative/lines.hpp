// Products with contiguous lines, several at a time, so that the vector is read once for them all.
// line(k) gives a Line, which converts and centres its entries as they are loaded.
#pragma once

#include "blas/vector.hpp"

namespace gramian {

// Entries as they are.
template <Real T>
struct Line {
  const T* entries;

  GRAMIAN_INLINE Vec<double> operator()(Index i) const { return load_as<double>(entries + i); }
  GRAMIAN_INLINE Vec<double> first(Index i, Index count) const {
    return load_first<double>(entries + i, count);
  }
};

// Calls body(offset, lanes, read) for each vector of [0, size), where read(line) loads from a line.
template <class Body>
GRAMIAN_INLINE void walk_lines(Index size, const Body& body) {
  Index i = 0;
  for (; i + kLanes<double> <= size; i += kLanes<double>)
    body(i, AllLanes<double>{}, [&](const auto& line) GRAMIAN_INLINE_LAMBDA { return line(i); });
  if (i == size) return;
  body(i, FirstLanes<double>(size - i),
       [&](const auto& line) GRAMIAN_INLINE_LAMBDA { return line.first(i, size - i); });
}

// sums[k] += line(k) · x
template <class GetLine>
void add_dots(Index count, const GetLine& line, const double* x, Index size, double* sums) {
  for (Index k = 0; k < count; k += 4) {
    const Index last = count - 1;
    const auto a = line(k), b = line(std::min(k + 1, last)), c = line(std::min(k + 2, last)),
               d = line(std::min(k + 3, last));
    Vec<double> sa(0), sb(0), sc(0), sd(0);
    walk_lines(size, [&](Index i, auto lanes, auto read) GRAMIAN_INLINE_LAMBDA {
      const Vec<double> entries = lanes.load(x + i);
      sa = mul_add(read(a), entries, sa), sb = mul_add(read(b), entries, sb);
      sc = mul_add(read(c), entries, sc), sd = mul_add(read(d), entries, sd);
    });
    double dots[4];
    store_sums(dots, sa, sb, sc, sd);
    for (Index j = k; j < std::min(k + 4, count); ++j) sums[j] += dots[j - k];
  }
}

// y += Σ factors[k] line(k)
template <class GetLine>
void add_multiples(Index count, const GetLine& line, const double* factors, Index size, double* y) {
  for (Index k = 0; k < count; k += 4) {
    const Index last = count - 1;
    const auto a = line(k), b = line(std::min(k + 1, last)), c = line(std::min(k + 2, last)),
               d = line(std::min(k + 3, last));
    const auto factor = [&](Index j) { return Vec<double>(j < count ? factors[j] : 0); };
    const Vec<double> fa = factor(k), fb = factor(k + 1), fc = factor(k + 2), fd = factor(k + 3);
    walk_lines(size, [&](Index i, auto lanes, auto read) GRAMIAN_INLINE_LAMBDA {
      const Vec<double> sum =
          mul_add(read(a), fa, mul_add(read(b), fb, mul_add(read(c), fc, read(d) * fd)));
      lanes.store(y + i, lanes.load(y + i) + sum);
    });
  }
}

}  // namespace gramian
