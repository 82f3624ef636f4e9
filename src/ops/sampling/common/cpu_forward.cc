// The forward pass of a SamplingPlan.
#include "cpu/tap_stretches.h"
#include "ops/sampling/common/tile_walk.h"

namespace bevops {

using namespace sampling;

template <class Real>
void run_sampling(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
                  const ConstImages& features, const Images& output) {
  const RowKernels<Real> kernels = row_kernels<Real>();
  const TileWalk<Real> walk(plan, job, sampler, features);
  const int64_t parts = plan.parts;
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const int64_t round = task / plan.slabs_in_turn;
    const Slab slab(plan, (round / parts * plan.slabs_in_turn) + (task % plan.slabs_in_turn));
    walk.prepare_source(worker, slab);
    walk.for_each_tile(worker, slab, round % parts, [&](const auto& tile, Taps<Real> taps) {
      const Rows<const Real> source = walk.source(worker, slab, taps);
      const Matrix to = slab.within(output, tile.samples.begin);
      const auto gather = [&](int64_t width, Matrix sums) {
        gather_in_stretches(taps, width, typed_rows<Real>(sums),
                            [&](const Taps<Real>& some, Rows<Real> rows) {
                              kernels.gather(some, source, width, rows);
                            });
      };
      if (plan.sample_values_in_place) return gather(slab.channels.size(), to);
      const Matrix sums = matrix_of(job.at<Real>(plan.sample_values, worker), slab.width);
      // The caller's rows have no padding to read.
      gather(plan.access == SlabAccess::kInPlace ? slab.channels.size() : slab.width, sums);
      store_rows(sums, to, {tile.samples.size(), slab.channels.size()});
    });
  });
}

template void run_sampling(const SamplingPlan&, const Job&, const Sampler<float>&,
                           const ConstImages&, const Images&);
template void run_sampling(const SamplingPlan&, const Job&, const Sampler<double>&,
                           const ConstImages&, const Images&);

}  // namespace bevops
