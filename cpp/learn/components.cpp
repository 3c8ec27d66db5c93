#include "learn/components.hpp"

#include "blas/rows.hpp"
#include "core/cancellation.hpp"
#include "data/design.hpp"
#include "data/weigh_rows.hpp"
#include "factor/tall_qr.hpp"
#include "iterative/lines.hpp"
#include "learn/block_gram.hpp"

namespace gramian {
namespace {

constexpr Index kSampledRows = 64, kPanelWidth = 256;

// Any point near the means keeps the sums of squares from cancelling, so a few rows will do.
ColumnSummary rough_summary(const Samples& x) {
  if (x.is_sparse() || x.weights || x.rows < 2 * kSampledRows) return ColumnSummary(x);
  Samples few = x;
  few.rows = few.dense.rows = kSampledRows;
  few.dense.row_stride *= x.rows / kSampledRows;
  return ColumnSummary(few);
}

void explain_extreme_sums(const Samples& x, bool centre, double trace) {
  const ColumnSummary summary(x);
  double largest = 0;
  for (Index j = 0; j < x.cols; ++j)
    largest = std::max(largest, centre ? summary.deviation[j] : summary.root_mean_square(j));
  require_squarable(trace <= kLargest<double> ? largest : INFINITY, true);
}

// Calls use(first column, block) for rows of Z, which if dense come in panels that fit the cache.
void for_each_panel(const Centred& z, Range rows, Order order,
                    FunctionRef<void(Index, Matrix<double>)> use) {
  const Index p = z.x.cols, width = z.x.is_sparse() ? p : ceil_div(p, ceil_div(p, kPanelWidth));
  const ScratchMatrix<double> room(rows.size(), width, order);
  Samples panel = z.x;
  for (Index j = 0; j < p; j += width) {
    panel.cols = std::min(width, p - j);
    if (!panel.is_sparse()) panel.dense = z.x.dense.block(0, j, panel.rows, panel.cols);
    Centred{panel, z.shifts + (z.by_rows ? 0 : j), z.by_rows}.load(rows.begin,
                                                                   room.left(panel.cols));
    use(j, room.left(panel.cols));
  }
}

void subtract_and_measure(const Centred& z, ConstMatrix<double> basis, Index first,
                          ConstMatrix<double> scores, double* leftovers) {
  std::fill_n(leftovers, scores.rows, 0.0);
  for_each_panel(z, {first, first + scores.rows}, Order::row_major,
                 [&](Index j, Matrix<double> rest) {
                   subtract_product(rest, scores, basis.row_range(j, j + rest.cols).transposed());
                   for (Index i = 0; i < rest.rows; ++i)
                     leftovers[i] += dot(rest.at(i, 0), rest.at(i, 0), rest.cols);
                 });
}

// By Pythagoras, which keeps a row sparse, unless that cancels.
void measure_sparse(const Centred& z, ConstMatrix<double> basis, Index first,
                    ConstMatrix<double> scores, double* leftovers) {
  const Samples& x = z.x;
  const double centre = dot(z.shifts, z.shifts, x.cols);
  for (Index i = 0; i < scores.rows; ++i) {
    const Index begin = x.starts[first + i], count = x.starts[first + i + 1] - begin;
    const double size = centre + dot(x.values + begin, x.values + begin, count);
    leftovers[i] = size - 2 * sparse_dot(x.values + begin, x.columns + begin, count, z.shifts) -
                   dot(scores.at(i, 0), scores.at(i, 0), scores.cols);
    if (leftovers[i] > 1e-3 * size) continue;
    subtract_and_measure(z, basis, first + i, scores.row(i), leftovers + i);
    checkpoint();
  }
}

}  // namespace

Order Centred::order() const {
  const bool by_columns = !x.is_sparse() && std::abs(x.dense.row_stride) == 1 && x.rows > 1;
  return by_columns ? Order::column_major : Order::row_major;
}

void Centred::load(Index first, Matrix<double> block) const {
  const bool along_rows = block.col_stride == 1;
  const Matrix<double> lines = along_rows ? block : block.transposed();
  const double* const own = by_rows ? shifts + first : shifts;
  const auto shift = [&](Index i, const auto* from) {
    double* const to = lines.at(i, 0);
    const Line<std::remove_cvref_t<decltype(*from)>> entries{from};
    if (along_rows == by_rows) {
      const Vec<double> level(own[i]);
      return walk_lines(lines.cols, [&](Index j, auto lanes, auto read) {
        lanes.store(to + j, read(entries) - level);
      });
    }
    walk_lines(lines.cols, [&](Index j, auto lanes, auto read) {
      prefetch(from + j + 512);
      lanes.store(to + j, read(entries) - lanes.load(own + j));
    });
  };
  AnyMatrix source = x.is_sparse() ? AnyMatrix() : x.dense.row_range(first, first + block.rows);
  if (!along_rows) source = source.transposed();
  if (source.holds<float>() && source.col_stride == 1) {
    for (Index i = 0; i < lines.rows; ++i) shift(i, source.as<const float>().at(i, 0));
    return;
  }
  if (!source.holds<double>() || source.col_stride != 1) x.load(first, block), source = lines;
  for (Index i = 0; i < lines.rows; ++i) shift(i, source.as<const double>().at(i, 0));
}

Projection::Projection(const Centred& z, ConstMatrix<double> basis)
    : z_(z), basis_(basis), offsets_(z.x.is_sparse() ? basis.cols : 0) {
  for (Index j = 0; z.x.is_sparse() && j < basis.rows; ++j) {
    const double factor = z.by_rows ? 1 : z.shifts[j];
    if (factor != 0) add_scaled(offsets_.data(), basis.at(j, 0), basis.cols, -factor);
  }
}

double Projection::work() const {
  return double(z_.x.entries() + z_.x.rows) * (kWorkPerEntry + 2 * double(basis_.cols));
}

void Projection::apply(Index first, Matrix<double> scores) const {
  const Samples& x = z_.x;
  if (!x.is_sparse()) {
    const auto add_panel = [&](Index j, Matrix<double> block) {
      gemm(scores, j == 0 ? Update::assign : Update::add, block,
           basis_.row_range(j, j + block.cols));
    };
    return for_each_panel(z_, {first, first + scores.rows}, z_.order(), add_panel);
  }
  for (Index i = first; i < first + scores.rows; ++i) {
    const Vec<double> level(z_.by_rows ? z_.shifts[i] : 1);
    const auto gather = [&]<int Count>(Index c, auto lanes) {
      Vec<double> sums[Count];
      repeat<Count>(
          [&](int v) { sums[v] = level * lanes.load(&offsets_[c + v * kLanes<double>]); });
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
        const double* const row = basis_.data + x.columns[e] * basis_.row_stride + c;
        const Vec<double> value(x.values[e]);
        repeat<Count>([&](int v) {
          sums[v] = mul_add(value, lanes.load(row + v * kLanes<double>), sums[v]);
        });
      }
      repeat<Count>(
          [&](int v) { lanes.store(scores.at(i - first, c + v * kLanes<double>), sums[v]); });
    };
    Index c = 0;
    for (; c + 4 * kLanes<double> <= scores.cols; c += 4 * kLanes<double>)
      gather.template operator()<4>(c, AllLanes<double>{});
    for_each_vector<double>(
        c, scores.cols, [&](Index at, auto lanes) { gather.template operator()<1>(at, lanes); });
  }
}

