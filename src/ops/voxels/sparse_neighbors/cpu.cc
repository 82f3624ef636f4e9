// sparse_neighbors on the CPU. Outputs are taken in the order of their keys, so the keys that one
// line of taps reads rise too. Each line keeps a cursor in the sorted inputs, which only moves on.
#include "core/end_of_run.h"
#include "core/runtime/memory.h"
#include "cpu/vector_backend.h"
#include "ops/voxels/sparse_neighbors/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/voxels/sparse_neighbors/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace sparse::sites;

constexpr int64_t kSitesAhead = 8;

class TableFiller {
 public:
  TableFiller(const NeighborsPlan& plan, const Job& job, const InputSites& inputs, int64_t worker)
      : window_(plan.sites.window),
        inputs_(inputs),
        lines_(plan.cursors.size()),
        line_keys_(job.at(plan.line_keys, worker)),
        cursors_(job.at(plan.cursors, worker)),
        fields_(job.at(plan.fields, worker)) {
    std::fill_n(cursors_, lines_, 0);
  }

  // The lowest input row for each tap.
  HWY_INLINE void fill(int64_t site, int64_t* HWY_RESTRICT row) {
    const int last = window_.input.axes - 1;
    const int64_t taps = window_.axes[last].taps;
    // The sites of a line of the grid read the same lines.
    if (const int64_t line =
            site >> (last == 0 ? window_.output.scene_shift : window_.output.shifts[last - 1]);
        line != line_) {
      line_ = line;
      find_line_keys(site);
    }
    const int64_t coordinate = window_.output.coordinate(site, last);
    const Axis& axis = window_.axes[last];
    const int64_t first = axis.fine_of(coordinate, 0);
    if (window_.transposed || axis.dilation > 1 || first < 0 ||
        first + taps > window_.input.sizes[last])
      return fill_any(coordinate, row);
    if (taps == 3) return fill_adjacent(first, std::integral_constant<int64_t, 3>(), row);
    fill_adjacent(first, taps, row);
  }

 private:
  // The taps of a line read neighbouring keys, so one search serves them all.
  template <class Taps>
  HWY_NOINLINE void fill_adjacent(int64_t first, Taps taps, int64_t* HWY_RESTRICT row) const {
    const InputSites inputs = inputs_;  // which no store can alias
    const int64_t lines = lines_;
    const int64_t* const line_keys = line_keys_;
    int64_t* const cursors = cursors_;
    for (int64_t line = 0; line < lines; ++line, row += taps) {
      const int64_t lowest = line_keys[line] | first;
      if (HWY_UNLIKELY(lowest >= kNoKey)) {
        std::fill_n(row, int64_t{taps}, -1);
        continue;
      }
      int64_t at = cursors[line] = seek(inputs.keys, cursors[line], lowest);
      for (int64_t tap = 0; tap < taps; ++tap) row[tap] = take(inputs, at, lowest + tap);
    }
  }

  HWY_NOINLINE void fill_any(int64_t coordinate, int64_t* HWY_RESTRICT row) const {
    const int last = window_.input.axes - 1;
    const int64_t taps = window_.axes[last].taps;
    int64_t* HWY_RESTRICT const fields = fields_;
    for (int64_t tap = 0; tap < taps; ++tap)
      fields[tap] = window_.source_field(last, coordinate, tap);
    const int64_t lowest = lowest_source(coordinate);
    // A transposed layer's taps read falling coordinates.
    const int64_t step = window_.transposed ? -1 : 1;
    const int64_t first_tap = window_.transposed ? taps - 1 : 0;
    const int64_t* const keys = inputs_.keys.data();

    for (int64_t line = 0, lines = lines_; line < lines; ++line, row += taps) {
      const int64_t base = line_keys_[line];
      if ((base | lowest) >= kNoKey) {
        std::fill_n(row, taps, -1);
        continue;
      }
      int64_t at = cursors_[line] = seek(inputs_.keys, cursors_[line], base | lowest);
      for (int64_t i = 0, tap = first_tap; i < taps; ++i, tap += step) {
        const int64_t wanted = base | fields[tap];
        if (HWY_UNLIKELY(wanted >= kNoKey)) {
          row[tap] = -1;
          continue;
        }
        if (HWY_UNLIKELY(keys[at] < wanted)) at = seek(inputs_.keys, at, wanted);
        row[tap] = take(inputs_, at, wanted);
      }
    }
  }

  // The row at `at` if it has the wanted key, which `at` then passes; or else -1. With no branch.
  static HWY_INLINE int64_t take(const InputSites& inputs, int64_t& at, int64_t wanted) {
    const auto found = static_cast<int64_t>(*(inputs.keys.data() + at) == wanted);
    return inputs.first_rows[std::exchange(at, at + found)] | (found - 1);
  }

  // No tap reads below it along the last axis, and it rises with the coordinate.
  HWY_INLINE int64_t lowest_source(int64_t coordinate) const {
    const int last = window_.input.axes - 1;
    const Axis& axis = window_.axes[last];
    const int64_t lowest =
        window_.transposed
            ? (coordinate + axis.padding - ((axis.taps - 1) * axis.dilation)) / axis.stride
            : axis.fine_of(coordinate, 0);
    return window_.input.field(last, std::max<int64_t>(lowest, 0));
  }

  void find_line_keys(int64_t site) const {
    line_keys_[0] = window_.output.scene_of(site) << window_.input.scene_shift;
    int64_t count = 1;
    for (int axis = window_.input.axes - 2; axis >= 0; --axis) {
      const int64_t coordinate = window_.output.coordinate(site, axis);
      for (int64_t tap = window_.axes[axis].taps - 1; tap >= 0; --tap) {
        const int64_t field = window_.source_field(axis, coordinate, tap);
        for (int64_t i = 0; i < count; ++i) line_keys_[(tap * count) + i] = line_keys_[i] | field;
      }
      count *= window_.axes[axis].taps;
    }
  }

