#include "data/design.hpp"

#include <numeric>

#include "blas/rows.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

constexpr Index kSmallEntries = Index{1} << 20;
constexpr double kLargestScale = 1e100;  // penalties take its square

}  // namespace

Design::Design(const Samples& samples, ColumnSummary moments, bool intercept, Index passes)
    : x(samples),
      summary(std::move(moments)),
      has_intercept(intercept),
      rows(x.rows),
      cols(x.cols + intercept),
      shifts(x.cols),
      scales(x.cols) {
  for (Index j = 0; j < x.cols; ++j) {
    const bool centred = intercept && summary.presence[j] == 1;
    const double size = !centred            ? summary.root_mean_square(j)
                        : summary.varies(j) ? summary.deviation[j]
                                            : 0;
    shifts[j] = centred ? summary.mean[j] : 0;
    scales[j] = size > 0 ? std::min(1 / size, kLargestScale) : 0;
  }
  if (x.is_sparse()) {
    entries_.resize(x.entries());
    parallel_rows(x.entries(), 1, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k)
        entries_[k] = (x.values[k] - shifts[x.columns[k]]) * scales[x.columns[k]];
    });
  } else if (passes > 4 && (x.entries() <= kSmallEntries || x.rows < x.cols)) {
    Vector all(rows * cols);
    parallel_rows(rows, cols, [&](Index begin, Index end) {
      load({begin, end}, as_rows(&all[begin * cols], end - begin, cols));
    });
    entries_ = std::move(all);
  }
}

Vector Design::from_user(Coefficients model) const {
  const Index k = model.coef.rows;
  Vector u(cols * k);
  for (Index c = 0; c < k; ++c) {
    double level = model.intercept[c];
    for (Index j = 0; j < x.cols; ++j) {
      u[j * k + c] = scales[j] > 0 ? model.coef(c, j) / scales[j] : 0;
      level += model.coef(c, j) * shifts[j];
    }
    if (has_intercept) u[x.cols * k + c] = level;
  }
  return u;
}

void Design::to_user(Values u, Coefficients model) const {
  const Index k = model.coef.rows;
  for (Index c = 0; c < k; ++c) {
    double level = has_intercept ? u[x.cols * k + c] : 0;
    for (Index j = 0; j < x.cols; ++j)
      level -= (model.coef(c, j) = u[j * k + c] * scales[j]) * shifts[j];
    model.intercept[c] = level;
  }
}

inline void Design::transform(const double* row, double* z) const {
  for_each_vector<double>(0, x.cols, [&](Index j, auto lanes) {
    prefetch(row + j + 512);
    lanes.store(z + j, (lanes.load(row + j) - lanes.load(&shifts[j])) * lanes.load(&scales[j]));
  });
  if (has_intercept) z[x.cols] = 1;
}

void Design::load(Range range, Matrix<double> block) const {
  visit_rows<double>(x.dense, range.begin, range.end, [&](Index i, const double* row) {
    transform(row, block.at(i - range.begin, 0));
  });
}

void Design::sum_segments(double work, std::span<double> out,
                          FunctionRef<void(Range, double*)> add) const {
  const Index size = std::ssize(out), parts = std::min(segment_count(work, size), rows);
  const ScratchMatrix<double> others(parts - 1, size);
  run_on_pool(parts, [&](Index k) {
    double* const part = k == 0 ? out.data() : others.at(k - 1, 0);
    std::fill_n(part, size, 0.0);
    add({rows * k / parts, rows * (k + 1) / parts}, part);
  });
  for (Index k = 1; k < parts; ++k) add_scaled(out.data(), others.at(k - 1, 0), size, 1.0);
}

void Design::sweep_dense(Range range, const double* u, Index k,
                         FunctionRef<void(Range, double*)> change, double* out) const {
  const Index height = round_up(std::clamp<Index>(4096 * k / cols, 8, k == 1 ? 512 : 128), 8);
  const ScratchMatrix<double> room(entries_.empty() ? height : 0, cols);
  const Scratch<double> buffer(height * k);
  for (Index begin = range.begin, count = 1; begin < range.end; begin += height, ++count) {
    const Range part{begin, std::min(begin + height, range.end)};
    if (entries_.empty()) load(part, room);
    const ConstMatrix<double> z = entries_.empty()
                                      ? ConstMatrix<double>(room.top(part.size()))
                                      : as_rows(&entries_[begin * cols], part.size(), cols);
    const Matrix<double> scores = as_rows(buffer.data(), part.size(), k);
    if (u) gramian::multiply(scores, z, as_rows(u, cols, k));
    change(part, scores.data);
    if (out) gemm(as_rows(out, cols, k), Update::add, z.transposed(), scores);
    if (count % 256 == 0) checkpoint();
  }
}

