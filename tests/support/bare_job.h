// A job with no operator, for testing a primitive alone.
#pragma once

#include "core/runtime/job.h"
#include "support/tensor.h"

namespace bevops::testing {

class BareJob {
 public:
  // With the workspace that `plan` has reserved so far.
  explicit BareJob(const Plan& plan, Device device = {})
      : workspace_(default_allocator().allocate({DType::kBool, {plan.workspace_bytes}, {}, device},
                                                nullptr)),
        gaps_(plan, workspace_.as<std::byte>()),
        job_{call_, context_, {}, {}, false, workspace_.as<std::byte>()} {}

  operator const Job&() const { return job_; }
  const Job* operator->() const { return &job_; }

 private:
  Call call_ = knn_graph_call(ArraySpec(DType::kFloat32, {1, 1}), {.k = 1});
  PoolExecutor executor_{3};
  Context context_{&executor_};
  Array workspace_;
  PoisonedGaps gaps_;
  Job job_;
};

}  // namespace bevops::testing
