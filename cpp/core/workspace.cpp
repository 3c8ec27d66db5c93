#include "core/workspace.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace gramian {
namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr Index kArenaBytes = 0;  // the sanitizer sees overruns only between heap blocks
#else
constexpr Index kArenaBytes = Index{12} << 20;
#endif
constexpr Index kHugePage = Index{2} << 20;
constexpr std::align_val_t kAlignment{kCacheLine};

std::byte* allocate(Index size) {
  auto* bytes = static_cast<std::byte*>(::operator new(size, kAlignment, std::nothrow));
  if (!bytes) throw OutOfMemory(double(size));
#ifdef __linux__
  // Huge pages spare most page faults, and the TLB misses of walking down a column.
  const auto address = Index(reinterpret_cast<std::uintptr_t>(bytes));
  const Index skip = round_up(address, kHugePage) - address;
  if (size >= 2 * kHugePage) madvise(bytes + skip, size - skip, MADV_HUGEPAGE);
#endif
  return bytes;
}

}  // namespace

struct ScratchBytes::Arena {
  std::byte* const begin = allocate(kArenaBytes);
  ScratchBytes* top = nullptr;

  ~Arena() { ::operator delete(begin, kAlignment); }
};

ScratchBytes::ScratchBytes(Index rows, Index bytes_per_row) {
  const double needed = double(rows) * double(bytes_per_row);
  if (needed > 0x1p62) throw OutOfMemory(needed);
  const Index size = round_up(rows * bytes_per_row, kCacheLine);

  thread_local Arena arena;
  std::byte* const free = arena.top ? arena.top->end_ : arena.begin;
  if (size > arena.begin + kArenaBytes - free) {
    bytes_ = allocate(size);
    return;
  }
  bytes_ = free;
  end_ = free + size;
  arena_ = &arena;
  below_ = arena.top;
  arena.top = this;
}

ScratchBytes::~ScratchBytes() {
  if (!arena_) {
    ::operator delete(bytes_, kAlignment);
    return;
  }
  // Nearly always the top block; one that goes out of turn leaves a gap until those above it go.
  ScratchBytes** link = &arena_->top;
  while (*link != this) link = &(*link)->below_;
  *link = below_;
}

}  // namespace gramian
