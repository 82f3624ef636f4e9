#include "ops/voxels/common/partners.cuh"

namespace bevops::gpu {
namespace {

struct ListEntryKeys {
  Partners along;
  Divisor taps;
  int64_t* keys;

  __device__ void operator()(int64_t block) const {
    const int64_t entry = thread_in_grid(block);
    if (entry >= along.entries.size) return;
    const auto [row, column] = along.columns.divide(entry);
    const auto [repeat, tap] = taps.divide(column);
    const int64_t named = along.partner(row, tap, repeat);
    keys[entry] = named < 0 ? -1 : (named * taps.size()) + tap;
  }
};

}  // namespace

PartnersPlan::PartnersPlan(Plan& plan, const Call& call, const Table& table, Direction direction)
    : table(table), direction(direction) {
  if (direction == Direction::kAlong) return;
  const int64_t size = checked_product(table.rows, table.columns);
  if (size > UINT32_MAX)
    fail(call.schema().name, "neighbors must have at most ", UINT32_MAX, " entries on CUDA, got ",
         size);
  keys = reserve<int64_t>(plan, size);
  groups = {plan, size, table.named_rows * table.taps};
}

Partners find_partners(const PartnersPlan& plan, const Job& job) {
  const Table& table = plan.table;
  Partners partners = partners_along(table, job);
  if (plan.direction == Direction::kAlong) return partners;
  int64_t* const keys = job.at(plan.keys);
  launch(job, ListEntryKeys{partners, table.taps, keys}, blocks_for(table.size()));
  const Groups groups = group_by(plan.groups, job, IndexVector(ArrayView(keys, {table.size()})),
                                 table.named_rows * table.taps);
  partners.starts = groups.starts;
  partners.order = groups.order;
  return partners;
}

}  // namespace bevops::gpu
