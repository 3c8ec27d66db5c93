// Asks for the next block of the data a little at a time, so that memory works beside arithmetic.
#pragma once

#include "core/any_matrix.hpp"
#include "core/workspace.hpp"
#include "simd/vec.hpp"

namespace gramian {

class Lookahead {
 public:
  Lookahead(AnyMatrix next, Index steps) {
    if (next.size() == 0) return;
    next.read([&](auto typed) {
      if (typed.col_stride != 1) typed = typed.transposed();
      if (typed.col_stride != 1) return;
      const Index size = sizeof(*typed.data);
      line_ = reinterpret_cast<const char*>(typed.data);
      lines_ = typed.rows, length_ = typed.cols * size, stride_ = typed.row_stride * size;
      if (stride_ == length_) length_ *= std::exchange(lines_, 1);
    });
    share_ = ceil_div(lines_ * ceil_div(length_, kCacheLine), steps);
  }

  void step() {
    for (Index k = 0; k < share_ && lines_ > 0; ++k) {
      prefetch(line_ + offset_);
      if ((offset_ += kCacheLine) >= length_ && --lines_ > 0) offset_ = 0, line_ += stride_;
    }
  }

 private:
  const char* line_ = nullptr;
  Index lines_ = 0, length_ = 0, stride_ = 0, offset_ = 0, share_ = 0;  // the last in cache lines
};

}  // namespace gramian
