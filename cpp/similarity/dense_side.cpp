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

// Measures up to `Rows` rows of x against the first `Vectors` of each strip of y. Those lie `pitch`
// entries apart.
template <Measure Kind, int Rows, int Vectors>
GRAMIAN_NOINLINE void sweep(ConstMatrix<double> x, const double* y, Index pitch, Matrix<double> out,
                            bool adds) {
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
    for_each([&](int i, int v) GRAMIAN_INLINE_LAMBDA {
      double* const to = out.data + i * out.row_stride + j + v * kStep;
      if (i < x.rows) store(to, adds ? load(to) + sums[i][v] : sums[i][v]);
    });
  }
}

// Every entry is summed in the same order, whatever tile it falls in.
template <Measure Kind, int Vectors = kTileVectors>
void sum_terms(ConstMatrix<double> x, const double* strips, Matrix<double> out) {
  for (Index k = 0; k < x.cols; k += kDepth) {
    for (Index i = 0; i < x.rows; i += kTileRows) {
      const ConstMatrix<double> part =
          x.block(i, k, std::min<Index>(kTileRows, x.rows - i), std::min(kDepth, x.cols - k));
      const auto run = part.rows == 1   ? sweep<Kind, 1, Vectors>
                       : part.rows == 2 ? sweep<Kind, 2, Vectors>
                       : part.rows <= 4 ? sweep<Kind, 4, Vectors>
                                        : sweep<Kind, kTileRows, Vectors>;
      run(part, strips + k * kWidth, x.cols * kWidth, out.rows_from(i), k > 0);
    }
    if (k > 0) checkpoint();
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

// The products of `sum_terms`, to the bit, against `Strips` strips and without the zeros of x.
template <int Strips>
void sum_listed(const DenseSide::Band& x, const double* y, Matrix<double> out) {
  const Index slices = ceil_div(x.rows.cols, kDepth), pitch = x.rows.cols * kWidth;
  const Index* const places = x.places.data();
  const double* const values = x.values.data();
  for (Index slice = 0; slice < slices; ++slice) {
    for (Index i = 0; i < out.rows; ++i) {
      V sums[Strips * kTileVectors];
      const auto for_each = [](const auto& body)
                                GRAMIAN_INLINE_LAMBDA { repeat<Strips * kTileVectors>(body); };
      for_each([&](int v) GRAMIAN_INLINE_LAMBDA { sums[v] = V(0); });
      for (Index e = x.starts[i * slices + slice], end = x.starts[i * slices + slice + 1]; e < end;
           ++e) {
        for_each([&](int v) GRAMIAN_INLINE_LAMBDA {
          const double* const from = y + places[e] + v / kTileVectors * pitch;
          sums[v] = mul_add(V(values[e]), load(from + v % kTileVectors * kStep), sums[v]);
        });
      }
      for_each([&](int v) GRAMIAN_INLINE_LAMBDA {
        double* const to = out.data + i * out.row_stride + v * kStep;
        store(to, slice > 0 ? load(to) + sums[v] : sums[v]);
      });
    }
  }
}

void sum_products(const DenseSide::Band& x, const double* strips, Matrix<double> out) {
  if (x.places.empty()) return sum_terms<Measure::product>(x.rows, strips, out);
  for (Index j = 0; j < out.cols; j += 2 * kWidth) {
    const auto run = j + kWidth < out.cols ? sum_listed<2> : sum_listed<1>;
    run(x, strips + j * x.rows.cols, out.cols_from(j));
  }
}

}  // namespace

DenseSide::Band::Band(const DenseSide& side, const Selection& x)
    : DenseBand(side.kernel_, x, side.origin_),
      places([&] {
        const bool may_pay = side.uses_products() && rows.cols > kDirectDepth &&
                             std::ssize(side.sizes_) > 2 * kWidth;
        const Index count = may_pay ? count_if_few(rows) : 0;
        return count + (count > 0);  // the list is written one place ahead
      }()),
      values(std::ssize(places)),
      starts(rows.rows * ceil_div(rows.cols, kDepth) + 1) {
  Index* start = starts.data();
  Index end = *start = 0;
  for (Index i = 0; i < rows.rows && !places.empty(); ++i) {
    const double* const row = rows.at(i, 0);
    for (Index first = 0; first < rows.cols; first += kDepth, *++start = end) {
      for_each_vector<double>(first, std::min(first + kDepth, rows.cols), [&](Index j, auto lanes) {
        if (none(lanes.load(row + j) != 0.0)) return;
        for (Index k = j, last = std::min(j + kStep, rows.cols); k < last; ++k) {
          places[end] = k * kWidth, values[end] = row[k];
          end += row[k] != 0;
        }
      });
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
  sum_products(x, strips, out);
  if (kind == Measure::squares) expand(x, first, out);
}

// Turns products into squared distances.
void DenseSide::expand(const DenseBand& x, Index first, Matrix<double> out) const {
  const auto margin = [](V squares, V sizes) { return neg_mul_add(sizes, V(kCancelled), squares); };
  for (Index top = 0; top < out.rows; top += kTileRows) {
    const Index rows = std::min<Index>(kTileRows, out.rows - top);
    const double* const x_sizes = x.sizes.data() + top;
    for (Index j = 0; j < out.cols; j += kStep) {
      const V y_sizes = load(sizes_.data() + first + j);
      double* const entries = out.at(top, j);
      V least(0);
      for (Index i = 0; i < rows; ++i) {
        const V sizes = y_sizes + x_sizes[i];
        const V squares = neg_mul_add(V(2), load(entries + i * out.row_stride), sizes);
        store(entries + i * out.row_stride, squares);
        least = min(least, margin(squares, sizes));
      }
      if (none(least < 0.0)) continue;

      double exact[kTileRows][kStep];
      sum_terms<Measure::squares, 1>(x.rows.row_range(top, top + rows),
                                     strip(first + round_down(j, kWidth)).at(0, j % kWidth),
                                     as_rows(exact[0], rows, kStep));
      for (Index i = 0; i < rows; ++i) {
        const V squares = load(entries + i * out.row_stride);
        const auto has_cancelled = margin(squares, y_sizes + x_sizes[i]) < 0.0;
        store(entries + i * out.row_stride, select(has_cancelled, load(exact[i]), squares));
      }
    }
  }
}

}  // namespace gramian
