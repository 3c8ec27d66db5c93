// Both sides are sorted into the leaves of k-d trees. A leaf of X is measured against whole leaves
// of Y, near ones first, and passes over any box that lies beyond all of its current neighbours.
#include "embedding/neighbours.hpp"

#include <numeric>

#include "blas/tile.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "similarity/columns.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
// With more columns than this, boxes seldom exclude anything.
constexpr Index kMostBoxColumns = 16;

class Tree {
 public:
  struct Node {
    Range rows;  // of `order`
    Index left = 0, right = 0;
  };

  Tree(const Samples& x, Index leaf_size, Index box_columns)
      : order(x.rows), leaf_size_(leaf_size), columns_(box_columns), points_(x.rows * columns_) {
    std::iota(order.begin(), order.end(), 0);
    if (columns_) x.load(0, as_rows(points_.data(), x.rows, columns_));
    if (!all_finite(points_.data(), std::ssize(points_)))
      throw std::invalid_argument("Input X contains NaN or infinity.");
    grow({0, x.rows});
  }

  // Bounds the measure between two boxes from below, with room for rounding.
  double gap(Index node, const Tree& other, Index theirs, bool is_squared) const {
    double sum = 0;
    for (Index j = 0; j < columns_; ++j) {
      const Index a = node * columns_ + j, b = theirs * columns_ + j;
      const double apart = std::max({low_[a] - other.high_[b], other.low_[b] - high_[a], 0.0});
      sum += is_squared ? apart * apart : apart;
    }
    return sum * (1 - 1e-9);
  }

  List<Index> order, leaves;
  List<Node> nodes;

 private:
  Index grow(Range rows) {
    const Index node = std::ssize(nodes);
    checkpoint_at(node << 6 | 63);
    nodes.push_back({rows});
    const Index axis = enclose(rows);
    if (rows.size() <= leaf_size_) return leaves.push_back(node), node;
    const Index middle = rows.begin + ceil_div(rows.size(), leaf_size_) / 2 * leaf_size_;
    if (columns_) {
      std::ranges::nth_element(order.data() + rows.begin, order.data() + middle,
                               order.data() + rows.end, {},
                               [&](Index i) { return points_[i * columns_ + axis]; });
    }
    const Index left = grow({rows.begin, middle}), right = grow({middle, rows.end});
    nodes[node] = {rows, left, right};
    return node;
  }

  // Appends the box of some rows, and returns its longest side.
  Index enclose(Range rows) {
    Index axis = 0;
    double longest = 0;
    for (Index j = 0; j < columns_; ++j) {
      double low = INFINITY, high = -INFINITY;
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double value = points_[order[i] * columns_ + j];
        low = std::min(low, value), high = std::max(high, value);
      }
      low_.push_back(low), high_.push_back(high);
      if (high - low > longest) longest = high - low, axis = j;
    }
    return axis;
  }

  const Index leaf_size_, columns_;
  Vector points_, low_, high_;
};

struct Neighbour {
  double measure;
  Index row;

  bool operator<(const Neighbour& other) const {
    return measure < other.measure || (measure == other.measure && row < other.row);
  }
};

// The best `count` of those offered. It has room for twice as many, so selection is seldom run.
struct Shortlist {
  Neighbour* items;
  Index count, size = 0;
  Neighbour worst{INFINITY, INT64_MAX};

  void offer(Neighbour candidate) {
    if (!(candidate < worst)) return;
    items[size++] = candidate;
    if (size == 2 * count) trim();
  }

  void trim() {
    std::nth_element(items, items + count - 1, items + size);
    size = count, worst = items[count - 1];
  }

  // `measures` is padded to whole vectors.
  void offer_all(const double* measures, std::span<const Index> rows, Index skipped) {
    for (Index j = 0; j < std::ssize(rows); j += kLanes<double>) {
      for (auto hits = (load(measures + j) <= V(worst.measure)).mask(); hits; hits &= hits - 1) {
        const Index at = j + std::countr_zero(hits);
        if (at < std::ssize(rows) && rows[at] != skipped) offer({measures[at], rows[at]});
      }
    }
    if (size >= count && worst.measure == INFINITY) trim();
  }
};

std::span<const Index> rows_of(const Tree& tree, Index node) {
  const Range rows = tree.nodes[node].rows;
  return std::span(tree.order).subspan(rows.begin, rows.size());
}

}  // namespace

void nearest_rows(KernelKind distance, const Samples& x, const Samples& y, bool is_same,
                  Matrix<std::int32_t> rows, Matrix<double> distances) {
  const bool is_squared = distance == KernelKind::euclidean;
  const Index count = rows.cols, boxed = y.cols <= kMostBoxColumns ? y.cols : 0;
  const Index height = boxed ? 48 : 96, width = round_up(boxed ? 48 : 768, kTileCols<double>);
  const Tree targets(y, width, boxed);
  std::optional<Tree> own;
  const Tree& queries = is_same && height == width ? targets : own.emplace(x, height, boxed);
  const KernelColumns columns({is_squared ? KernelKind::sqeuclidean : distance},
                              {y, targets.order});

  const double work = double(x.rows) * double(y.rows) * double(y.cols + 100);
  parallel_for(std::ssize(queries.leaves), work, [&](Index task) {
    const Index leaf = queries.leaves[task];
    const std::span<const Index> asked = rows_of(queries, leaf);
    const Index size = std::ssize(asked);
    const Scratch<Neighbour> items(size * 2 * count);
    const Scratch<double> measures(size * width, 0);
    std::vector<Shortlist> lists;
    for (Index i = 0; i < size; ++i) lists.push_back({&items[i * 2 * count], count});

    double reach = INFINITY;
    std::vector<std::pair<double, Index>> pending{{0, 0}};
    for (Index visits = 0; !pending.empty();) {
      const auto [gap, at] = pending.back();
      pending.pop_back();
      if (gap > reach) continue;
      const Tree::Node& node = targets.nodes[at];
      if (node.left) {
        for (const Index child : {node.right, node.left})
          pending.emplace_back(queries.gap(leaf, targets, child, is_squared), child);
        auto &first = pending.back(), &second = pending[pending.size() - 2];
        if (second.first < first.first) std::swap(first, second);
        continue;
      }
      const Matrix<double> block = as_rows(measures.data(), size, width).left(node.rows.size());
      columns.fill({x, asked}, block, node.rows.begin);
      reach = 0;
      for (Index i = 0; i < size; ++i) {
        lists[i].offer_all(block.at(i, 0), rows_of(targets, at), is_same ? asked[i] : -1);
        reach = std::max(reach, lists[i].worst.measure);
      }
      if (!boxed || ++visits % 16 == 1) checkpoint();
    }

    for (Index i = 0; i < size; ++i) {
      if (lists[i].size < count) throw std::invalid_argument("The distances overflow.");
      lists[i].trim();
      for (Index k = 0; k < count; ++k) {
        const auto [measure, row] = lists[i].items[k];
        rows(asked[i], k) = std::int32_t(row);
        distances(asked[i], k) = is_squared ? std::sqrt(measure) : measure;
      }
    }
  });
}

}  // namespace gramian
