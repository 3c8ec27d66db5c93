// ‖x - y‖² = ‖x‖² + ‖y‖² - 2 xᵀy halves the arithmetic, and cancels when x is near y. Columns that
// lie far from zero are therefore shifted, and a pair that still cancels is summed from its
// differences. Only shifts that round nothing are made, so those differences are the user's own.
#include "similarity/dense_side.hpp"

#include "blas/rows.hpp"
#include "blas/tile.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kTileCols<double>, kStep = kLanes<double>;
constexpr Index kDepth = 2 * tuning::kDepth;
constexpr Index kDirectDepth = 16;  // up to here, differences cost less than checking a product
constexpr Index kGroup = 4;         // rows whose lists are read together
constexpr Index kLine = kCacheLine / sizeof(double);

// The first sample, in the columns where all the others are within an eighth of it, and elsewhere
// zero. Empty if there is no such column, which a few rows of ordinary data show.
Vector exact_origin(const Selection& y) {
  const Index n = y.x.cols;
  Vector origin(n), row(n);
  y.x.load(y[0], as_rows(origin.data(), 1, n));
  for (Index i = 1; i < y.size(); checkpoint_at(++i)) {
    y.x.load(y[i], as_rows(row.data(), 1, n));
    for_each_vector<double>(0, n, [&](Index j, auto lanes) {
      const V centre = lanes.load(origin.data() + j), gap = lanes.load(row.data() + j) - centre;
      lanes.store(origin.data() + j, select(abs(gap) * 8.0 <= abs(centre), centre, V(0)));
    });
    if (sum_abs(origin.data(), n) == 0) return {};
  }
  return origin;
}

template <Measure Kind>
GRAMIAN_INLINE V add_term(V sum, V x, V y) {
  if constexpr (Kind == Measure::product) return mul_add(x, y, sum);
  const V gap = y - x;
  return Kind == Measure::squares ? mul_add(gap, gap, sum) : sum + abs(gap);
}

// Turns the products of a block into squared distances, while they are still in registers.
struct Expansion {
  GRAMIAN_INLINE V distances(V products, Index i, Index j) const {
    return neg_mul_add(V(2), products, load(y_sizes + j) + x_sizes[i]);
  }
  // Sums again what has cancelled, in up to a tile's rows of the strip at column `left`.
  GRAMIAN_NOINLINE void repair(Range rows, Index left) const;

  ConstMatrix<double> x;
  const double *x_sizes, *strips, *y_sizes;
  Matrix<double> out;
};

// Measures up to `Rows` rows of x against the first `Vectors` of each strip of y. Those lie `pitch`
// entries apart. With an expansion, these are its rows from `top` on, and their last terms.
template <Measure Kind, int Rows, int Vectors>
GRAMIAN_NOINLINE void sweep(ConstMatrix<double> x, const double* y, Index pitch, Matrix<double> out,
                            bool adds, const Expansion* expansion, Index top) {
  const double* x_row[Rows];
  repeat<Rows>([&](int i) { x_row[i] = x.at(std::min<Index>(i, x.rows - 1), 0); });
  for (Index j = 0; j < out.cols; j += kWidth, y += pitch) {
    V sums[Rows][Vectors];
    const auto for_each = [&](const auto& body) GRAMIAN_INLINE_LAMBDA {
      repeat<Rows>([&](int i) GRAMIAN_INLINE_LAMBDA {
        repeat<Vectors>([&](int v) GRAMIAN_INLINE_LAMBDA { body(i, v); });
      });
    };
    for_each([&](int i, int v) GRAMIAN_INLINE_LAMBDA { sums[i][v] = V(0); });
    for (Index k = 0; k < x.cols; ++k) {
      for_each([&](int i, int v) GRAMIAN_INLINE_LAMBDA {
        sums[i][v] = add_term<Kind>(sums[i][v], V(x_row[i][k]), load(y + k * kWidth + v * kStep));
      });
    }
    const auto at = [&](int i, int v) { return out.data + i * out.row_stride + j + v * kStep; };
    if (adds) {
      for_each([&](int i, int v) GRAMIAN_INLINE_LAMBDA {
        if (i < x.rows) sums[i][v] += load(at(i, v));
      });
    }
    V margin(0);
    if (Kind == Measure::product && expansion) {
      repeat<Vectors>([&](int v) GRAMIAN_INLINE_LAMBDA {
        V least(kLargest<double>);
        repeat<Rows>([&](int i) GRAMIAN_INLINE_LAMBDA {
          const Index row = top + std::min<Index>(i, x.rows - 1);
          least = min(least, sums[i][v] = expansion->distances(sums[i][v], row, j + v * kStep));
        });
        margin =
            min(margin, neg_mul_add(load(expansion->y_sizes + j + v * kStep), V(kSuspect), least));
      });
    }
    for_each([&](int i, int v) GRAMIAN_INLINE_LAMBDA {
      if (i < x.rows) store(at(i, v), sums[i][v]);
    });
    if (Kind == Measure::product && any(margin < 0.0)) expansion->repair({top, top + x.rows}, j);
  }
}

