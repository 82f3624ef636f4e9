// knn on the CPU. The trees say how many finite points each scene has, so the result is allocated
// before the one search.
#include <numeric>

#include "core/views/dispatch.h"
#include "cpu/vector_backend.h"
#include "ops/points/neighbors/knn_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/points/neighbors/knn_cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/points/neighbors/edges-inl.h"
#include "ops/points/neighbors/knn_search-inl.h"
#include "ops/points/neighbors/ranking-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace neighbors;

bool is_same_array(const std::optional<ArrayView>& a, const std::optional<ArrayView>& b) {
  if (!a || !b) return !a && !b;
  return a->data == b->data && a->dtype == b->dtype && a->shape == b->shape &&
         a->strides == b->strides;
}

bool searches_itself(const Call& call) {
  const Call::Inputs& inputs = call.inputs();
  const CloudInputs x = inputs_of(call, kX);
  const CloudInputs y = inputs_of(call, kY);
  return is_same_array(inputs[x.points], inputs[y.points]) &&
         is_same_array(inputs[x.offsets], inputs[y.offsets]) &&
         is_same_array(inputs[x.ids.value()], inputs[y.ids.value()]);
}

template <class Real>
class KnnJob {
 public:
  KnnJob(const KnnPlan& plan, Job& job)
      : plan_(plan),
        job_(job),
        scenes_x_(scenes_of(job, kX)),
        scenes_y_(scenes_of(job, kY)),
        x_(plan.x, job),
        y_(x_),
        starts_(job.at<int64_t>(plan.starts)) {
    build_forest(plan.x, job, points_of(job.call, kX), scenes_x_);
    if (searches_itself(job.call)) return;
    build_forest(plan.y, job, points_of(job.call, kY), scenes_y_);
    y_ = {plan.y, job};
  }

  void find_edges() {
    const int64_t queries = y_.points.size;
    starts_[0] = 0;
    count_neighbors(starts_ + 1);
    std::partial_sum(starts_, starts_ + queries + 1, starts_);
    const EdgeRows rows = allocate_edges(job_, starts_[queries]);
    search(rows.neighbors, [&](Range tile) { fill_query_row(rows.queries, starts_, tile); });
  }

  void find_padded() {
    const int64_t length = job_.outputs[0].spec.shape[1];
    auto* const indices = job_.outputs[0].template as<int64_t>();
    auto* const counts = job_.outputs[1].template as<int64_t>();
    count_neighbors(counts);
    for (int64_t query = 0; query <= y_.points.size; ++query) starts_[query] = query * length;
    search(indices, [&](Range tile) { pad_rows(indices, length, counts, tile); });
  }

 private:
  void count_neighbors(int64_t* counts) const {
    std::fill_n(counts, y_.points.size, 0);
    for_each_run({0, y_.points.size},
                 [counts](const Points<Real>& run, Range /*scene*/, int64_t k) {
                   for (int64_t i = 0; i < run.size; ++i) counts[run.index(i)] = k;
                 });
  }

  // fill(queries) writes what the result has besides neighbours.
  void search(int64_t* neighbors, const auto& fill) const {
    job_.for_each_task(plan_.split, [&](int64_t worker, int64_t task) {
      const Range tile = piece(task, plan_.tile_queries, y_.points.size);
      fill(tile);
      if (plan_.ranks_all) return rank_tile(neighbors, tile, worker);
      search_tile(neighbors, tile, worker);
    });
  }

  void rank_tile(int64_t* neighbors, Range tile, int64_t worker) const {
    const auto numbers = [&](int64_t i) {
      return job_.at<Real>(plan_.ranked_numbers, (3 * worker) + i);
    };
    const auto items = [&](int64_t i) { return job_.at(plan_.ranked_items, (2 * worker) + i); };
    const Ranking<Real> ranking{numbers(0), numbers(1), numbers(2), {items(0), items(1)}};
    for_each_run(tile, [&](const Points<Real>& run, Range scene, int64_t k) {
      for (int64_t i = 0; i < run.size; ++i) {
        checkpoint();
        const int64_t query = run.index(i);
        ranking.write(x_.points.part(x_.finite_places(scene)), run.part({i, i + 1}), k,
                      plan_.rule.skips_self ? query : -1, neighbors + starts_[query]);
      }
    });
  }

  void search_tile(int64_t* neighbors, Range tile, int64_t worker) const {  // NOLINT(*non-const*)
    for_each_run(tile, [&](const Points<Real>& run, Range scene, int64_t k) {
      const KnnScene<Real> search{x_,
                                  Forest<Real>::root(scene),
                                  k,
                                  plan_.rule.skips_self,
                                  starts_,
                                  neighbors,
                                  job_.at<Real>(plan_.packet, worker),
                                  job_.at<double>(plan_.shortlists, worker),
                                  plan_.shortlists.size()};
      with_dimensions(run.dimensions, [&]<int kDimensions>() {
        PacketSearch<Real, kDimensions>::run(search, run);
      });
    });
  }

  // Calls visit(queries, their scene in x, how many neighbours each gets) for the queries at
  // `places` that get any.
  template <class Visit>
  void for_each_run(Range places, Visit visit) const {
    scenes_y_.for_each_scene(places, [&](int64_t scene, Range members) {
      const Range finite = y_.finite_places(members);
      const Range run{std::max(places.begin, finite.begin), std::min(places.end, finite.end)};
      const Range candidates = scenes_x_.points_in(scene);
      const int64_t k = std::min(
          plan_.rule.cap, x_.finite_places(candidates).size() - (plan_.rule.skips_self ? 1 : 0));
      if (k > 0 && run.size() > 0) visit(y_.points.part(run), candidates, k);
    });
  }

  const KnnPlan& plan_;
  Job& job_;
  SceneIndex scenes_x_;
  SceneIndex scenes_y_;
  Forest<Real> x_;
  Forest<Real> y_;
  int64_t* starts_;
};

void run(const KnnPlan& plan, Job& job) {
  with_real_type(plan.x.real, [&]<class Real>() {
    KnnJob<Real> knn(plan, job);
    if (is_padded(job.call)) return knn.find_padded();
    knn.find_edges();
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(neighbors::knn_on_cpu, neighbors::KnnPlan, plan_knn, run)

}  // namespace bevops
#endif
