#pragma once

#include "core/matrix.hpp"

namespace gramian {

// SplitMix64: any position of the sequence can be had directly, with no state to share.
constexpr std::uint64_t random_bits(std::uint64_t position) {
  std::uint64_t z = (position + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Fisher and Yates, from the sequence's positions after `start`.
template <class T>
void shuffle(std::span<T> items, std::uint64_t start) {
  for (Index i = std::ssize(items); i > 1; --i) {
    const double unit = double(Index(random_bits(start + i) >> 11)) * 0x1p-53;
    std::swap(items[i - 1], items[Index(unit * double(i))]);
  }
}

// Entry i of a fixed vector that has no structure for a matrix to be orthogonal to: random signs
// on random magnitudes between 1/2 and 1.
template <Real T>
constexpr T probe_entry(Index i) {
  const double centred = double(std::int64_t(random_bits(i))) * 0x1p-64;
  return T(centred + (centred < 0 ? -0.5 : 0.5));
}

}  // namespace gramian
