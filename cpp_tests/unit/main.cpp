// Runs every unit test, and prints a line for each.
#include <stdexcept>
#include <vector>

#include "tilewright/platform/tool_device.hpp"
#include "unit/registry.hpp"

namespace {

constexpr int kNoGpu = 77;

std::vector<unit::Test>& tests() {
  static std::vector<unit::Test> all;
  return all;
}

}  // namespace

bool unit::enrol(Test test) {
  tests().push_back(test);
  return true;
}

int main() {
  if (!tilewright::tool_device::present()) {
    puts("there is no GPU to run on");
    return kNoGpu;
  }
  for (const unit::Test& test : tests()) {
    const int before = failures;
    try {
      test.body();
    } catch (const std::exception& error) {
      record(false, test.name, 0, error.what());
    }
    printf("%s %s\n", failures == before ? "ok" : "FAILED", test.name);
  }
  return failures != 0;
}
