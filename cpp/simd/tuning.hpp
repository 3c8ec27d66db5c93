// Every tuned size, in one table. None depends on the thread count or on the machine at run time,
// which is why results are bit-identical on one instruction set.
#pragma once

#include "simd/vec.hpp"

namespace gramian::tuning {

// The register tile of a product: broadcast rows by vectors. Without fused multiply-add, the
// products need registers of their own.
inline constexpr int kTileRows = kVectorRegisters == 32 ? 8 : 4;
inline constexpr int kTileVectors = kHasFma || kVectorRegisters == 32 ? 3 : 2;
template <Real T>
inline constexpr Index kTileCols = kTileVectors * kLanes<T>;

// A product keeps kTileRows x kDepth of A in the L1 cache and kDepth x kBlockCols of B in L2.
inline constexpr Index kDepth = 256;
template <Real T>
inline constexpr Index kBlockCols = round_up(960 / sizeof(T), kTileCols<T>);
inline constexpr Index kBlockRows = 32;  // of A, packed at a time when its rows are strided

inline constexpr Index kTriangularLeaf = 64;
inline constexpr Index kCholeskyLeaf = 128;
inline constexpr Index kLuLeaf = 8;

// Panel widths. Wider panels make better products and leave more work on the critical path.
template <Real T>
constexpr Index panel_width(Index n) {
  const Index width = n < 400 ? 48 : n < 1000 ? 72 : n < 2400 ? 120 : 240;
  return round_up(width, kTileCols<T>);
}

// Reflectors are applied four at a time from registers while the matrix is small enough for the
// caches, and by matrix products beyond that.
inline constexpr int kReflectorGroup = 4;
inline constexpr int kReflectedCols = kHasFma ? 3 : 2;
constexpr bool qr_uses_products(Index rows, Index cols) {
  return std::min(rows, cols) > 192 && rows * cols > 400 * 400;
}
constexpr Index qr_panel_width(Index rows, Index cols) {
  return !qr_uses_products(rows, cols) ? 48 : std::min(rows, cols) < 1500 ? 48 : 96;
}
inline constexpr Index kPivotedQrPanel = 24;

// Rows that a tall QR reduces at a time: a block for the L2 cache, if its columns allow that.
template <Real T>
constexpr Index tall_block_rows(Index cols) {
  return std::clamp<Index>((256 << 10) / (sizeof(T) * cols), cols > 192 ? 1024 : 384, 1024);
}

}  // namespace gramian::tuning
