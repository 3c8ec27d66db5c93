// Registers tests and reports their failures. harness.cpp holds `main`, which runs the tests whose
// names start with one of its arguments, or all of them.
#pragma once

#include <initializer_list>

#include "core/matrix.hpp"

namespace gramian::test {

// Define one at namespace scope. The variants are usually a template for float and for double.
struct Test {
  Test(const char* name, std::initializer_list<void (*)()> variants);
};

struct Parameter {
  template <class Number>
  Parameter(const char* label, Number number) : name(label), value(Index(number)) {}

  const char* name;
  Index value;
};

// Starts a new case, or adds to its description. A failure prints these.
void start_case(std::initializer_list<Parameter> parameters);
void note(Parameter parameter);

// Fails the test unless `holds`. Any thread may call it.
void check(bool holds, const char* claim);

// From a fixed sequence that starts again with each test.
Index random_below(Index bound);
double random_entry();  // in [-1, 1)

template <class T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[random_below(Index(choices.size()))];
}

}  // namespace gramian::test
