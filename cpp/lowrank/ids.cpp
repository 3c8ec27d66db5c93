#include "lowrank/ids.hpp"

#include <cstring>

#include "core/cancellation.hpp"
#include "core/random.hpp"
#include "core/thread_pool.hpp"
#include "simd/vec.hpp"

namespace gramian {
namespace {

using Bits = std::uint64_t;
constexpr Index kWord = sizeof(Bits);

// One to one on keys of up to a word, which therefore need no other comparison.
Bits hash_of(const char* key, Index width) {
  Bits hash = 0, word = 0;
  Index at = 0;
  for (; at + kWord <= width; at += kWord) {
    std::memcpy(&word, key + at, kWord);
    hash = random_bits(hash ^ word);
  }
  if (at == width) return hash;
  for (word = 0; at < width; ++at) word = word << 8 | static_cast<unsigned char>(key[at]);
  return random_bits(hash ^ word);
}

// Open addressing, at most a quarter full: each further probe is a mispredicted branch.
class HashTable {
 public:
  explicit HashTable(Index width) : width_(width), slots_(64) {}

  void prefetch_slot(Bits hash) const { prefetch(&slots_[hash & (slots_.size() - 1)]); }

  // A new key gets the next number.
  Index number(const char* key, Bits hash) {
    Slot& slot = probe(hash, [&](const Slot& other) {
      return other.hash == hash &&
             (width_ <= kWord || std::memcmp(&keys_[other.number * width_], key, width_) == 0);
    });
    if (slot.number >= 0) return slot.number;
    slot = {hash, count_++};
    if (width_ > kWord) keys_.insert(keys_.end(), key, key + width_);
    if (4 * count_ > std::ssize(slots_)) grow();
    return count_ - 1;
  }

 private:
  struct Slot {
    Bits hash = 0;
    Index number = -1;
  };

  template <class Matches>
  Slot& probe(Bits hash, const Matches& matches) {
    for (Bits at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number < 0 || matches(slot)) return slot;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, List<Slot>(2 * slots_.size()))) {
      if (slot.number >= 0) probe(slot.hash, [](const Slot&) { return false; }) = slot;
    }
  }

  Index width_, count_ = 0;
  List<Slot> slots_;
  List<char> keys_;  // side by side, since their first rows lie all over memory
};

template <class Body>
void for_each_row(Index rows, const Body& body) {
  parallel_rows(rows, 1, [&](Index begin, Index end) {
    checkpoint();
    for (Index i = begin; i < end; ++i) body(i);
  });
}

// For ids in [low, low + size): a table with a place for each.
List<Index> number_by_table(IntegerIds ids, Index low, Index size, std::int32_t* numbers) {
  List<std::int32_t> table(size);
  for (Index i = 0; i < ids.rows; ++i) {
    checkpoint_at(i);
    table[numbers[i] = std::int32_t(ids(i, 0) - low)] = 1;
  }
  List<Index> distinct;
  for (Index at = 0; at < size; ++at) {
    if (!table[at]) continue;
    table[at] = std::int32_t(distinct.size());
    distinct.push_back(low + at);
  }
  if (std::ssize(distinct) == size) return distinct;
  for_each_row(ids.rows, [&](Index i) { numbers[i] = table[numbers[i]]; });
  return distinct;
}

List<Index> number_by_hash(IntegerIds ids, std::int32_t* numbers) {
  const Keys keys{reinterpret_cast<const char*>(ids.data), ids.rows, kWord, ids.row_stride * kWord,
                  1};
  List<Index> distinct = number_keys(keys, numbers);
  List<std::pair<Index, Index>> sorted;
  for (const Index first : distinct) sorted.emplace_back(ids(first, 0), sorted.size());
  std::ranges::sort(sorted);
  List<std::int32_t> rank(sorted.size());
  for (Index r = 0; r < std::ssize(sorted); ++r) {
    distinct[r] = sorted[r].first;
    rank[sorted[r].second] = std::int32_t(r);
  }
  for_each_row(ids.rows, [&](Index i) { numbers[i] = rank[numbers[i]]; });
  return distinct;
}

std::int32_t place_of(Index id, std::span<const Index> known) {
  if (known.empty()) return -1;
  // Ids without gaps lie at their distance from the first.
  Bits at = Bits(id) - Bits(known[0]);
  if (at < known.size() && known[at] == id) return std::int32_t(at);
  at = 0;
  for (Bits left = known.size(); left > 1; left -= left / 2)
    at += known[at + left / 2] <= id ? left / 2 : 0;
  return known[at] == id ? std::int32_t(at) : -1;
}

}  // namespace

List<Index> number_keys(Keys keys, std::int32_t* numbers) {
  constexpr Index kBatch = 64;  // hashed ahead, so that their slots arrive together
  HashTable table(keys.cols);
  List<Index> firsts;
  for (Index begin = 0; begin < keys.rows; begin += kBatch) {
    const Index count = std::min(kBatch, keys.rows - begin);
    Bits hashes[kBatch];
    for (Index i = 0; i < count; ++i)
      table.prefetch_slot(hashes[i] = hash_of(keys.at(begin + i, 0), keys.cols));
    for (Index i = begin; i < begin + count; ++i) {
      checkpoint_at(i);
      numbers[i] = std::int32_t(table.number(keys.at(i, 0), hashes[i - begin]));
      if (numbers[i] == std::ssize(firsts)) firsts.push_back(i);
    }
  }
  return firsts;
}

List<Index> number_integers(IntegerIds ids, std::int32_t* numbers) {
  if (ids.rows == 0) return {};
  Index low = ids(0, 0), high = low;
  for (Index i = 0; i < ids.rows; ++i) {
    low = std::min(low, ids(i, 0));
    high = std::max(high, ids(i, 0));
  }
  const Bits range = Bits(high) - Bits(low);
  const Index widest_table = std::min(2 * ids.rows + 256, Index{1} << 30);
  if (range < Bits(widest_table)) return number_by_table(ids, low, Index(range) + 1, numbers);
  return number_by_hash(ids, numbers);
}

void find_integers(std::span<const Index> known, IntegerIds ids, std::int32_t* numbers) {
  if (ids.rows <= 4 * std::ssize(known))
    return for_each_row(ids.rows, [&](Index i) { numbers[i] = place_of(ids(i, 0), known); });
  // Most are repeats, and each need be sought only once.
  List<Index> places = number_integers(ids, numbers);
  for_each_row(std::ssize(places), [&](Index i) { places[i] = place_of(places[i], known); });
  for_each_row(ids.rows, [&](Index i) { numbers[i] = std::int32_t(places[numbers[i]]); });
}

}  // namespace gramian
