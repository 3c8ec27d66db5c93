// Multipliers move score between the tables that share a variable, which changes no labelling's
// total. So the sum of the tables' maxima bounds the optimum, and its least value is that of the
// linear program over local marginals.
//
// That sum has corners, where coordinate descent sticks and subgradients crawl. Each maximum is
// therefore softened to T log Σ exp(·/T). The best multipliers for one variable then make all its
// tables agree about it, and T is lowered whenever the sweeps stop gaining.
#include "programs/labelling.hpp"

#include <numeric>

#include "core/cancellation.hpp"
#include "programs/algebra.hpp"

namespace gramian::programs {
namespace {

constexpr Index kUnset = -1, kDecodeEvery = 4;
constexpr double kOverRelaxation = 1.6, kLeastGain = 1e-6, kCooling = 0.5;

class Decomposition {
  struct Table {
    Index begin, end;
    std::span<const Index> scope;
  };
  struct Use {
    Index table, stride;
  };

 public:
  // Entries more than `cutoff` under the top of their table count as forbidden.
  Decomposition(const FactorModel& model, double cutoff)
      : states_(model.states), n_(std::ssize(states_)), own_(n_), uses_(n_) {
    std::iota(own_.begin(), own_.end(), 0);
    for (Index v = 0; v < n_; ++v) add_table(std::span(own_).subspan(v, 1));
    for (Index at = 0; const Index arity : model.arities)
      add_table(model.scopes.subspan(at, arity)), at += arity;

    // Each table is measured from its top. A forbidden entry costs more than all else can gain.
    given_.assign(model.scores.begin(), model.scores.end());
    for (const Table& table : tables_) {
      const double top = maximum(given_, table);
      double depth = 0;
      for (Index e = table.begin; e < table.end; ++e) {
        given_[e] =
            given_[e] > -kInfinity && top - given_[e] <= cutoff ? given_[e] - top : -kInfinity;
        if (given_[e] > -kInfinity) depth = std::max(depth, -given_[e]);
      }
      if (top > -kInfinity) offset += top;
      range += depth, deepest = std::max(deepest, depth);
    }
    if (range == 0) range = 1;
    for (double& score : given_) score = std::max(score / range, -100.);
    moved_ = given_;
  }

  // Returns the fall in the softened bound.
  double sweep(double temperature) {
    double gain = 0;
    for (Index v = 0; v < n_; ++v) {
      checkpoint_at(v);
      const Index k = states_[v], count = std::ssize(uses_[v]);
      opinions_.assign(count * k, -kInfinity), mean_.assign(k, 0);
      for (Index u = 0; u < count; ++u) {
        double* const opinion = &opinions_[u * k];
        sums_.assign(k, 0);
        visit(v, uses_[v][u],
              [&](Index e, Index s) { opinion[s] = std::max(opinion[s], moved_[e]); });
        visit(v, uses_[v][u],
              [&](Index e, Index s) { sums_[s] += weight(moved_[e] - opinion[s], temperature); });
        for (Index s = 0; s < k; ++s) {
          if (sums_[s] > 1) opinion[s] += temperature * std::log(sums_[s]);
          mean_[s] += opinion[s] / double(count);
        }
        gain += soft_maximum({opinion, std::size_t(k)}, temperature);
      }
      gain -= double(count) * soft_maximum(mean_, temperature);
      for (Index u = 0; u < count; ++u) {
        visit(v, uses_[v][u], [&](Index e, Index s) {
          moved_[e] += kOverRelaxation * (mean_[s] - opinions_[u * k + s]);
        });
      }
    }
    return gain;
  }

  double bound() const {
    double sum = 0;
    for (const Table& table : tables_) sum += maximum(moved_, table);
    return sum;
  }

  // Labels each variable in the light of those before it, and then of all the others.
  double decode(List<Index>& labels) {
    labels.assign(n_, kUnset);
    for (int pass = 0; pass < 3; ++pass) {
      for (Index v = 0; v < n_; ++v) {
        checkpoint_at(v);
        mean_.assign(states_[v], 0);
        for (Index s = 0; s < states_[v]; ++s) {
          labels[v] = s;
          for (const Use& use : uses_[v])
            mean_[s] += best_entry(moved_, tables_[use.table], labels);
        }
        labels[v] = std::ranges::max_element(mean_) - mean_.begin();
      }
    }
    return score_of(labels);
  }

