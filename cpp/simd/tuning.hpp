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
inline constexpr Index kLevel2Bytes = kVectorRegisters == 32 ? 1 << 20 : 1 << 19;
template <Real T>
inline constexpr Index kBlockCols =
    round_up(kLevel2Bytes / 2 / kDepth / sizeof(T) * 15 / 16, kTileCols<T>);
inline constexpr Index kBlockRows = 32;  // of A, packed at a time when its rows are strided

inline constexpr Index kTriangularLeaf = 64;
inline constexpr Index kCholeskyLeaf = 128;
template <Real T>
inline constexpr Index kLuLeaf = std::max<Index>(8, kLanes<T>);
inline constexpr int kQrLeaf = 8;

// Panel widths. Wider panels make better products and leave more work on the critical path.
template <Real T>
constexpr Index panel_width(Index n) {
  if (n <= 128) return 128;
  const Index width = n < 400 ? 48 : n < 1000 ? 72 : n < 2400 ? 120 : 240;
  return round_up(width, kTileCols<T>);
}

// A panel of reflectors also costs the square of its width to couple.
constexpr Index qr_panel_width(Index n) {
  return n < 80 ? 8 : n < 300 ? 24 : n < 1200 ? 48 : n < 2400 ? 96 : 144;
}
constexpr Index pivoted_qr_panel_width(Index m, Index n) { return m * n <= 64 * 64 ? 1 : 24; }

// The reductions to tridiagonal and bidiagonal form pay for a panel's width at every column.
constexpr Index tridiagonal_panel_width(Index n) { return n < 200 ? 8 : n < 1000 ? 16 : 32; }
constexpr Index bidiagonal_panel_width(Index n) { return n < 500 ? 8 : n < 1500 ? 16 : 24; }
// The tasks that share one of their passes over this many entries.
template <Real T>
constexpr Index reduction_parts(Index entries) {
  const Index kilobytes = entries * Index(sizeof(T)) >> 10;
  return kilobytes < 256 ? 1 : kilobytes < 4096 ? 2 : kilobytes < 16384 ? 4 : 16;
}
// Divide and conquer leaves blocks of up to this size to the QR algorithm.
constexpr Index spectral_leaf(bool is_bidiagonal) { return is_bidiagonal ? 11 : 16; }

// Rows that a tall QR reduces at a time: few enough for a leaf to stay in the L1 cache.
template <Real T>
constexpr Index tall_block_rows(Index cols) {
  return (cols < 128 ? 4096 : 8192) / sizeof(T);
}

}  // namespace gramian::tuning
