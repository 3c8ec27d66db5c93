// x = α Pᵀ x + (1 - α + α (the mass on dangling nodes)) restart, where P = D⁻¹A.
// A step shrinks 1-norms by α, so an error is at most its residual over 1 - α.
#include "graph/pagerank.hpp"

#include "blas/vector.hpp"
#include "graph/fixed_point.hpp"
#include "graph/inflow.hpp"
#include "iterative/pieces.hpp"
#include "iterative/systems.hpp"

namespace gramian::graph {
namespace {

// diag(d) - α A, or without A just diag(d).
class Shifted final : public StreamedOperator {
 public:
  Shifted(Values diagonal, LinearOperator* a, double alpha)
      : StreamedOperator(std::ssize(diagonal), std::ssize(diagonal),
                         a ? a->cost : double(diagonal.size())),
        diagonal_(diagonal.data()),
        a_(a),
        alpha_(alpha) {}

  double stream(Transpose, const double* x, Visit visit, double*) override {
    const auto finish = [&](Range r, double* block) {
      const double *const d = diagonal_ + r.begin, *const entries = x + r.begin, alpha = alpha_;
      for_each_vector<double>(0, r.size(), [=](Index i, auto lanes) {
        lanes.store(block + i,
                    lanes.load(d + i) * lanes.load(entries + i) - lanes.load(block + i) * alpha);
      });
      return visit(r, block);
    };
    if (a_) return a_->stream(Transpose::no, x, finish);
    return sum_pieces(rows, 3, [&](Range piece) {
      double sum = 0;
      for (Index i = piece.begin; i < piece.end; i += 256) {
        double block[256] = {};
        sum += finish({i, std::min(i + 256, piece.end)}, block);
      }
      return sum;
    });
  }

 private:
  const double* diagonal_;
  LinearOperator* a_;
  double alpha_;
};

void normalize(double* x, Index n) {
  for (Index i = 0; i < n; ++i) x[i] = std::max(x[i], 0.0);
  scale(x, n, 1 / sum_abs(x, n));
}

// On an undirected graph x is a multiple of D y, where (D - α A) y = restart is positive definite.
// The start leaves no residual along the slowest direction of any component.
void solve_undirected(LinearOperator& a, Values degrees, const double* restart,
                      const PageRankSettings& settings, double* x) {
  const Index n = a.rows;
  Scratch<double> diagonal(n), inverse(n), y(n);
  double mass = 0;
  for (Index i = 0; i < n; ++i) {
    const double share = degrees[i] > 0 ? restart[i] / (1 - settings.alpha) : restart[i];
    diagonal[i] = degrees[i] > 0 ? degrees[i] : 1, inverse[i] = 1 / diagonal[i];
    y[i] = share * inverse[i], mass += share;
  }
  Shifted system(diagonal, &a, settings.alpha), jacobi(inverse, nullptr, 0);
  const double residual = std::max(settings.tolerance * (1 - settings.alpha), 1e-14) * mass;
  Index steps = 0;
  solve_by_cg(system, &jacobi, restart, {0, residual / std::sqrt(n), settings.most_products},
              y.data(), steps);
  for (Index i = 0; i < n; ++i) x[i] = diagonal[i] * y[i];
  normalize(x, n);
  if (!all_finite(x, n)) std::copy_n(restart, n, x);
}

}  // namespace

void transition_weights(const Adjacency& a, double* probabilities) {
  for_node_ranges(a, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      const auto [begin, end] = a.edges(i);
      const double largest = max_abs(a.weights + begin, end - begin);
      for (Index e = begin; e < end; ++e) probabilities[e] = a.weights[e] / largest;
      scale(probabilities + begin, end - begin, 1 / sum_abs(probabilities + begin, end - begin));
    }
  });
}

bool pagerank(const Adjacency& given, bool is_symmetric, const double* restart,
              const PageRankSettings& settings, double* x) {
  const Index n = given.size;
  Scratch<double> degrees(n), shares(n), b(n);
  for_node_ranges(given, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i)
      degrees[i] = sum_abs(given.weights + given.starts[i], given.edges(i).size());
  });
  Adjacency walked = given;
  Vector probabilities;
  const auto is_wild = [](double d) { return d > 1e100 || (d > 0 && d < 1e-100); };
  if (std::any_of(degrees.begin(), degrees.end(), is_wild)) {
    probabilities.resize(given.entries());
    transition_weights(given, probabilities.data());
    walked.weights = probabilities.data();
    for (double& d : degrees) d = d > 0;
    is_symmetric = false;
  }
  const auto a = inflow_operator(walked, is_symmetric);
  std::copy_n(restart, n, x);
  if (is_symmetric) solve_undirected(*a, degrees, restart, settings, x);

  const double alpha = settings.alpha;
  Scratch<double> per_weight(n), dangles(n);
  for (Index i = 0; i < n; ++i) {
    dangles[i] = degrees[i] == 0, per_weight[i] = alpha / (degrees[i] + dangles[i]);
    b[i] = (1 - alpha) * restart[i];
  }
  // Returns the mass on dangling nodes.
  const auto share_out = [to = shares.data(), factors = per_weight.data(), stuck = dangles.data()](
                             const double* from, Range r) {
    return fold_sum<double>(r.size(), [=](Vec<double> sum, Index k, auto lanes) {
      const Index i = r.begin + k;
      const Vec<double> mass = lanes.load(from + i);
      lanes.store(to + i, mass * lanes.load(factors + i));
      return mul_add(mass, lanes.load(stuck + i), sum);
    });
  };
  const auto step = [&](const double* from, double* to) {
    const double stuck = alpha * sum_pieces(n, 4, [&](Range r) { return share_out(from, r); });
    a->apply(Transpose::no, shares.data(), to);
    if (stuck == 0) return;
    for_pieces(n, 2,
               [&](Range r) { add_scaled(to + r.begin, restart + r.begin, r.size(), stuck); });
  };
  const bool has_converged =
      solve_fixed_point(step, b, settings.tolerance * (1 - alpha), settings.most_products, x);
  normalize(x, n);
  return has_converged;
}

}  // namespace gramian::graph
