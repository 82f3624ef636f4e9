// An operator: one declaration, and a planner and a kernel for each kind of device.
#pragma once

#include <any>
#include <functional>
#include <memory>

#include "bevops/call.h"
#include "core/runtime/job.h"

namespace bevops {

struct Backend {
  std::unique_ptr<Plan> (*plan)(const Call&, const Platform&) = nullptr;
  // The same with no allocation. The plan lasts as long as `use` runs.
  void (*with_plan)(const Call&, const Platform&, const std::function<void(Plan&)>& use) = nullptr;
  void (*run)(const Plan&, Job&) = nullptr;
};

// Joins a planner and a kernel that share a plan type.
template <class TypedPlan, void (*kPlan)(TypedPlan&, const Call&, const Platform&),
          void (*kRun)(const TypedPlan&, Job&)>
constexpr Backend make_backend() {
  return {
      [](const Call& call, const Platform& platform) -> std::unique_ptr<Plan> {
        auto plan = std::make_unique<TypedPlan>();
        kPlan(*plan, call, platform);
        return plan;
      },
      [](const Call& call, const Platform& platform, const std::function<void(Plan&)>& use) {
        TypedPlan plan;
        kPlan(plan, call, platform);
        use(plan);
      },
      [](const Plan& plan, Job& job) { kRun(static_cast<const TypedPlan&>(plan), job); },
  };
}

struct Operator {
  Schema schema;
  // Rules that a schema cannot state. It sees no data.
  void (*check_arguments)(const Call&) = nullptr;
  // Checks offsets and indices that are on the host, before anything is allocated or written.
  void (*check_data)(const Call&) = nullptr;
  Backend cpu;
  Backend cuda;
  // Where several operators share kernels, a struct that tells those which one this is, and where
  // its inputs stand.
  std::any form;
};

template <class Form, class... Arguments>
Operator with_form(Operator op, const Arguments&... arguments) {
  op.form = Form(op.schema, arguments...);
  return op;
}

template <class Form>
const Form& form_of(const Call& call) {
  return std::any_cast<const Form&>(call.op().form);
}

// Among the schema's inputs, or -1.
inline int position_of(const Schema& schema, std::string_view input) {
  const auto found = std::ranges::find(schema.inputs, input, &Input::name);
  return found == schema.inputs.end() ? -1 : static_cast<int>(found - schema.inputs.begin());
}

}  // namespace bevops

// Names a CUDA back end, which a CPU-only build leaves empty.
#ifdef BEVOPS_WITH_CUDA
#define BEVOPS_IF_CUDA(backend) backend
#else
#define BEVOPS_IF_CUDA(backend) \
  {                             \
  }
#endif
