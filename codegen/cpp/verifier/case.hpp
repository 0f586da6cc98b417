// A test case: one line of text that makes a workload for any op of a family.
#pragma once

#include <string>

#include "tools/driver.hpp"
#include "verifier/data.hpp"

namespace tilewright::verifier {

inline constexpr const char* kCaseHelp =
    R"(A case is a shape (64x130, or "scalar") and any of these words:
  axes=AXES     the reduced axes, a hexadecimal digit each; the default is the last
  data=KIND     integers, spikes, negative, positive, random, offset, wide or special
  in=LAYOUT     of every input; also rest= (all but the first), last=, and out= (every output)
  keys=LAYOUT   of the inputs that subscripts or random numbers are worked out from
  left=N        how many axes subscripts leave; the default is 1
  k=N           the scalars that are the k of a rank, or the row's length if that is less
  number=first or last   gives that input, of those with no subscripts, as a number
  tensor=NAME:LENGTHS:STRIDES:START   one tensor exactly, as in tensor=x:8,512:520,1:0. Then every
                tensor must be given so, and only fixed instances are tried
  keepdims, inplace, scalars (not their defaults), alpha (with beta 0), invariant
  scalar=NAME:VALUE   sets one scalar
For an op with shapes it starts with the lengths of the names instead (N=2,C=64,...=3x5, or "none"),
and axes, last, keys, left, k and keepdims do not apply. With the word broadcast, the inputs after
the first lack the first axis of "...".
AXES may also be first, last, reversed, or rolled (the second axis last), which suit any rank.
A layout is packed, but for any of these, separated by commas:
  order:AXES    from the slowest axis to the fastest
  pad:N         N unused elements after each run of the fastest axis
  step:N        the stride of the fastest axis
  start:N       N elements past an aligned address
  flip:AXES     negative strides
  zero:AXES     zero strides
  ones:AXES     length 1, to be broadcast
)";

struct Case {
  // Throws UsageError for text that is no case, and WrongShapes if the library is at fault.
  Case(const std::string& text, const tools::Variant& variant);

  tools::Workload workload;
  Data data = Data::kRandom;
  bool is_exact = false;  // whether it gives its tensors exactly
};

}  // namespace tilewright::verifier
