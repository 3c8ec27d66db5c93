// New rows against fixed centres. Blocks are converted as they are read, and stay in the cache.
#include "blas/gemm.hpp"
#include "cluster/metric.hpp"
#include "cluster/rough.hpp"
#include "cluster/sums.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

// A frame that holds all the centres, for rows like those of x.
Frame frame_of(ConstMatrix<double> centres, const Samples& x) {
  Frame frame(Samples{centres.rows, centres.cols, centres}, !x.is_sparse());
  const Vec<double> lanes = fold<double>(
      x.cols,
      [&](Vec<double> top, Index c, auto part) {
        const Vec<double> origin = part.load(frame.origin.data() + c);
        for (Index j = 0; j < centres.rows; ++j)
          top = max(top, abs(part.load(centres.at(j, c)) - origin));
        return top;
      },
      [](Vec<double> a, Vec<double> b) { return max(a, b); });
  const double reach = largest_lane<double>(lanes);
  if (reach > 0) frame.scale = unit_scale(reach);
  return frame;
}

Index block_rows(const Samples& x) {
  return round_up(32'768 / (x.entries() / x.rows + 16) + 1, kBatch);
}

template <class Task>
void for_each_block(const Samples& x, Index centres, const Task& task) {
  const double work = double(x.entries() + 16 * x.rows) * (kWorkPerEntry + double(centres));
  parallel_ranges(x.rows, block_rows(x), work, [&](Index begin, Index end) {
    task(PlainRows(x.row_range({begin, end})), begin);
  });
}

// Euclidean distances through a product. Those that it has cancelled are found again directly.
template <Real T>
class Expansion {
 public:
  explicit Expansion(const Centres& centres)
      : centres_(centres), factors_(centres.cols, centres.count), sizes_(centres.count) {
    const Frame& frame = centres.frame;
    const ScratchMatrix<T> shifted(centres.count, centres.cols);
    for (Index j = 0; j < centres.count; ++j) {
      sizes_[j] = T(centres.distance(frame.origin.data(), j));
      shift_and_round(centres[j], frame, centres.cols, shifted.at(j, 0));
    }
    copy<T>(shifted.transposed(), factors_.view());
  }

  void find(const PlainRows& x, Matrix<T> out) const {
    const Scratch<T> sizes(x.rows);
    const ScratchMatrix<T> products(x.rows, out.cols);
    x.is_sparse() ? multiply_sparse(x, products, sizes.data())
                  : multiply_dense(x, products, sizes.data());
    if (!all_finite(sizes.data(), x.rows)) require_finite(x);
    const double unit = 1 / centres_.frame.scale;
    const T trusted = sizeof(T) == 4 ? 0x1p-6 : 0x1p-14;
    for (Index i = 0; i < x.rows; ++i) {
      T* const row = out.at(i, 0);
      for_each_vector<T>(0, out.cols, [&](Index j, auto part) {
        const Vec<T> square = mul_add(part.load(products.at(i, j)), Vec<T>(-2),
                                      part.load(sizes_.data() + j) + sizes[i]);
        part.store(row + j, sqrt(square) * T(unit));
        unsigned open = lanes::bits(!(square > Vec<T>(sizes[i] * trusted + kSafeMin<T>)));
        for (; open && j + std::countr_zero(open) < out.cols; open &= open - 1) {
          const Index at = j + std::countr_zero(open);
          row[at] = T(std::sqrt(centres_.distance(x, i, at)) * unit);
        }
      });
    }
  }

 private:
  void multiply_dense(const PlainRows& x, Matrix<T> out, T* sizes) const {
    const Frame& frame = centres_.frame;
    const Scratch<T> rows(x.entries());
    x.read(0, [&](auto* from) {
      for (Index e = 0, run = std::ssize(frame.origin); e < x.entries(); e += run) {
        shift_and_round(from + e, frame, std::min(run, x.entries() - e), rows.data() + e);
      }
    });
    for (Index i = 0; i < x.rows; ++i) {
      const T* const row = &rows[i * x.cols];
      Vec<T> sum(0);
      for_each_vector<T>(0, x.cols, [&](Index c, auto part) {
        sum = add_term<Metric::squared>(sum, part.load(row + c));
      });
      sizes[i] = xsimd::reduce_add(sum);
    }
    multiply<T>(out, as_rows(rows.data(), x.rows, x.cols), factors_.view());
  }

  void multiply_sparse(const PlainRows& x, Matrix<T> out, T* sizes) const {
    for (Index i = 0; i < x.rows; ++i) {
      for_each_vector<T>(0, out.cols, [&](Index j, auto part) {
        Vec<T> sum(0);
        T size = 0;
        for (Index e = x.starts[i]; e < x.starts[i + 1]; ++e) {
          const T entry = T(x.values[e] * centres_.frame.scale);
          sum = mul_add(Vec<T>(entry), part.load(factors_.at(x.columns[e], j)), sum);
          size += entry * entry;
        }
        part.store(out.at(i, j), sum), sizes[i] = size;
      });
    }
  }

  const Centres& centres_;
  ScratchMatrix<T> factors_;
  Scratch<T> sizes_;
};

template <Real T>
void fill_distances(const Samples& x, const Centres& centres, Matrix<T> out) {
  if (centres.metric == Metric::squared) {
    const Expansion<T> expansion(centres);
    return for_each_block(x, centres.count, [&](const PlainRows& block, Index first) {
      expansion.find(block, out.row_range(first, first + block.rows));
    });
  }
  for_each_block(x, 8 * centres.count, [&](const PlainRows& block, Index first) {
    require_finite(block);
    for (Index i = 0; i < block.rows; ++i) {
      for (Index j = 0; j < centres.count; ++j) {
        out(first + i, j) = T(centres.distance(block, i, j) / centres.frame.scale);
      }
    }
  });
}

}  // namespace

