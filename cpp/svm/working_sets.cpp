// Each round picks some coefficients, solves for them with the rest held, and then brings all the
// residuals up to date at once. It picks a small working set of the worst violators or, once they
// are few, all that violate anything. That is shrinking, and the smaller dual is solved likewise.
#include "svm/working_sets.hpp"

#include "core/cancellation.hpp"

namespace gramian::svm {
namespace {

constexpr Index kWorkingSize = 192;
constexpr double kShrunkSize = 0.6;  // the most that is left of a dual that shrinks
// A round leaves this share of the gap open, since the next will disturb its answer.
constexpr double kRoundShare = 0.1, kShrunkShare = 0.02;

List<Index> violators(const Dual& dual, Extremes ends) {
  List<Index> members(dual.size());
  Index count = 0;
  for (Index i = 0; i < dual.size(); ++i) {
    members[count] = i;
    count += (dual.can_rise(i) & (dual.residuals[i] >= ends.bottom)) |
             (dual.can_fall(i) & (dual.residuals[i] <= ends.top));
  }
  members.resize(count);
  return members;
}

// Appends the `count` coefficients that most want to move in a direction, 1 or -1, and are not yet
// taken.
void take_worst(const Dual& dual, double direction, Index count, List<char>& is_taken,
                List<Index>& members) {
  std::vector<std::pair<double, Index>> best;
  double bar = kInfinity;
  const auto trim = [&] {
    std::ranges::nth_element(best, best.begin() + count);
    bar = best[count].first;
    best.resize(count);
  };
  const Vector& bounds = direction > 0 ? dual.high : dual.low;
  for (Index i = 0; i < dual.size(); ++i) {
    const double key = -direction * dual.residuals[i];
    if (!((key < bar) & (dual.beta[i] != bounds[i]) & !is_taken[i])) continue;
    best.emplace_back(key, i);
    if (std::ssize(best) > 2 * count) trim();
  }
  if (std::ssize(best) > count) trim();
  for (const auto& [key, i] : best) members.push_back(i), is_taken[i] = true;
}

// The newest free members of the last set stay, or the next round would undo their work.
List<Index> next_working_set(const Dual& dual, const List<Index>& last) {
  List<Index> members;
  List<char> is_taken(dual.size(), false);
  for (auto i = last.rbegin(); i != last.rend() && std::ssize(members) < kWorkingSize / 2; ++i) {
    if (dual.is_free(*i)) members.push_back(*i), is_taken[*i] = true;
  }
  std::ranges::reverse(members);
  const Index kept = std::ssize(members), each = (kWorkingSize - kept) / 2;
  take_worst(dual, 1, each, is_taken, members);
  take_worst(dual, -1, each, is_taken, members);
  // Mixed by a hash, or those that want to fall would always count as the newest.
  std::ranges::sort(members.begin() + kept, members.end(), {},
                    [](Index i) { return std::uint64_t(i) * 0x9e3779b97f4a7c15; });
  return members;
}

std::vector<Change> adopt(Dual& dual, const Dual& part, std::span<const Index> members) {
  std::vector<Change> changes;
  for (Index k = 0; k < part.size(); ++k) {
    const Index i = members[k];
    if (part.beta[k] != dual.beta[i]) changes.push_back({i, part.beta[k] - dual.beta[i]});
    dual.beta[i] = part.beta[k], dual.diagonal[i] = part.diagonal[k];
  }
  return changes;
}

}  // namespace

void solve_by_working_sets(const TrainingKernel& source, Dual& dual, const Settings& settings,
                           Index& steps_left) {
  if (dual.size() <= kWholeSize) {
    const PaddedGram gram(dual.size());
    source.fill(dual.samples, gram.view());
    return solve_by_pairs(gram, dual, settings.tolerance, steps_left);
  }
  // The other half is for the smaller duals.
  const double cache_bytes = settings.cache_bytes / (settings.shrinking ? 2 : 1);
  KernelRows rows(source, dual, cache_bytes);
  List<Index> working_set;
  for (; steps_left > 0; checkpoint()) {
    const Extremes ends = dual.extremes();
    if (!(ends.gap() > settings.tolerance && ends.gap() > dual.noise())) return;
    List<Index> members = settings.shrinking ? violators(dual, ends) : List<Index>();
    const bool shrinks = std::ssize(members) > kWorkingSize &&
                         double(members.size()) < kShrunkSize * double(dual.size());
    if (!shrinks) members = working_set = next_working_set(dual, working_set);

    Dual part = dual.part(members);
    const double aim = ends.gap() * (shrinks ? kShrunkShare : kRoundShare);
    const Settings inner{std::max(aim, 0.8 * settings.tolerance), cache_bytes, true, 0};
    solve_by_working_sets(source, part, inner, steps_left);
    const std::vector<Change> changes = adopt(dual, part, members);
    if (changes.empty()) return;
    rows.update_residuals(changes);
    if (settings.on_round) settings.on_round(dual.objective());
  }
}

}  // namespace gramian::svm