// Every entry is summed in the same order, whatever tile it falls in.
template <Measure Kind, int Vectors = kTileVectors>
void sum_terms(ConstMatrix<double> x, const double* strips, Matrix<double> out,
               const Expansion* expansion = nullptr) {
  for (Index k = 0; k < x.cols; k += kDepth) {
    for (Index i = 0; i < x.rows; i += kTileRows) {
      const ConstMatrix<double> part =
          x.block(i, k, std::min<Index>(kTileRows, x.rows - i), std::min(kDepth, x.cols - k));
      const auto run = part.rows == 1   ? sweep<Kind, 1, Vectors>
                       : part.rows == 2 ? sweep<Kind, 2, Vectors>
                       : part.rows <= 4 ? sweep<Kind, 4, Vectors>
                                        : sweep<Kind, kTileRows, Vectors>;
      run(part, strips + k * kWidth, x.cols * kWidth, out.rows_from(i), k > 0,
          k + kDepth < x.cols ? nullptr : expansion, i);
    }
    if (k > 0) checkpoint();
  }
}

void Expansion::repair(Range rows, Index left) const {
  for (Index j = left; j < left + kWidth; j += kStep) {
    const auto has_cancelled = [&](Index i) {
      return load(out.at(i, j)) < (load(y_sizes + j) + x_sizes[i]) * kCancelled;
    };
    Index first = rows.begin, last = rows.end;
    while (first < last && none(has_cancelled(first))) ++first;
    while (first < last && none(has_cancelled(last - 1))) --last;
    if (first == last) continue;
    double exact[kTileRows][kStep];
    sum_terms<Measure::squares, 1>(x.row_range(first, last), strips + left * x.cols + j - left,
                                   as_rows(exact[0], last - first, kStep));
    for (Index i = first; i < last; ++i)
      store(out.at(i, j), select(has_cancelled(i), load(exact[i - first]), load(out.at(i, j))));
  }
}

// How many entries are not zero, or 0 if too many for a list of them to pay.
Index count_if_few(ConstMatrix<double> x) {
  Index count = 0;
  for (Index i = 0; i < x.rows && count <= x.size() / 3; ++i) {
    count += Index(fold_sum<double>(x.cols, [&](V sum, Index j, auto lanes) {
      return sum + select(lanes.load(x.at(i, j)) != 0.0, V(1), V(0));
    }));
  }
  return count <= x.size() / 3 ? count : 0;
}

// The products of `sum_terms`, to the bit, without the zeros of x. A strip stays in the L1 cache
// while the band passes over it.
void sum_listed(const DenseSide::Band& x, const double* strips, Matrix<double> out,
                const Expansion* expansion) {
  const Index depth = x.rows.cols, groups = ceil_div(out.rows, kGroup);
  const std::int32_t* const places = x.places.data();
  const double* const values = x.values.data();
  // Strips are read out of order, so the next is fetched ahead, if most of it will be wanted.
  const Index lines =
      x.starts.back() < 2 * depth ? 0 : ceil_div(std::min(depth, kDepth) * kWidth, groups * kLine);
  for (Index j = 0; j < out.cols; j += kWidth) {
    const Index* start = x.starts.data();
    for (Index k = 0; k < depth; k += kDepth) {
      const double* const y = strips + j * depth + k * kWidth;
      const double* ahead = y + std::min(kDepth, depth - k) * kWidth;
      for (Index top = 0; top < out.rows; top += kGroup, ++start) {
        for (Index line = 0; line < lines; ++line, ahead += kLine) prefetch(ahead);
        V sums[kGroup][kTileVectors];
        repeat<kGroup>([&](int i) { repeat<kTileVectors>([&](int v) { sums[i][v] = V(0); }); });
        for (Index e = start[0]; e < start[1]; e += kGroup) {
          repeat<kGroup>([&](int i) GRAMIAN_INLINE_LAMBDA {
            const double* const from = y + places[e + i];
            repeat<kTileVectors>([&](int v) GRAMIAN_INLINE_LAMBDA {
              sums[i][v] = mul_add(V(values[e + i]), load(from + v * kStep), sums[i][v]);
            });
          });
        }
        const bool expands = expansion && k + kDepth >= depth;
        V margin(0);
        repeat<kGroup>([&](int i) GRAMIAN_INLINE_LAMBDA {
          if (top + i >= out.rows) return;
          double* const to = out.data + (top + i) * out.row_stride + j;
          V(&row)[kTileVectors] = sums[i];
          if (k > 0) repeat<kTileVectors>([&](int v) { row[v] += load(to + v * kStep); });
          if (expands) {
            V least(kLargest<double>);
            repeat<kTileVectors>([&](int v) GRAMIAN_INLINE_LAMBDA {
              least = min(least, row[v] = expansion->distances(row[v], top + i, j + v * kStep));
            });
            margin = min(margin, neg_mul_add(V(x.sizes[top + i]), V(kSuspect), least));
          }
          repeat<kTileVectors>([&](int v) { store(to + v * kStep, row[v]); });
        });
        if (any(margin < 0.0)) expansion->repair({top, std::min(top + kGroup, out.rows)}, j);
      }
    }
  }
}

