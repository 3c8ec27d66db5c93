#include "lowrank/entries.hpp"

#include <utility>

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian::lowrank {

// A counting sort. Each part of the input counts its own keys, and so knows where to write.
void compress(const std::int32_t* keys, Triplets<const std::int32_t, const double> from,
              Index count, Index rows, Index* starts, Triplets<std::int32_t, double> to) {
  const Index parts = std::clamp<Index>(count / (4 * rows + 16384), 1, available_threads());
  const double work = 4 * kWorkPerEntry * double(count);
  List<Index> places(parts * rows);
  const auto for_each_entry = [&](const auto& body) {
    parallel_for(parts, work, [&](Index part) {
      Index* const own = &places[part * rows];
      for (Index e = count * part / parts, end = count * (part + 1) / parts; e < end; ++e) {
        checkpoint_at(e);
        body(e, own[keys[e]]++);
      }
    });
  };
  for_each_entry([](Index, Index) {});
  Index next = 0;
  for (Index i = 0; i < rows; ++i) {
    starts[i] = next;
    for (Index part = 0; part < parts; ++part) next += std::exchange(places[part * rows + i], next);
  }
  starts[rows] = next;
  for_each_entry([&](Index e, Index place) {
    to.columns[place] = from.columns[e], to.values[place] = from.values[e];
    if (from.weights) to.weights[place] = from.weights[e];
  });
}

List<Index> even_runs(std::span<const Term> terms, Index each) {
  constexpr Index kEntriesPerRow = 8;
  const Index rows = terms[0].entries.rows;
  List<Index> bounds{0};
  for (Index i = 0, held = 0; i < rows; ++i) {
    for (const Term& term : terms) held += term.entries.count(i) + kEntriesPerRow;
    if (held >= each || i + 1 == rows) bounds.push_back(i + 1), held = 0;
  }
  return bounds;
}

}  // namespace gramian::lowrank