double assign_rows(const Samples& x, Metric metric, ConstMatrix<double> positions, Label* labels,
                   bool is_costed) {
  const Frame frame = frame_of(positions, x);
  const Centres centres(x, frame, metric, positions);
  const Index step = block_rows(x);
  Vector costs(ceil_div(x.rows, step));
  for_each_block(x, centres.count, [&](const PlainRows& block, Index begin) {
    RoughRows rough(block, metric);
    if (!std::isfinite(rough.convert(frame))) require_finite(block);
    const Scores scores(centres.count);
    for (Index first = 0; first < block.rows; first += kBatch) {
      const Index size = std::min(kBatch, block.rows - first);
      Index rows[2 * kBatch];
      Label found[kBatch];
      float slacks[kBatch];
      list_rows(rows, first, block.rows);
      rough.find_nearest(rows, size, centres, scores, found, slacks);
      std::copy_n(found, size, labels + begin + first);
    }
    if (!is_costed) return;
    costs[begin / step] =
        sum_abs(cluster_costs(block, centres, labels + begin).data(), centres.count);
  });
  return frame.restore(sum_abs(costs.data(), std::ssize(costs)), metric);
}

void sum_by_cluster(const Samples& given, ConstMatrix<double> centres, const Label* labels,
                    Matrix<double> pulls, double* weights) {
  const PlainRows x(given);
  const Frame frame = frame_of(centres, x);
  ClusterSums sums(x, frame, centres.rows);
  sums.start(labels);
  for (Index j = 0; j < centres.rows; ++j) {
    weights[j] = sums.weight(j);
    for (Index c = 0; c < x.cols; ++c) {
      pulls(j, c) = sums.sum(j)[c] / frame.scale - weights[j] * (centres(j, c) - frame.origin[c]);
    }
  }
}

void find_distances(const Samples& x, Metric metric, ConstMatrix<double> positions, AnyMatrix out) {
  const Frame frame = frame_of(positions, x);
  const Centres centres(x, frame, metric, positions);
  out.write([&](auto typed) { fill_distances(x, centres, typed); });
}

}  // namespace gramian::cluster
