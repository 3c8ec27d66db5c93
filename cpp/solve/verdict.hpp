#pragma once

namespace gramian {

// What a solver found out about its matrix.
struct Verdict {
  enum Kind {
    sound,
    non_finite,       // it holds NaN or infinity
    singular,         // `value` is the index of the pivot that was zero
    indefinite,       // `value` is the index of the pivot that was not positive
    ill_conditioned,  // `value` is the reciprocal condition number, after scaling
  };

  Kind kind = sound;
  double value = 0;

  bool has_answer() const { return kind == sound || kind == ill_conditioned; }
};

}  // namespace gramian
