// The files that only a library with named axes needs, compiled as one unit.
#include "tilewright/runtime/checks/named_axes.cpp"
#include "tilewright/runtime/checks/views.cpp"
