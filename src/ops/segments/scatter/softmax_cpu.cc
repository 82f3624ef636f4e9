// scatter_softmax and its backward on the CPU. Tiles of rows are dense, so lanes run straight
// through them whatever their width.
#include "core/runtime/memory.h"
#include "cpu/matrix.h"
#include "cpu/row_groups.h"
#include "cpu/vector_backend.h"
#include "ops/segments/scatter/cpu_index.h"
#include "ops/segments/scatter/softmax_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/segments/scatter/softmax_cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using scattering::SoftmaxPlan;

template <class V>
HWY_INLINE V exponential(V power) {
  return hn::IfThenElse(hn::IsNaN(power), power, hn::Exp(hn::DFromV<V>(), power));
}

#include "ops/segments/scatter/softmax.inc"

template <class Real, bool kBackward>
class Softmax {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

 public:
  Softmax(const SoftmaxPlan& plan, const Job& job)
      : plan_(plan),
        job_(job),
        width_(plan.source.columns),
        index_(scattering::checked_index(plan, job)),
        values_(scattering::rows_in(job.input(scattering::form(job.call).values))),
        output_(matrix_of(job.outputs[0], width_, 1)),
        terms_(output_.dtype == plan.total ? job.outputs[0].as<Real>() : job.at<Real>(plan.terms)),
        table_(matrix_of(job.at<Real>(plan.table), width_)) {}

  void run() const {
    const RowGroups groups(plan_.by_index, job_, index_);
    if (!kBackward) groups.reduce(Reduction::kMax, values_, {table_});
    for_each_tile([this](int64_t worker, Range rows) { find_terms(worker, rows); });
    groups.reduce(Reduction::kSum, matrix_of(terms_, width_), {table_});
    for_each_tile([this](int64_t worker, Range rows) { finish(worker, rows); });
  }

 private:
  template <class Step>
  void for_each_tile(Step step) const {
    job_.for_each_task(plan_.split, [&](int64_t worker, int64_t task) {
      step(worker, piece(task, plan_.tile_rows, index_.size));
    });
  }

  Real* scratch(int64_t worker, int64_t which) const {
    return job_.at<Real>(plan_.tiles, (2 * worker) + which);
  }

  const Real* dense(ConstMatrix matrix, Range rows, Real* room) const {
    matrix = matrix.from(rows.begin);
    if (matrix.dtype == plan_.total && matrix.row_stride == width_ &&
        (matrix.column_stride == 1 || width_ == 1)) {
      return reinterpret_cast<const Real*>(matrix.data);
    }
    bevops::copy_matrix(matrix, matrix_of(room, width_), {rows.size(), width_});
    return room;
  }

  // The row of each one's group.
  const Real* from_table(int64_t worker, Range rows) const {
    int64_t* const picks = job_.at(plan_.picks, worker);
    with_plain_indices(index_, [&](auto plain) HWY_ATTR {
      // Groups come in no order, so the next tile's rows are asked for now.
      const auto* const table = reinterpret_cast<const Real*>(table_.data);
      for (int64_t i = 0, count = rows.size(), last = index_.size - 1, width = width_; i < count;
           ++i) {
        picks[i] = plain[rows.begin + i];
        prefetch<CacheLevel::kSecond>(table + (plain[std::min(rows.end + i, last)] * width), 1);
      }
    });
    bevops::load_picked_rows(table_, picks, matrix_of(scratch(worker, 1), width_),
                             {rows.size(), width_});
    return scratch(worker, 1);
  }

  // Replaces each term with map(value, term, other).
  template <class Map>
  HWY_INLINE void change_terms(Range rows, const Real* values, const Real* others, Map map) const {
    Real* const terms = terms_ + (rows.begin * width_);
    const int64_t count = rows.size() * width_;
    int64_t i = 0;
    for (; i + kLanes<D> <= count; i += kLanes<D>) {
      hn::StoreU(
          map(hn::LoadU(D(), values + i), hn::LoadU(D(), terms + i), hn::LoadU(D(), others + i)),
          D(), terms + i);
    }
    if (i == count) return;
    store_first(map(load_first(D(), values + i, count - i), load_first(D(), terms + i, count - i),
                    load_first(D(), others + i, count - i)),
                count - i, terms + i);
  }

  HWY_FLATTEN void find_terms(int64_t worker, Range rows) const {
    const int grad = scattering::form(job_.call).grad;
    change_terms(rows, dense(values_, rows, scratch(worker, 0)),
                 kBackward ? dense(scattering::rows_in(job_.input(grad)), rows, scratch(worker, 1))
                           : from_table(worker, rows),
                 [](V value, V /*term*/, V other)
                     HWY_ATTR { return softmax_term<kBackward>(value, other); });
  }

  HWY_FLATTEN void finish(int64_t worker, Range rows) const {
    const Real* const sums = from_table(worker, rows);
    change_terms(rows, kBackward ? dense(values_, rows, scratch(worker, 0)) : sums, sums,
                 [](V value, V term, V sum)
                     HWY_ATTR { return softmax_result<kBackward>(value, term, sum); });
    if (output_.dtype == plan_.total) return;
    bevops::copy_matrix(matrix_of(terms_, width_).from(rows.begin), output_.from(rows.begin),
                        {rows.size(), width_});
  }

  const SoftmaxPlan& plan_;
  const Job& job_;
  int64_t width_;
  IndexVector index_;
  ConstMatrix values_;
  Matrix output_;
  Real* terms_;
  Matrix table_;
};

void run(const SoftmaxPlan& plan, Job& job) {
  if (!plan.groups) return scattering::run_with_size_of_index(job);
  with_real_type(plan.total, [&]<class Real>() {
    if (scattering::form(job.call).grad >= 0) return Softmax<Real, true>(plan, job).run();
    Softmax<Real, false>(plan, job).run();
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(scattering::cpu_softmax, scattering::SoftmaxPlan, scattering::plan_softmax,
                      run)

}  // namespace bevops
#endif
