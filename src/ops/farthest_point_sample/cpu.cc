// farthest_point_sample on the CPU. All threads build the trees; each scene is then one task.
#include "core/dispatch.h"
#include "ops/farthest_point_sample/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/farthest_point_sample/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/farthest_point_sample/sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace farthest;

void run(const SamplePlan& plan, Job& job) {
  const Requests requests(job.call, job.inputs);
  bevops::build_forest(plan.forest, job, job.input(kPoints), requests.scenes);
  with_real_type(plan.forest.real, [&]<class Real>() {
    const Forest<Real> forest(plan.forest, job);
    job.for_each_task(plan.split, [&](int64_t worker, int64_t scene) HWY_ATTR {
      const std::span row(job.outputs[0].as<int64_t>() + (scene * requests.row_length()),
                          requests.row_length());
      const Range members = requests.scenes.points_in(scene);
      const int64_t count = forest.finite_places(members).size() > 0 ? requests.count(scene) : 0;
      std::ranges::fill(row.subspan(count), -1);
      if (count == 0) return;
      Sampler<Real>(forest, members, job.at<Real>(plan.distances, worker))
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
namespace {

HWY_EXPORT(run);

using namespace farthest;

constexpr int64_t kMinLeafSize = 256;
// One more level of the tree costs about as much as this many picks that visit every point.
constexpr int64_t kPicksPerLevel = 12;
constexpr double kCyclesPerPick = 400;

void plan(SamplePlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec points = with_merged_axes(plan, call, kPoints, 0, 1);
  const DType real = real_type_for(points.dtype);
  const ArraySpec& picks = call.outputs()[0];
  const int64_t size = points.shape[0] * points.shape[1];
  const int64_t leaf_size =
      std::max(kMinLeafSize, kPicksPerLevel * size / std::max<int64_t>(picks.elements(), 1));
  plan.forest = {plan, points, real, leaf_size, platform};
  plan.variant = "pruned_leaves";
  plan.tile = {{"points", leaf_size}};
  plan.tile_bytes = std::min(checked_product(leaf_size, plan.forest.dimensions + 1, size_of(real)),
                             platform.fast_memory_bytes);
  plan.split = split_tasks(
      picks.shape[0],
      approximate_product(picks.elements(), kCyclesPerPick) + approximate_product(size), platform);
  plan.distances = reserve(plan, column_pitch(points.shape[1]) * size_of(real), plan.split.workers);
}

void dispatch(const SamplePlan& plan, Job& job) { HWY_DYNAMIC_DISPATCH(run)(plan, job); }

}  // namespace

Backend farthest::cpu() { return make_backend<SamplePlan, plan, dispatch>(); }

}  // namespace bevops
#endif
