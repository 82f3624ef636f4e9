// sparse_neighbors on CUDA. The inputs' keys are sorted once, and each entry is a binary search.
#include "core/end_of_run.h"
#include "cuda/copy.h"
#include "cuda/divisor.cuh"
#include "cuda/launch.cuh"
#include "cuda/sort.h"
#include "ops/voxels/sparse_neighbors/problem.h"

namespace bevops::gpu {
namespace {

using namespace sparse::sites;
using Sorted = SortedPairs<uint64_t>;

// What the host must know before it can allocate. All start at 0.
struct Findings {
  unsigned long long flaw;  // how many rows there are from the first bad one on
  unsigned long long most_repeats;
  unsigned long long outputs;
};

// With no findings to fill, the call does not wait, and so a bad row fails an assertion. Spare rows
// get kNoKey, and so come last.
struct ListSiteKeys {
  Window window;
  BasicCoords<const void*> coords;
  int64_t rows;
  uint64_t* keys;
  uint32_t* values;
  Findings* findings;

  __device__ void operator()(int64_t block) const {
    const int64_t row = thread_in_grid(block);
    if (row >= rows) return;
    const int64_t key = coords.key(row, window);
    const bool is_outside = key >= kNoKey && !coords.is_spare(row, window);
    BEVOPS_DEVICE_ASSERT(!is_outside || findings != nullptr, "coords must lie within shape");
    if (is_outside) atomicMax(&findings->flaw, static_cast<unsigned long long>(rows - row));
    keys[row] = key < kNoKey ? key : kNoKey;
    values[row] = static_cast<uint32_t>(row);
  }
};

// A thread finds one of the outputs that an input may feed.
struct ListCandidates {
  Window window;
  Sorted inputs;
  int64_t rows;
  Divisor fan;
  uint64_t* keys;
  uint32_t* values;
  Findings* findings;

  // Of the tap that is number `index` among those that reach an output.
  __device__ int64_t field(int axis, int64_t coordinate, int index) const {
    for (int64_t tap = 0; tap < window.axes[axis].taps; ++tap) {
      const int64_t found = window.target_field(axis, coordinate, tap);
      if (found != kNoKey && index-- == 0) return found;
    }
    return kNoKey;
  }

  __device__ void operator()(int64_t block) const {
    const Divisor::Result item = fan.divide(thread_in_grid(block));
    const int64_t place = item.quotient;
    if (place >= rows) return;
    const auto site = static_cast<int64_t>(inputs.keys[place]);
    int64_t key = window.input.scene_of(site) << window.output.scene_shift;
    auto digits = static_cast<int>(item.remainder);
    for (int axis = 0; axis < window.input.axes; ++axis) {
      const auto base = static_cast<int>(window.axes[axis].fan);
      key |= field(axis, window.input.coordinate(site, axis), digits % base);
      digits /= base;
    }
    keys[thread_in_grid(block)] = key < kNoKey && site != kNoKey ? key : kNoKey;
    values[thread_in_grid(block)] = 0;
    const auto is_repeat = [&](int64_t i) { return inputs.keys[i] == inputs.keys[place]; };
    if (item.remainder == 0 && site != kNoKey && place + 1 < rows && is_repeat(place + 1)) {
      BEVOPS_DEVICE_ASSERT(!window.padded, "coords must be distinct for this kind");
      const int64_t end = end_of_run({place, rows}, is_repeat);
      atomicMax(&findings->most_repeats, static_cast<unsigned long long>(end - place));
    }
  }
};

BEVOPS_LANEWISE bool begins_site(const uint64_t* keys, int64_t i) {
  return keys[i] != kNoKey && (i == 0 || keys[i] != keys[i - 1]);
}

struct MarkSites {
  const uint64_t* candidates;
  int64_t count;
  int64_t* marks;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < count) marks[i] = begins_site(candidates, i) ? 1 : 0;
  }
};

struct PackSites {
  const uint64_t* candidates;
  int64_t count;
  const int64_t* totals;  // of the marks
  uint64_t* sites;
  Findings* findings;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < count && begins_site(candidates, i)) sites[totals[i] - 1] = candidates[i];
    if (i == count - 1) findings->outputs = totals[i];
  }
};

// A thread fills one tap of one output. A submanifold layer's outputs are its sorted inputs, so
// that neighbouring threads search neighbouring keys.
struct FillTable {
  Window window;
  Sorted inputs;
  int64_t input_count;
  Sorted outputs;  // with no values if the rows are in this order
  int64_t output_count;
  const Findings* findings;  // of a strided layer, which has spare rows after its sites
  int64_t repeats;
  Divisor taps;
  BasicCoords<void*> coords;
  int64_t* table;
  int64_t* real_rows;  // or null

  __device__ int64_t count_real_rows() const {
    if (findings != nullptr) return std::min(output_count, static_cast<int64_t>(findings->outputs));
    return end_of_run({0, input_count}, [&](int64_t i) { return inputs.keys[i] != kNoKey; });
  }

  __device__ int64_t source_key(int64_t site, int tap) const {
    int64_t key = window.output.scene_of(site) << window.input.scene_shift;
    for (int axis = window.input.axes - 1; axis >= 0; --axis) {
      const auto base = static_cast<int>(window.axes[axis].taps);
      key |= window.source_field(axis, window.output.coordinate(site, axis), tap % base);
      tap /= base;
    }
    return key;
  }

