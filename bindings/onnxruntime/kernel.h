// Runs one node, on the runtime's threads and into the runtime's tensors.
#pragma once

#include "api.h"
#include "node.h"

namespace bevops::ort {

// It holds nothing that a run changes, so a session may run on several threads at once.
class Kernel {
 public:
  Kernel(const OrtApi& api, const OrtKernelInfo& info);

  const OrtApi& api() const { return *api_; }
  void run(OrtKernelContext& context) const;

 private:
  const OrtApi* api_;
  Node node_;
};

}  // namespace bevops::ort