void find_scatter(const Samples& x, ConstMatrix<double> y, bool centre, Scatter out) {
  const Index p = x.cols;
  Design z(x, rough_summary(x), centre, 1);
  // A column that is constant in a few rows may vary in the others.
  if (!x.is_sparse()) std::fill(z.scales.begin(), z.scales.end(), 1.0);
  const ScratchMatrix<double> sums(z.cols + y.cols, z.cols + y.cols);
  if (x.is_sparse() || x.weights) {
    z.gram(x.weights, y, sums);
  } else {
    const Centred centred{x, z.shifts.data()};
    sum_block_grams(x, sums, [&](Index first, Matrix<double> block) {
      centred.load(first, block.left(p));
      for (Index i = 0; i < block.rows; ++i) {
        if (centre) block(i, p) = 1;
        for (Index c = 0; c < y.cols; ++c) block(i, z.cols + c) = y(first + i, c);
      }
      return block.cols;
    });
  }

  const Scratch<double> units(p), offsets(p, 0);
  for (Index j = 0; j < p; ++j) {
    units[j] = z.scales[j] > 0 ? 1 / z.scales[j] : 0;
    if (centre) offsets[j] = sums(p, j) / sums(p, p);
    out.means[j] = z.shifts[j] + offsets[j] * units[j];
    out.floors[j] = sums(j, j) * units[j] * units[j];
  }
  const double trace = sum_abs(out.floors, p);
  if (!(trace > 1e-280 && trace < 1e300)) explain_extreme_sums(x, centre, trace);

  const auto finish = [&](Index i, Index count, double unit, double* to) {
    if (centre)
      add_scaled(sums.at(i, 0), offsets.data(), count, -sums(std::max(i, p), std::min(i, p)));
    for (Index j = 0; j < count; ++j) to[j] = sums(i, j) * units[j] * unit;
  };
  for (Index i = 0; i < p; ++i) finish(i, i + 1, units[i], out.gram.at(i, 0));
  for (Index c = 0; c < y.cols; ++c) finish(z.cols + c, p, 1, out.cross.at(c, 0));
  mirror_lower(out.gram);
}

