// One operator of a real-time program, with memory for the largest call that it will meet.
#pragma once

#include <bevops/bevops.h>

#include <memory>

class Step {
 public:
  // `rows` bounds the first axis of any output whose size depends on the data. `columns` bounds a
  // second such axis.
  Step(const bevops::Call& largest, bevops::Executor& executor, int64_t rows = 0,
       int64_t columns = 0)
      : executor_(executor), plan_(largest.plan({.executor = &executor})) {
    for (const bevops::ArraySpec& spec : largest.outputs()) {
      bevops::Dims shape = spec.shape;
      for (int axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == bevops::kUnknownSize) shape[axis] = axis == 0 ? rows : columns;
      }
      outputs_.push_back(bevops::default_allocator().allocate({spec.dtype, shape}, nullptr));
    }
  }

  int64_t workspace_bytes() const { return plan_->workspace_bytes; }

  // The results last until the next run.
  bevops::Arrays run(const bevops::Call& call, std::span<std::byte> workspace) const {
    return call.run(*plan_, outputs_, {.executor = &executor_, .workspace = workspace});
  }

 private:
  bevops::Executor& executor_;
  std::unique_ptr<const bevops::Plan> plan_;
  bevops::Arrays outputs_;
};
