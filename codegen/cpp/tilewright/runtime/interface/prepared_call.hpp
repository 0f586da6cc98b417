// A call that has been checked and scheduled, and can be run on any pointers.
#pragma once

#include "tilewright/runtime/checks/numbers.hpp"
#include "tilewright/runtime/dispatch/dispatch.hpp"

namespace tilewright {
inline namespace TW_ABI {

class PreparedCall {
 public:
  // `op` is the call's. With `allow_null`, tensors may have no data yet.
  c::Status prepare(const Op& op, c::Call call, bool allow_null, Advisor advisor);

  // On the pointers that it was prepared with.
  c::Status run(void* workspace, size_t workspace_size, void* stream) const;
  // On others: the inputs', then the outputs'. Many threads may do so at once.
  c::Status run_on(const void* const* data, int count, void* workspace, size_t workspace_size,
                   void* stream) const;

  size_t workspace_size() const { return schedule_.workspace_bytes(); }
  const char* instance_name() const { return schedule_.instance->info.name; }

 private:
  c::Status find_instance(const char* name);
  c::Status start(const Schedule& schedule, char* const* data, void* workspace,
                  size_t workspace_size, void* stream) const;
  platform::Error launch(const Schedule& schedule, Schedule::Launch which, char* const* data,
                         void* workspace, void* stream) const;
  platform::Error launch_fixed(const Schedule& schedule, char* const* data, void* workspace,
                               void* stream) const;
  void log(const Schedule& schedule) const;

  const Variant* variant_;
  const platform::Device* device_;
  Choices choices_;
  Constants constants_;
  NumberInputs numbers_;
  char* data_[kMaxOperands];
  Job job_;
  Schedule schedule_;
};

}  // namespace TW_ABI
}  // namespace tilewright
