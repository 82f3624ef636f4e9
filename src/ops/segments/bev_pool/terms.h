// The terms of bev_pool's sums on the CPU: each entry's row and weight, grouped by one of its
// ranks.
#pragma once

#include <functional>
#include <optional>

#include "core/fail.h"
#include "core/runtime/interruption.h"
#include "cpu/group_by.h"
#include "cpu/joined_matrix.h"
#include "ops/segments/bev_pool/problem.h"

namespace bevops::pooling {

struct TermsPlan {
  GroupsPlan groups;
  // The depth, with any broadcast axis cut to 1, and then how ranks are renumbered to match.
  int64_t depth_count = 0;
  JoinedAxes depth_axes;
  std::optional<JoinedAxes> distinct_depths;
  bool converts_depth = false;
  bool keeps_depths = false;
  NumberRegion converted_depth, sources, weights;
  Region<int64_t> depths;
};

template <class Real>
class Terms {
  using Row = RowIndex<Real>;

 public:
  // Throws if a rank is out of range. Each entry reads the row that `sources` gives.
  Terms(const TermsPlan& plan, const Job& job, const Entries& entries, const Ranks& keys,
        const Ranks& sources)
      : rows(job.at<Row>(plan.sources)),
        weights(job.at<Real>(plan.weights)),
        depths(job.at<int64_t>(plan.depths)),
        plan_(plan),
        job_(job),
        entries_(entries),

        sources_(sources) {
    if (plan.converts_depth) {
      job.for_each_part(plan.groups.parts, plan.depth_count,
                        [&](int64_t /*part*/, Range range) { convert_depth(range); });
    }
    groups = group_by<Row>(
        plan.groups, job, keys, [this, keys](int64_t entry) { return checked(keys, entry); },
        [this](Range range, auto place_of) { this->move_entries(range, place_of); });
  }

  Groups groups;
  Row* rows;
  Real* weights;
  int64_t* depths;  // if the plan keeps them

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void refuse(Ranks ranks, int64_t index) const {
    fail(job_.call.schema().name, ranks.name, " must be at least 0 and below ", ranks.limit,
         ", got ", ranks[index], " at index ", index);
  }

  int64_t checked(const Ranks& ranks, int64_t index) const {
    const int64_t rank = ranks[index];
    if (!ranks.allows(rank)) refuse(ranks, index);
    return rank;
  }

  void convert_depth(Range range) const {
    ConstMatrix depth = entries_.depth;
    depth.row_stride = plan_.depth_axes.run_stride();
    for_each_stretch(range, [&](Range stretch) {
      copy_joined_rows(depth, plan_.depth_axes, stretch,
                       matrix_of(job_.at<Real>(plan_.converted_depth) + stretch.begin, 1), 1);
    });
  }

  template <class Place>
  void move_entries(Range range, Place place) const {
    if (!plan_.distinct_depths) return move_entries(range, place, std::identity());
    move_entries(range, place,
                 [axes = *plan_.distinct_depths](int64_t rank) { return axes.offset(rank); });
  }

  template <class Place, class DepthAt>
  void move_entries(Range range, Place place, DepthAt depth_at) const {
    // Copies, which the compiler knows that no store changes.
    const Ranks sources = sources_;
    const Entries entries = entries_;
    const Real* const depth = plan_.converts_depth
                                  ? job_.at<Real>(plan_.converted_depth)
                                  : reinterpret_cast<const Real*>(entries.depth.data);
    Row* const to_rows = rows;
    Real* const to_weights = weights;
    int64_t* const to_depths = plan_.keeps_depths ? depths : nullptr;
    for_each_index(range, [&](int64_t i) {
      const int64_t to = place(i);
      const int64_t rank = entries.weighted ? checked(entries.depths, i) : 0;
      to_rows[to] = static_cast<Row>(checked(sources, i));
      to_weights[to] = entries.weighted ? depth[depth_at(rank)] : 1;
      if (to_depths != nullptr) to_depths[to] = rank;
    });
  }

  const TermsPlan& plan_;
  const Job& job_;
  const Entries& entries_;

  const Ranks& sources_;
};

}  // namespace bevops::pooling