  // The first place from `at` on whose key is at least `wanted`. It is nearly always close.
  static HWY_INLINE int64_t seek(std::span<const int64_t> keys, int64_t at, int64_t wanted) {
    const hn::CappedTag<int64_t, kSpareKeys> d;
    int64_t passed = 0;
    BEVOPS_UNROLL
    for (int64_t i = 0; i < kSpareKeys; i += kLanes<decltype(d)>)
      passed += count_true(d, hn::LoadU(d, keys.data() + at + i) < hn::Set(d, wanted));
    return HWY_LIKELY(passed < kSpareKeys) ? at + passed : gallop(keys, at + passed, wanted);
  }

  static HWY_NOINLINE int64_t gallop(std::span<const int64_t> keys, int64_t at, int64_t wanted) {
    int64_t reach = kSpareKeys;
    for (; at + reach < std::ssize(keys) && keys[at + reach] < wanted; reach *= 2) at += reach;
    return end_of_run({at, std::min(at + reach, std::ssize(keys))},
                      [=](int64_t place) { return keys[place] < wanted; });
  }

  Window window_;
  InputSites inputs_;
  int64_t lines_;
  int64_t* line_keys_;
  int64_t* cursors_;
  int64_t* fields_;
  int64_t line_ = -1;
};

// Every row of a site gets the first one's entries, but for its own centre.
void fill_submanifold(TableFiller& filler, const Window& window, const InputSites& inputs,
                      Range sites, const Job& job) {
  auto* const table = job.outputs[kNeighbors].as<int64_t>();
  const auto coords = results_in(job.outputs[kOutCoords]);
  for (int64_t site = sites.begin; site < sites.end; ++site) {
    checkpoint_before(window.taps);
    // Rows may come in any order, so the table is written all over.
    const int64_t ahead = inputs.first_rows[std::min(site + kSitesAhead, sites.end - 1)];
    prefetch(table + (ahead * window.taps),
             (window.taps * int64_t{sizeof(int64_t)}) + kCacheLineBytes);
    const int64_t first = inputs.first_rows[site];
    filler.fill(inputs.keys[site], table + (first * window.taps));
    coords.unpack(first, inputs.keys[site], window.input);
    for (int64_t row = first; inputs.most_repeats > 1 && (row = inputs.next_rows[row]) >= 0;) {
      std::copy_n(table + (first * window.taps), window.taps, table + (row * window.taps));
      table[(row * window.taps) + window.centre_tap] = row;
      coords.unpack(row, inputs.keys[site], window.input);
    }
  }
}

void fill_strided(TableFiller& filler, const Window& window, const InputSites& inputs,
                  std::span<const int64_t> outputs, Range sites, const Job& job) {
  const int64_t columns = job.outputs[kNeighbors].spec.shape[1];
  const auto coords = results_in(job.outputs[kOutCoords]);
  for (int64_t site = sites.begin; site < sites.end; ++site) {
    checkpoint_before(columns);
    int64_t* const row = job.outputs[kNeighbors].as<int64_t>() + (site * columns);
    filler.fill(outputs[site], row);
    coords.unpack(site, outputs[site], window.output);
    for (int64_t i = window.taps; i < columns; ++i)
      row[i] = row[i - window.taps] < 0 ? -1 : inputs.next_rows[row[i - window.taps]];
  }
}

void fill_spare_rows(const NeighborsPlan& plan, const Job& job, int64_t real_rows) {
  const Window& window = plan.sites.window;
  const auto given = coords_of(job.input(kCoords));
  const auto coords = results_in(job.outputs[kOutCoords]);
  auto* const table = job.outputs[kNeighbors].as<int64_t>();
  const int64_t rows = job.outputs[kNeighbors].spec.shape[0];
  job.for_each_task(split_between(plan.split.workers, ceil_div(rows, kTileSites)),
                    [&](int64_t /*worker*/, int64_t task) {
                      const Range tile = piece(task, kTileSites, rows);
                      for (int64_t row = tile.begin; row < tile.end; ++row) {
                        if (window.submanifold ? !given.is_spare(row, window) : row < real_rows)
                          continue;
                        coords.make_spare(row, window.input.axes);
                        std::fill_n(table + (row * window.taps), window.taps, -1);
                      }
                    });
  *job.outputs[kCount].as<int64_t>() = real_rows;
}

void run(const NeighborsPlan& plan, Job& job) {
  const Window& window = plan.sites.window;
  const InputSites inputs = sort_inputs(plan.sites, job);
  const auto outputs =
      window.submanifold ? inputs.keys : find_outputs(plan.sites, job, inputs.keys);
  int64_t count = std::ssize(outputs);
  if (window.padded) {
    count = std::min(count, job.outputs[kNeighbors].spec.shape[0]);
    fill_spare_rows(plan, job, window.submanifold ? inputs.real_rows : count);
  } else if (!window.submanifold) {
    allocate_results(job, window, count, inputs.most_repeats);
  }
  job.for_each_task(split_between(plan.split.workers, ceil_div(count, kTileSites)),
                    [&](int64_t worker, int64_t task) HWY_ATTR {
                      TableFiller filler(plan, job, inputs, worker);
                      const Range sites = piece(task, kTileSites, count);
                      if (window.submanifold)
                        return fill_submanifold(filler, window, inputs, sites, job);
                      fill_strided(filler, window, inputs, outputs, sites, job);
                    });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(sparse::sites::cpu, sparse::sites::NeighborsPlan, sparse::sites::plan_on_cpu,
                      run)

}  // namespace bevops
#endif