void Design::sweep_sparse(Range range, const double* u, Index k,
                          FunctionRef<void(Range, double*)> change, double* out) const {
  constexpr Index kHeight = 256;
  const Scratch<double> buffer(kHeight * k);
  const double* const z = entries_.data();
  const std::int32_t* const at = x.columns;
  const Index last = x.cols * k;
  for (Index begin = range.begin; begin < range.end; begin += kHeight) {
    const Range part{begin, std::min(begin + kHeight, range.end)};
    for (Index i = part.begin; u && i < part.end; ++i) {
      double* const scores = &buffer[(i - begin) * k];
      if (k == 1) {
        *scores = sparse_dot(z + x.starts[i], at + x.starts[i], x.starts[i + 1] - x.starts[i], u) +
                  (has_intercept ? u[last] : 0);
        continue;
      }
      for_each_vector<double>(0, k, [&](Index c, auto lanes) {
        Vec<double> sum = has_intercept ? lanes.load(u + last + c) : Vec<double>(0);
        for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e)
          sum = mul_add(Vec<double>(z[e]), lanes.load(u + at[e] * k + c), sum);
        lanes.store(scores + c, sum);
      });
    }
    change(part, buffer.data());
    for (Index i = part.begin; out && i < part.end; ++i) {
      const double* const scores = &buffer[(i - begin) * k];
      if (k == 1 && *scores == 0) continue;
      if (k == 1)
        sparse_add_scaled(out, z + x.starts[i], at + x.starts[i], x.starts[i + 1] - x.starts[i],
                          *scores);
      for (Index e = x.starts[i]; k > 1 && e < x.starts[i + 1]; ++e)
        add_scaled(out + at[e] * k, scores, k, z[e]);
      for (Index c = 0; has_intercept && c < k; ++c) out[last + c] += scores[c];
    }
  }
}

void Design::sweep(const double* u, Index k, FunctionRef<void(Range, double*)> change,
                   double* out) const {
  sum_segments(100 * pass_time(k), {out, std::size_t(out ? cols * k : 0)},
               [&](Range range, double* part) {
                 if (x.is_sparse()) return sweep_sparse(range, u, k, change, out ? part : nullptr);
                 sweep_dense(range, u, k, change, out ? part : nullptr);
               });
}

void Design::multiply(const double* u, Index k, double* scores) const {
  sweep(
      u, k, [&](Range r, double* block) { std::copy_n(block, r.size() * k, scores + r.begin * k); },
      nullptr);
}

void Design::multiply_transposed(const double* scores, Index k, double* out) const {
  sweep(
      nullptr, k,
      [&](Range r, double* block) { std::copy_n(scores + r.begin * k, r.size() * k, block); }, out);
}

void Design::add_dense_gram(Range range, const double* h, ConstMatrix<double> y,
                            Matrix<double> out) const {
  const Index height = std::min<Index>(range.size(), 256);
  const ScratchMatrix<double> plain(height, out.cols), weighted(h ? height : 0, out.cols);
  const Scratch<double> weights(height);
  Index held = 0;
  const auto flush = [&] {
    for (Index i = 0; h && i < held; ++i) {
      for_each_vector<double>(0, out.cols, [&](Index j, auto lanes) {
        lanes.store(weighted.at(i, j), lanes.load(plain.at(i, j)) * weights[i]);
      });
    }
    // Small triangles are cheaper whole.
    gemm(out, Update::add, plain.top(held).transposed(), (h ? weighted : plain).top(held),
         out.cols > 24 ? Part::lower : Part::all);
    held = 0;
    checkpoint();
  };
  visit_rows<double>(x.dense, range.begin, range.end, [&](Index i, const double* row) {
    if (h && (weights[held] = h[i]) == 0) return;
    double* const z = plain.at(held, 0);
    transform(row, z);
    for (Index c = 0; c < y.cols; ++c) z[cols + c] = y(i, c);
    if (++held == height) flush();
  });
  flush();
}

