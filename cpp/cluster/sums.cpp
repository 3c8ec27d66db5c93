#include "cluster/sums.hpp"

#include "cluster/metric.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {

ClusterSums::ClusterSums(const PlainRows& x, const Frame& frame, Index clusters)
    : x_(x),
      frame_(frame),
      clusters_(clusters),
      squares_(round_up(x.cols, kLanes<double>)),
      totals_(squares_ + kLanes<double>),
      stride_(totals_ + kLanes<double>),
      table_(clusters * stride_),
      peaks_(2 * clusters) {}

GRAMIAN_INLINE void ClusterSums::add(double* table, Index row, Index j, double sign) const {
  double* const line = table + j * stride_;
  const double weight = sign * x_.weight(row), scale = frame_.scale;
  if (x_.is_sparse()) {
    double squares = 0;
    for (Index e = x_.starts[row]; e < x_.starts[row + 1]; ++e) {
      const double entry = x_.values[e] * scale;
      line[x_.columns[e]] += weight * entry, squares += entry * entry;
    }
    line[squares_] += weight * squares;
  } else {
    Vec<double> squares(0);
    const auto add_row = [&](auto* from) GRAMIAN_INLINE_LAMBDA {
      for_each_widened(from, x_.cols, [&](Index c, Vec<double> given, auto lanes) {
        const Vec<double> entries = (given - lanes.load(frame_.origin.data() + c)) * scale;
        store(line + c, mul_add(entries, Vec<double>(weight), load(line + c)));
        squares = mul_add(entries, entries, squares);
      });
    };
    // Written out, since this must be inlined.
    x_.dense.holds<float>() ? add_row(x_.dense.as<const float>().data + row * x_.cols)
                            : add_row(x_.dense.as<const double>().data + row * x_.cols);
    store(line + squares_, mul_add(squares, Vec<double>(weight), load(line + squares_)));
  }
  line[totals_] += weight, line[totals_ + 1] += sign;
}

// Splits `items`, which hold `rows` in all, into parts that each outweigh a table of their own.
void ClusterSums::add_in_parts(Index items, Index rows,
                               FunctionRef<void(double*, Index, Index)> add_items) {
  const Index size = std::ssize(table_), entries = rows * (x_.width() + 16);
  const Index parts =
      std::clamp<Index>(entries / (8 * size + 50'000), 1, std::min<Index>(items, 32));
  if (parts == 1) return add_items(table_.data(), 0, items);
  const ScratchMatrix<double> tables(parts, size);
  parallel_for(parts, kParallelWork, [&](Index part) {
    std::fill_n(tables.at(part, 0), size, 0.0);
    add_items(tables.at(part, 0), items * part / parts, items * (part + 1) / parts);
  });
  for (Index part = 0; part < parts; ++part)
    add_scaled(table_.data(), tables.at(part, 0), size, 1.0);
}

void ClusterSums::start(const Label* labels) {
  std::fill(table_.begin(), table_.end(), 0.0);
  add_in_parts(x_.rows, x_.rows, [&](double* table, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) prefetch_row(x_, i + 64), add(table, i, labels[i], 1);
  });
  for (Index j = 0; j < clusters_; ++j) peaks_[2 * j] = weight(j), peaks_[2 * j + 1] = squares(j);
}

void ClusterSums::apply(std::span<const List<Move>> moves, const Label* labels) {
  Index count = 0;
  for (const List<Move>& list : moves) count += std::ssize(list);
  if (3 * count > x_.rows) return start(labels);
  // Scattered rows cost several times as much.
  add_in_parts(std::ssize(moves), 4 * count, [&](double* table, Index begin, Index end) {
    for (const List<Move>& list : moves.subspan(begin, end - begin)) {
      for (Index m = 0, last = std::ssize(list) - 1; m <= last; ++m) {
        prefetch_row(x_, list[std::min(m + 12, last)].row);
        add(table, list[m].row, list[m].from, -1);
        add(table, list[m].row, list[m].to, 1);
      }
    }
  });
  if (has_cancelled()) start(labels);
}

// A heavy or wild row that leaves takes the digits of the others with it.
bool ClusterSums::has_cancelled() {
  for (Index j = 0; j < clusters_; ++j) {
    double &heaviest = peaks_[2 * j], &widest = peaks_[2 * j + 1];
    heaviest = std::max(heaviest, weight(j)), widest = std::max(widest, squares(j));
    if (weight(j) < 0x1p-10 * heaviest || squares(j) < 0x1p-20 * widest) return true;
  }
  return false;
}

double ClusterSums::squares(Index j) const { return xsimd::reduce_add(load(sum(j) + squares_)); }

void ClusterSums::find_mean(Index j, double* mean) const {
  const double* const total = sum(j);
  const double mass = weight(j), unit = 1 / frame_.scale;
  for_each_vector<double>(0, x_.cols, [&](Index c, auto lanes) {
    lanes.store(mean + c, lanes.load(frame_.origin.data() + c) + load(total + c) / mass * unit);
  });
}

}  // namespace gramian::cluster
