// One workload with its data and its right results, on which any number of instances are then
// tried.
#pragma once

#include <string>

#include "verifier/data.hpp"
#include "verifier/reference.hpp"

namespace tilewright::verifier {

struct Verdict {
  enum Kind { kRight, kUnsupported, kWrong };
  Kind kind;
  std::string reason;
};

// Device memory that trials use one after another.
struct Scratch {
  tools::DeviceBuffer tensors, workspace;
};

class Trial {
 public:
  // The program and the workload must outlive the trial.
  Trial(const Program& program, const tools::Workload& workload, Data data, std::uint64_t seed);

  // Runs an instance, or with none dispatch's pick, and checks every byte that it could reach.
  Verdict run(const c::InstanceInfo* instance, Scratch& scratch);

  // Whether two stores go to the same element of a tensor that is updated in place. That breaks the
  // promise of the op's `unique`, so the call has no defined result.
  bool breaks_promise() const;

  // The bits that the latest run wrote to a row of each output.
  std::vector<Bits> row_bits(std::int64_t row) const;
  std::int64_t rows() const { return views_.rows; }
  // A digest of all that the latest run wrote.
  Bits digest() const { return digest_; }
  // The instance that the latest run used.
  const std::string& instance_name() const { return instance_name_; }

 private:
  void poison_outputs();
  std::string check_outputs(const Expectation& expectation);
  std::string check_scattered(int operand, const Scattered& scattered) const;
  std::string check_other_bytes() const;

  const Program& program_;
  const tools::Workload& workload_;
  tools::Placement placement_;
  Views views_;
  Expectation expected_;
  tools::Bytes before_, after_;
  Bits digest_ = 0;
  std::string instance_name_;
};

}  // namespace tilewright::verifier