void Design::add_sparse_gram(Range range, const double* h, ConstMatrix<double> y,
                             Matrix<double> out) const {
  const Scratch<double> tail(out.cols - x.cols, 1);
  for (Index i = range.begin; i < range.end; ++i) {
    const double weight = h ? h[i] : 1;
    if (weight == 0) continue;
    const double* const z = entries_.data() + x.starts[i];
    const std::int32_t* const at = x.columns + x.starts[i];
    const Index count = x.starts[i + 1] - x.starts[i];
    for (Index e = 0; e < count; ++e)
      sparse_add_scaled(out.at(at[e], 0), z, at, e + 1, weight * z[e]);
    for (Index c = 0; c < y.cols; ++c) tail[has_intercept + c] = y(i, c);
    for (Index c = 0; c < std::ssize(tail); ++c) {
      sparse_add_scaled(out.at(x.cols + c, 0), z, at, count, weight * tail[c]);
      for (Index b = 0; b <= c; ++b) out(x.cols + c, x.cols + b) += weight * tail[c] * tail[b];
    }
    if (i % 4096 == 4095) checkpoint();
  }
}

void Design::gram(const double* h, ConstMatrix<double> y, Matrix<double> out) const {
  sum_segments(100 * gram_time(), {out.data, std::size_t(out.rows * out.row_stride)},
               [&](Range range, double* part) {
                 const Matrix<double> sums{part, out.rows, out.cols, out.row_stride, 1};
                 x.is_sparse() ? add_sparse_gram(range, h, y, sums)
                               : add_dense_gram(range, h, y, sums);
               });
}

void Design::gram_product(const double* h, const double* v, double* out) const {
  const auto weigh = [&](Range range, double* block) {
    for (Index i = 0; i < range.size(); ++i) block[i] *= h[range.begin + i];
  };
  sweep(v, 1, weigh, out);
}

Vector Design::gram_diagonal(const double* h) const {
  Vector diagonal(cols);
  sum_segments(100 * pass_time(1), diagonal, [&](Range range, double* sums) {
    if (has_intercept) sums[x.cols] = std::accumulate(h + range.begin, h + range.end, 0.0);
    for (Index i = range.begin; x.is_sparse() && i < range.end; ++i) {
      for (Index e = x.starts[i]; e < x.starts[i + 1] && h[i] != 0; ++e)
        sums[x.columns[e]] += h[i] * entries_[e] * entries_[e];
    }
    if (x.is_sparse()) return;
    const Scratch<double> z(cols);
    visit_rows<double>(x.dense, range.begin, range.end, [&](Index i, const double* row) {
      transform(row, z.data());
      for (Index j = 0; j < x.cols; ++j) sums[j] += h[i] * z[j] * z[j];
    });
  });
  return diagonal;
}

std::vector<Column> Design::columns(std::span<const Index> chosen, Vector& storage) const {
  std::vector<Column> found;
  if (!x.is_sparse()) {
    storage.resize(rows * chosen.size());
    for (std::size_t c = 0; c < chosen.size(); ++c)
      found.push_back({&storage[c * rows], nullptr, rows});
    parallel_ranges(rows, 64, 4 * kWorkPerEntry * double(storage.size()),
                    [&](Index begin, Index end) {
                      x.dense.read([&](auto typed) {
                        for (Index c = 0; const Index j : chosen) {
                          double* const column = &storage[c++ * rows];
                          for (Index i = begin; i < end; ++i)
                            column[i] = (double(typed(i, j)) - shifts[j]) * scales[j];
                        }
                      });
                    });
    return found;
  }

  auto& [starts, at, values] = by_columns_;
  if (starts.empty()) {
    starts.assign(x.cols + 2, 0);
    at.resize(x.entries());
    values.resize(x.entries());
    for (Index e = 0; e < x.entries(); checkpoint_at(++e)) ++starts[x.columns[e] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Index i = 0; i < rows; checkpoint_at(++i)) {
      for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
        const Index slot = starts[x.columns[e] + 1]++;
        at[slot] = std::int32_t(i);
        values[slot] = entries_[e];
      }
    }
  }
  for (const Index j : chosen)
    found.push_back({values.data() + starts[j], at.data() + starts[j], starts[j + 1] - starts[j]});
  return found;
}

double Design::pass_time(Index k) const {
  const double per_entry = x.is_sparse() ? 1 + 0.3 * double(k - 1) : 0.3 + 0.05 * double(k - 1);
  return per_entry * double(x.entries()) + double(3 * rows + cols) * double(k);
}

double Design::gram_time() const {
  if (!x.is_sparse())
    return pass_time(1) + 0.015 * double(rows) * double(cols + 12) * double(cols + 12);
  double pairs = 0;
  for (Index i = 0; i < rows; ++i)
    pairs += std::pow(double(x.starts[i + 1] - x.starts[i] + 3), 2) / 2;
  return 0.7 * pairs + 0.2 * double(cols) * double(cols);
}

}  // namespace gramian
