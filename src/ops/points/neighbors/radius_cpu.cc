// radius on the CPU. One search counts each query's neighbours, so that the result can be allocated
// or refused before any is stored; a second writes them in place.
#include <algorithm>
#include <numeric>

#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "core/views/dispatch.h"
#include "cpu/lanes.h"
#include "cpu/vector_backend.h"
#include "ops/points/neighbors/radius_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/points/neighbors/radius_cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/points/neighbors/edges-inl.h"
#include "ops/points/neighbors/radius_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace neighbors;

template <class Real>
class RadiusJob {
 public:
  RadiusJob(const RadiusPlan& plan, Job& job)
      : plan_(plan), job_(job), x_(points_in(plan.x, kX)), y_(points_in(plan.y, kY)) {
    job.for_each_task(plan.split, [this](int64_t /*worker*/, int64_t task) {
      load_points(points_of(job_.call, kX), Split{x_.size, plan_.split.tasks}.range(task), x_);
      load_points(points_of(job_.call, kY), tile(task), y_);
    });
    if (plan_.rule.cap > 0) group_queries();
  }

  void find_edges() {
    auto* const starts = job_.at<int64_t>(plan_.starts);
    std::fill_n(starts, y_.size + 1, 0);
    search<true>({.counts = starts + 1});
    std::partial_sum(starts, starts + y_.size + 1, starts);

    const int64_t edges = starts[y_.size];
    const EdgeRows rows = allocate_edges(job_, edges);
    if (edges == 0) return;
    search<false>({.neighbors = rows.neighbors, .starts = starts});
    job_.for_each_task(plan_.split, [&](int64_t /*worker*/, int64_t task) {
      fill_query_row(rows.queries, starts, tile(task));
    });
  }

  void find_padded() {
    const int64_t length = job_.outputs[0].spec.shape[1];
    auto* const indices = job_.outputs[0].template as<int64_t>();
    auto* const counts = job_.outputs[1].template as<int64_t>();
    std::fill_n(counts, y_.size, 0);
    search<false>({.counts = counts, .neighbors = indices, .row_length = length});
    job_.for_each_task(plan_.split, [&](int64_t /*worker*/, int64_t task) HWY_ATTR {
      pad_rows(indices, length, counts, tile(task));
    });
  }

 private:
  // Queries that lie close together, as places in y_, and their scene's points.
  struct Group {
    Range queries;
    Range candidates;
  };

  Points<Real> points_in(const NumberRegion& region, Side side, int64_t copy = 0) const {
    const int64_t size = points_of(job_.call, side).shape[0];
    return {job_.at<Real>(region, copy), column_pitch(size), plan_.dimensions, size};
  }

  SearchScratch<Real> scratch(int64_t worker) const {
    Real* const bounds = job_.at<Real>(plan_.bounds, worker);
    return {points_in(plan_.stack, kX, worker),
            {job_.at<Real>(plan_.first_spare, worker), job_.at<Real>(plan_.second_spare, worker)},
            job_.at<Real>(plan_.distances, worker),
            {bounds, bounds + plan_.dimensions},
            job_.at<Real>(plan_.packet, worker),
            job_.at(plan_.marks, worker)};
  }

  Range tile(int64_t task) const { return piece(task, plan_.tile_queries, y_.size); }

  // Cuts each scene's queries until no group is longer than a tile.
  void group_queries() {
    const SceneIndex scenes_x = scenes_of(job_, kX);
    const SceneIndex scenes_y = scenes_of(job_, kY);
    const SearchScratch<Real> memory = scratch(0);
    List<Range> pending;
    scenes_y.for_each_scene({0, y_.size}, [&](int64_t scene, Range all) {
      const Range candidates = scenes_x.points_in(scene);
      if (candidates.size() > 0) pending.push_back(all);
      while (!pending.empty()) {
        const Range queries = pending.back();
        pending.pop_back();
        if (queries.size() <= plan_.tile_queries) {
          groups_.push_back({queries, candidates});
          continue;
        }
        checkpoint();
        find_bounds(y_.part(queries), memory.bounds);
        const auto cut = choose_cut(memory.bounds, plan_.dimensions);
        const int64_t middle =
            queries.begin +
            (cut ? partition(y_.part(queries), *cut, memory.spare).first.size : queries.size() / 2);
        pending.push_back({middle, queries.end});
        pending.push_back({queries.begin, middle});
      }
    });
  }

  template <bool kOnlyCounts>
  void search(Findings findings) const {
    with_dimensions(plan_.dimensions, [&]<int kDimensions>() {
      job_.for_each_task(plan_.split, [&](int64_t worker, int64_t task) {
        const RadiusSearch<Real, kDimensions, kOnlyCounts> search(plan_.rule, scratch(worker),
                                                                  findings);
        const auto first_from = [this](int64_t place) {
          return std::ranges::partition_point(
              groups_, [place](const Group& group) { return group.queries.begin < place; });
        };
        for (const Group& group :
             std::span(first_from(tile(task).begin), first_from(tile(task).end))) {
          search.run(y_.part(group.queries), x_.part(group.candidates));
        }
      });
    });
  }

  const RadiusPlan& plan_;
  Job& job_;
  Points<Real> x_;
  Points<Real> y_;
  List<Group> groups_;
};

void run(const RadiusPlan& plan, Job& job) {
  with_real_type(plan.real, [&]<class Real>() {
    RadiusJob<Real> radius(plan, job);
    if (is_padded(job.call)) return radius.find_padded();
    radius.find_edges();
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(neighbors::radius_on_cpu, neighbors::RadiusPlan, plan_radius, run)

}  // namespace bevops
#endif
