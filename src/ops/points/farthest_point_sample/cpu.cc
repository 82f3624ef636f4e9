// farthest_point_sample on the CPU. All threads build the trees; each scene is then one task.
#include "core/views/dispatch.h"
#include "cpu/vector_backend.h"
#include "ops/points/farthest_point_sample/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/points/farthest_point_sample/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/points/farthest_point_sample/sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace farthest;

void run(const SamplePlan& plan, Job& job) {
  const Requests requests(job.call, job.inputs);
  ArrayView points = job.input(kPoints);
  if (plan.scenes_share_points) points.shape[0] = 1;
  bevops::build_forest(plan.forest, job, points, requests.scenes);
  with_real_type(plan.forest.real, [&]<class Real>() {
    const Forest<Real> forest(plan.forest, job);
    job.for_each_task(plan.split, [&](int64_t worker, int64_t scene) HWY_ATTR {
      const std::span row(job.outputs[0].as<int64_t>() + (scene * requests.row_length()),
                          requests.row_length());
      const Range members = requests.scenes.points_in(plan.scenes_share_points ? 0 : scene);
      const int64_t count = forest.finite_places(members).size() > 0 ? requests.count(scene) : 0;
      std::ranges::fill(row.subspan(count), -1);
      if (count == 0) return;
      FarthestSampler<Real>(forest, members, job.at<Real>(plan.distances, worker))
          .sample(members.begin + requests.start(scene), requests.origin(members),
                  row.first(count));
    });
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(farthest::cpu, farthest::SamplePlan, plan_on_cpu, run)

}  // namespace bevops
#endif
