// The passes of a factorization machine over the rows of X: its layout by columns, and scores.
#include <numeric>
#include <stdexcept>

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "lowrank/machine.hpp"

namespace gramian {
namespace {

// Reads X - offsets as sparse rows, whatever its format.
class ShiftedRows {
 public:
  ShiftedRows(const Samples& x, const double* offsets) : x_(x), offsets_(offsets) {
    for (Index j = 0; j < x.cols; ++j) {
      if (offsets[j] != 0) shifted_.push_back(j);
    }
  }

  // Calls entry(column, value) for the nonzeros of each row in turn, and then finish(row).
  template <class Entry, class Finish>
  void visit(Range rows, const Entry& entry, const Finish& finish) const {
    const auto shift = [&](Index j, double value) {
      if (value != offsets_[j]) entry(j, value - offsets_[j]);
    };
    const Index height = x_.is_sparse() ? 4096 : std::min(ceil_div(8192, x_.cols), rows.size());
    const ScratchMatrix<double> block(x_.is_sparse() ? 0 : height, x_.cols);
    for (Index first = rows.begin; first < rows.end; first += height) {
      const Index last = std::min(first + height, rows.end);
      if (!x_.is_sparse()) x_.load(first, block.top(last - first));
      for (Index i = first; i < last; ++i) {
        if (x_.is_sparse()) visit_sparse(i, shift);
        for (Index j = 0; !x_.is_sparse() && j < x_.cols; ++j) shift(j, block(i - first, j));
        finish(i);
      }
      checkpoint();
    }
  }

 private:
  template <class Shift>
  void visit_sparse(Index i, const Shift& shift) const {
    auto next = shifted_.begin();
    for (Index e = x_.starts[i]; e < x_.starts[i + 1]; ++e) {
      for (; next != shifted_.end() && *next <= x_.columns[e]; ++next) {
        if (*next < x_.columns[e]) shift(*next, 0.0);
      }
      shift(x_.columns[e], x_.values[e]);
    }
    for (; next != shifted_.end(); ++next) shift(*next, 0.0);
  }

  const Samples& x_;
  const double* offsets_;
  std::vector<Index> shifted_;
};

// Calls entry(row, column, value) for the nonzeros of X - offsets in rows that have weight, which
// are numbered from zero.
template <class Entry>
void visit_weighted(const Samples& x, const Vector& offsets, const Entry& entry) {
  Index source = 0, row = 0;
  ShiftedRows(x, offsets.data())
      .visit(
          {0, x.rows},
          [&](Index j, double value) {
            if (x.weight(source) > 0) entry(row, j, value);
          },
          [&](Index) { row += x.weight(source++) > 0; });
}

// Each column goes to the stage after the last that holds any of its rows.
std::vector<std::vector<Index>> find_stages(const MachineColumns& x) {
  std::vector<std::vector<Index>> stages;
  List<Index> free_from(x.rows());
  for (Index j = 0; j < x.cols(); ++j) {
    const std::span rows(x.row_of.data() + x.starts[j], x.entries(j).size());
    if (rows.empty()) continue;
    Index stage = 0;
    for (const Index i : rows) stage = std::max(stage, free_from[i]);
    for (const Index i : rows) free_from[i] = stage + 1;
    if (stage == std::ssize(stages)) stages.emplace_back();
    stages[stage].push_back(j);
    checkpoint();
  }
  return stages;
}

}  // namespace

MachineColumns::MachineColumns(const Samples& x)
    : offsets(x.cols), scales(x.cols), starts(x.cols + 1) {
  for (Index i = 0; i < x.rows; ++i) {
    if (x.weight(i) > 0) sources.push_back(i), weights.push_back(x.weight(i));
  }
  if (rows() == 0) throw std::invalid_argument("Every sample weight is zero.");
  if (rows() > INT32_MAX) throw std::invalid_argument("X may have up to 2³¹ - 1 rows.");
  // Weights count observations, and the average row stands for at least one.
  const double given = std::accumulate(weights.begin(), weights.end(), 0.0);
  total_weight = std::max(given, double(rows()));
  for (double& weight : weights) weight *= total_weight / given;

  const ColumnSummary summary(x);
  Vector present(x.cols);
  visit_weighted(x, offsets, [&](Index i, Index j, double) { present[j] += weights[i]; });
  for (Index j = 0; j < x.cols; ++j) {
    if (!summary.varies(j)) continue;
    const double share = present[j] / total_weight;
    const bool is_centred = share > 0.5 + 1e-9;  // an even split must not hang on rounding
    offsets[j] = is_centred ? summary.mean[j] : 0;
    scales[j] =
        is_centred ? 1 / summary.deviation[j] : std::sqrt(share) / summary.root_mean_square(j);
  }

  visit_weighted(x, offsets, [&](Index, Index j, double) { starts[j + 1] += scales[j] != 0; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  row_of.resize(starts.back()), values.resize(starts.back());
  List<Index> next = starts;
  visit_weighted(x, offsets, [&](Index i, Index j, double value) {
    if (scales[j] == 0) return;
    row_of[next[j]] = std::int32_t(i);
    values[next[j]++] = value * scales[j];
  });
  stages = find_stages(*this);
}

void score_machine(const Samples& x, const double* offsets, Machine<const double> machine,
                   Matrix<double> scores) {
  const ShiftedRows rows(x, offsets);
  const Index k = machine.factors.cols;
  const double work = double(x.entries()) * kWorkPerEntry * double(k + 8);
  parallel_ranges(x.rows, std::max<Index>(ceil_div(x.rows, 64), 64), work, [&](Index a, Index b) {
    // Each entry meets the sum of those before it, so that no square has to be taken back.
    const Scratch<double> before(round_up(k, kLanes<double>), 0);
    Vec<double> pairs(0);
    double linear = 0;
    rows.visit(
        {a, b},
        [&](Index j, double value) {
          linear = mul_add(machine.coef[j], value, linear);
          for_each_vector<double>(0, k, [&](Index s, auto lanes) {
            const Vec<double> term = lanes.load(machine.factors.at(j, s)) * value;
            pairs = mul_add(term, load(&before[s]), pairs);
            store(&before[s], load(&before[s]) + term);
          });
        },
        [&](Index i) {
          scores(i, 0) = *machine.intercept + (linear + xsimd::reduce_add(pairs));
          std::ranges::fill(before, 0);
          pairs = linear = 0;
        });
  });
}

}  // namespace gramian