// Lists the entries of a row that are not zero, kGroup places apart, and returns where they end.
Index list_entries(const double* row, Index n, std::int32_t* places, double* values, Index end) {
  for (Index first = 0; first < n; first += 64) {
    std::uint64_t found = 0;
    for_each_vector<double>(0, std::min<Index>(64, n - first), [&](Index j, auto lanes) {
      found |= (lanes.load(row + first + j) != 0.0).mask() << j;
    });
    for (; found; found &= found - 1, end += kGroup) {
      const Index k = first + std::countr_zero(found);
      places[end] = std::int32_t(k * kWidth), values[end] = row[k];
    }
  }
  return end;
}

}  // namespace

DenseSide::Band::Band(const DenseSide& side, const Selection& x)
    : DenseBand(side.kernel_, x, side.origin_),
      places([&] {
        const bool may_pay = side.uses_products() && rows.cols > kDirectDepth &&
                             std::ssize(side.sizes_) > 2 * kWidth;
        return may_pay ? kGroup * count_if_few(rows) : 0;
      }()),
      values(std::ssize(places)),
      starts(ceil_div(rows.rows, kGroup) * ceil_div(rows.cols, kDepth) + 1) {
  Index* start = starts.data();
  *start = 0;
  for (Index k = 0; k < rows.cols && !places.empty(); k += kDepth) {
    for (Index top = 0; top < rows.rows; top += kGroup, ++start) {
      Index ends[kGroup];
      for (Index i = 0; i < kGroup; ++i) {
        ends[i] = top + i >= rows.rows
                      ? *start
                      : list_entries(rows.at(top + i, k), std::min(kDepth, rows.cols - k),
                                     places.data() + i, values.data() + i, *start);
      }
      start[1] = std::ranges::max(ends);
      for (Index i = 0; i < kGroup; ++i) {
        for (Index e = ends[i]; e < start[1]; e += kGroup) places[e + i] = 0, values[e + i] = 0;
      }
    }
  }
}

DenseSide::DenseSide(const Kernel& kernel, const Selection& y)
    : kernel_(kernel),
      depth_(y.x.cols),
      strips_(round_up(y.size(), kWidth) * depth_),
      sizes_(round_up(y.size(), kWidth), 0) {
  if (kernel.measure() == Measure::squares && !kernel.has_unit_rows() && depth_ > kDirectDepth)
    origin_ = exact_origin(y);
  const double work = kWorkPerEntry * double(strips_.size());
  const Index step = kWidth * std::max<Index>(1, y.size() / kWidth / 32);
  parallel_ranges(y.size(), step, work, [&](Index begin, Index end) {
    for (Index j = begin; j < end; j += kWidth) {
      const DenseBand part(kernel, y.part({j, std::min(j + kWidth, end)}), origin_);
      if (part.rows.rows < kWidth) fill(strip(j), 0);
      copy(part.rows.transposed(), strip(j).left(part.rows.rows));
      std::ranges::copy(part.sizes, sizes_.data() + j);
    }
  });
}

Matrix<double> DenseSide::strip(Index first) const {
  return as_rows(strips_.data() + first * depth_, depth_, kWidth);
}

bool DenseSide::uses_products() const {
  if (kernel_.measure() != Measure::squares) return kernel_.measure() == Measure::product;
  // Under a cosine, only the sizes tell that a row of zeros is unlike every other.
  return depth_ > kDirectDepth || kernel_.has_unit_rows();
}

void DenseSide::measure(const Band& x, Index first, Matrix<double> out) const {
  const double* const strips = strip(first).data;
  const Measure kind = kernel_.measure();
  if (kind == Measure::magnitudes) return sum_terms<Measure::magnitudes>(x.rows, strips, out);
  if (!uses_products()) return sum_terms<Measure::squares>(x.rows, strips, out);
  const Expansion squares{x.rows, x.sizes.data(), strips, sizes_.data() + first, out};
  const Expansion* const expansion = kind == Measure::squares ? &squares : nullptr;
  if (x.places.empty()) return sum_terms<Measure::product>(x.rows, strips, out, expansion);
  sum_listed(x, strips, out, expansion);
}

}  // namespace gramian