void find_gram(const Centred& z, Matrix<double> gram) {
  const Index n = z.x.rows, d = z.x.cols;
  const Index parts = std::min(segment_count(double(n) * double(d) * double(d + 32), d * d), n);
  const ScratchMatrix<double> others((parts - 1) * d, d);
  const auto share = [&](Index k) { return k == 0 ? gram : others.row_range((k - 1) * d, k * d); };
  const auto add_segment = [&](Index k) {
    const Range rows{n * k / parts, n * (k + 1) / parts};
    const ScratchMatrix<double> room(std::min<Index>(rows.size(), 256), d, z.order());
    fill(share(k), 0);
    for (Index first = rows.begin; first < rows.end; first += room.rows, checkpoint()) {
      const Matrix<double> block = room.top(std::min(room.rows, rows.end - first));
      z.load(first, block);
      gemm(share(k), Update::add, block.transposed(), block, Part::lower);
    }
  };
  // A lone segment leaves the threads to its products.
  parallel_for(parts, parts > 1 ? kParallelWork : 0, add_segment);
  for (Index k = 1; k < parts; ++k) {
    for (Index i = 0; i < d; ++i) add_scaled(gram.at(i, 0), share(k).at(i, 0), i + 1, 1.0);
  }
  mirror_lower(gram);
}

void find_triangle(const Centred& z, ConstMatrix<double> basis, ConstMatrix<double> y,
                   Matrix<double> top) {
  const Projection projection(z, basis);
  const auto load_a = [&](Index first, Matrix<double> block) {
    if (basis.empty()) z.load(first, block);
    for (Index i = 0; !basis.empty() && i < block.rows; i += Projection::kRows)
      projection.apply(first + i, block.row_range(i, std::min(i + Projection::kRows, block.rows)));
    weigh_rows(z.x, first, block);
  };
  const auto load_b = [&](Index first, Matrix<double> block) {
    if (block.empty()) return;
    copy(y.row_range(first, first + block.rows), block);
    weigh_rows(z.x, first, block);
  };
  const Scratch<double> unused(y.cols);
  reduce_rows<double>({z.x.rows, top.cols - y.cols, load_a}, {z.x.rows, y.cols, load_b}, top,
                      unused.data());
}

void project(const Centred& z, ConstMatrix<double> basis, AnyMatrix scores, double* leftovers) {
  const Projection projection(z, basis);
  const auto project_block = [&](Index begin, Index end) {
    const ScratchMatrix<double> block(end - begin, basis.cols);
    projection.apply(begin, block);
    if (scores.size() > 0) copy_out(block.view(), scores.row_range(begin, end));
    if (leftovers)
      (z.x.is_sparse() ? measure_sparse : subtract_and_measure)(z, basis, begin, block.view(),
                                                                leftovers + begin);
    checkpoint();
  };
  parallel_ranges(z.x.rows, Projection::kRows, projection.work(), project_block);
}

}  // namespace gramian