  double score_of(const List<Index>& labels) const {
    double score = 0;
    for (const Table& table : tables_) score += best_entry(given_, table, labels);
    return score;
  }

  double table_count() const { return double(tables_.size()); }

  double offset = 0, range = 0;  // a score of ours times the range, plus the offset, is the user's
  double deepest = 0;

 private:
  void add_table(std::span<const Index> scope) {
    Index stride = 1;
    for (auto v = scope.rbegin(); v != scope.rend(); stride *= states_[*v++])
      uses_[*v].push_back({std::ssize(tables_), stride});
    const Index begin = tables_.empty() ? 0 : tables_.back().end;
    tables_.push_back({begin, begin + stride, scope});
  }

  // Calls f(entry, state of v) for the whole of a table.
  void visit(Index v, Use use, const auto& f) const {
    for (Index e = tables_[use.table].begin; e < tables_[use.table].end;) {
      for (Index s = 0; s < states_[v]; ++s) {
        for (Index i = 0; i < use.stride; ++i) f(e++, s);
      }
    }
  }

  static double maximum(const Vector& scores, const Table& table) {
    return *std::max_element(scores.begin() + table.begin, scores.begin() + table.end);
  }

  static double weight(double shortfall, double temperature) {
    return shortfall == 0                  ? 1
           : shortfall < -36 * temperature ? 0
                                           : std::exp(shortfall / temperature);
  }

  static double soft_maximum(Values scores, double temperature) {
    const double top = std::ranges::max(scores);
    double sum = 0;
    for (const double score : scores) sum += weight(score - top, temperature);
    return sum > 1 ? top + temperature * std::log(sum) : top;
  }

  // The best entry that agrees with the labels set so far.
  double best_entry(const Vector& scores, const Table& table, const List<Index>& labels,
                    Index axis = 0, Index at = 0) const {
    if (axis == std::ssize(table.scope)) return scores[table.begin + at];
    const Index v = table.scope[axis], k = states_[v];
    if (labels[v] != kUnset) return best_entry(scores, table, labels, axis + 1, at * k + labels[v]);
    double best = -kInfinity;
    for (Index s = 0; s < k; ++s)
      best = std::max(best, best_entry(scores, table, labels, axis + 1, at * k + s));
    return best;
  }

  const std::span<const Index> states_;
  const Index n_;
  List<Index> own_;
  List<Table> tables_;
  List<List<Use>> uses_;
  Vector given_, moved_, opinions_, mean_, sums_;
};

// Returns how far the best labelling is under the sum of the tables' tops.
double improve(Labelling& best, Decomposition& dual, double tolerance, Index most_sweeps) {
  const auto to_user = [&](double score) {
    return score < -1 - 1e-9 ? -kInfinity : dual.offset + dual.range * score;
  };
  List<Index> labels;
  double score = best.labels.empty() ? dual.decode(best.labels) : dual.score_of(best.labels);
  double bound = dual.bound();
  double temperature = 0.1 / dual.table_count();
  for (Index sweep = std::ssize(best.history) / 2;; ++sweep, checkpoint()) {
    best.settled = bound - score <= 1e-3 * tolerance || to_user(bound) == -kInfinity ||
                   temperature * dual.table_count() < tolerance;
    if (best.settled || sweep == most_sweeps) break;
    const bool cool = dual.sweep(temperature) < kLeastGain * temperature * dual.table_count();
    if (cool) temperature *= kCooling;
    bound = std::min(bound, dual.bound());
    if (cool || sweep % kDecodeEvery == 0) {
      if (const double found = dual.decode(labels); found > score)
        score = found, best.labels = labels;
    }
    best.history.insert(best.history.end(), {to_user(score), to_user(std::max(bound, score))});
  }
  best.closed = bound - score <= tolerance;
  best.score = to_user(score), best.bound = to_user(std::max(bound, score));
  return -score * dual.range;
}

}  // namespace

// A penalty like -1e9 would set the scale of the tolerance. But no optimum uses an entry that alone
// loses more than a known labelling does in all, so the search goes on with those forbidden.
Labelling decompose(const FactorModel& model, double tolerance, Index most_sweeps) {
  Labelling best;
  for (double cutoff = kInfinity;;) {
    Decomposition dual(model, cutoff);
    const double loss = improve(best, dual, tolerance, most_sweeps);
    if (!(loss > 0 && dual.deepest > 100 * loss)) return best;
    cutoff = 10 * loss;
  }
}

}  // namespace gramian::programs