  __device__ void operator()(int64_t block) const {
    const auto [place, tap] = taps.divide(thread_in_grid(block));
    if (thread_in_grid(block) == 0 && real_rows != nullptr) *real_rows = count_real_rows();
    if (place >= output_count) return;
    const int64_t row = outputs.values != nullptr ? outputs.values[place] : place;
    const bool is_past_sites = findings != nullptr && place >= count_real_rows();
    const int64_t site = is_past_sites ? kNoKey : static_cast<int64_t>(outputs.keys[place]);
    if (site == kNoKey) {
      if (tap == 0) coords.make_spare(row, window.input.axes);
      table[(row * window.taps) + tap] = -1;
      return;
    }
    if (tap == 0) coords.unpack(row, site, window.output);
    const auto key = static_cast<uint64_t>(source_key(site, static_cast<int>(tap)));
    const int64_t first =
        window.submanifold && tap == window.centre_tap
            ? place
            : end_of_run({0, input_count}, [&](int64_t i) { return inputs.keys[i] < key; });
    for (int64_t i = 0; i < repeats; ++i) {
      const bool found = key < kNoKey && first + i < input_count && inputs.keys[first + i] == key;
      table[(((row * repeats) + i) * window.taps) + tap] =
          found ? int64_t{inputs.values[first + i]} : -1;
    }
  }
};

struct NeighborsPlan : Plan {
  Window window;
  SortPlan inputs, candidates;
  Region<int64_t> marks;
  Region<Findings> findings;
};

void plan(NeighborsPlan& plan, const Call& call, const Platform& platform) {
  const Window& window = plan.window = Window(call);
  const int64_t rows = call.input(kCoords).shape[0];
  plan.variant = "binary_search";
  plan.tile = {{"entries", kBlockSize}};
  plan.split = split_blocks(blocks_for(rows * window.taps), platform);
  plan.inputs = {plan, rows, sizeof(uint64_t)};
  if (window.submanifold) return;
  plan.candidates = {plan, rows * window.fan, sizeof(uint64_t)};
  plan.marks = reserve<int64_t>(plan, rows * window.fan);
  plan.findings = reserve<Findings>(plan, 1);
}

const uint64_t* find_outputs(const NeighborsPlan& plan, const Job& job, Sorted inputs,
                             int64_t rows) {
  const int64_t count = rows * plan.window.fan;
  const auto arrays = plan.candidates.arrays<uint64_t>(job);
  Findings* const findings = job.at(plan.findings);
  launch(job,
         ListCandidates{plan.window, inputs, rows, plan.window.fan, arrays.keys[0],
                        arrays.values[0], findings},
         blocks_for(count));
  const uint64_t* const sorted = sort_pairs<uint64_t>(job, arrays, count, kNoKey).keys;
  uint64_t* const sites = arrays.keys[sorted == arrays.keys[0] ? 1 : 0];
  int64_t* const marks = job.at(plan.marks);
  launch(job, MarkSites{sorted, count, marks}, blocks_for(count));
  running_sum(job, arrays.scratch, marks, count);
  launch(job, PackSites{sorted, count, marks, sites, findings}, blocks_for(count));
  return sites;
}

void run(const NeighborsPlan& plan, Job& job) {
  const Window& window = plan.window;
  const int64_t rows = job.input(kCoords).shape[0];
  if (rows == 0 && !window.padded) return allocate_results(job, window, 0, 1);
  Findings* const findings = window.submanifold ? nullptr : job.at(plan.findings);
  clear(job, findings, plan.findings.bytes);
  const auto arrays = plan.inputs.arrays<uint64_t>(job);
  launch(job,
         ListSiteKeys{window, coords_of(job.input(kCoords)), rows, arrays.keys[0], arrays.values[0],
                      window.padded ? nullptr : findings},
         blocks_for(rows));
  const Sorted inputs = sort_pairs<uint64_t>(job, arrays, rows, kNoKey);

  Sorted outputs = inputs;
  if (!window.submanifold) outputs = {find_outputs(plan, job, inputs, rows), nullptr};
  int64_t repeats = 1;
  if (!window.submanifold && !window.padded) {
    const Findings found = read_on_host(job, findings);
    if (found.flaw > 0) fail_on_row(job.call, rows - static_cast<int64_t>(found.flaw));
    repeats = std::max<int64_t>(static_cast<int64_t>(found.most_repeats), 1);
    allocate_results(job, window, static_cast<int64_t>(found.outputs), repeats);
  }
  const int64_t count = job.outputs[kNeighbors].spec.shape[0];
  launch(job,
         FillTable{window, inputs, rows, outputs, count, findings, repeats, window.taps,
                   results_in(job.outputs[kOutCoords]), job.outputs[kNeighbors].as<int64_t>(),
                   window.padded ? job.outputs[kCount].as<int64_t>() : nullptr},
         blocks_for(std::max<int64_t>(count * window.taps, 1)));
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::sparse::sites::cuda() {
  return make_backend<gpu::NeighborsPlan, gpu::plan, gpu::run>();
}
