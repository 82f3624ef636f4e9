// The CPU plan of a SamplingProblem.
//
// Channels are cut into blocks. One block of one image is a slab: the unit that stays in cache
// while its samples are taken, and that one task owns while gradients are added to it.
#pragma once

#include <cstdint>

#include "core/runtime/planning.h"
#include "ops/sampling/common/problem.h"

namespace bevops {

// Where the kernels find a slab's rows.
enum class SlabAccess : uint8_t {
  kInPlace,  // in the caller's array
  kPacked,   // in a copy that its task makes: channels-last, padded, of the real type
  kShared,   // in such a copy made beforehand, because several tasks read it
  kFetched,  // in a copy of just the rows that one tile reads, because there are few samples
};

// Where the features' gradient is added up.
enum class FeatureSums : uint8_t {
  kInPlace,      // in the output
  kWholeSlab,    // in a packed slab, which is then stored
  kTouchedRows,  // the same, but there are few samples, so only their rows are cleared and stored
};

struct SamplingPlan : Plan {
  // But for channels-last features in the forward pass, and samples with as many parameters.
  static constexpr int64_t kMaxBlockChannels = 64;

  SamplingProblem problem;
  SlabAccess access = SlabAccess::kInPlace;
  int64_t block_channels = 1;
  int64_t blocks = 1;
  int64_t tile_samples = 1;
  // A task is one of a slab's parts, and a part is a range of samples.
  int64_t parts = 1;
  int64_t part_samples = 0;
  // In the forward pass, tasks go through this many slabs before they move on to the next part.
  int64_t slabs_in_turn = 1;
  bool sample_values_in_place = false;
  bool cold_in_place = false;  // rows of the caller's features and their gradient are prefetched
  FeatureSums sums = FeatureSums::kWholeSlab;
  int64_t pass_workers = 1;  // for passes over whole slabs, before and after the tasks

  // One of each for every worker.
  NumberRegion tap_weights, tap_products, sample_values, parameter_grads;
  NumberRegion tap_rows, local_rows;  // of RowIndex
  Region<std::byte> locations;        // as the sampler lays them out
  Region<int64_t> picks;
  // One for every worker, distinct slab or task, as `access` and `parts` require.
  NumberRegion slab, feature_sums;
  // One for every slab, when several have shares of the same parameters' gradients.
  std::array<NumberRegion, kParameterKinds> parameter_sums;

  int64_t slabs() const { return problem.images * blocks; }
  int64_t distinct_slabs() const { return problem.distinct_images() * blocks; }
  int64_t slabs_sharing(size_t kind) const { return blocks * problem.parameters[kind].shared_by; }
  Range samples_of(int64_t part) const { return piece(part, part_samples, problem.samples); }
  Range block(int64_t slab) const { return piece(slab % blocks, block_channels, problem.channels); }
};

// Choices that set the order of additions depend on the shapes alone, so that every platform's
// plan gives the same bits.
void plan_sampling(SamplingPlan& plan, const SamplingProblem& problem, const Platform& platform);

// The planner of an operator that kDescribe turns into a SamplingProblem.
template <SamplingProblem (*kDescribe)(Plan&, const Call&)>
void plan_described(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, kDescribe(plan, call), platform);
}

}  // namespace bevops
