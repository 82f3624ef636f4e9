#pragma once

#include <pthread.h>

#include <atomic>

#include "abi.h"
#include "bevops/executor.h"

namespace bevops::libtorch {

// Shares PyTorch's threads where it can, so that two pools do not compete. It cannot before PyTorch
// 2.10, or in a forked child, where OpenMP's threads hang.
class TorchExecutor final : public Executor {
 public:
  explicit TorchExecutor(int threads) : pool_(threads) {}

  int threads() const override { return pool_.threads(); }

  void run(int workers, const std::function<void(int)>& work) override {
    using Range = void (*)(int64_t begin, int64_t end, void* context);
    using ParallelFor = int32_t (*)(int64_t begin, int64_t end, int64_t grain, Range, void*);
    static const auto parallel_for =
        reinterpret_cast<ParallelFor>(find_symbol("torch_parallel_for"));
    if (parallel_for == nullptr || forked_) return pool_.run(workers, work);

    const auto* pointer = &work;
    const auto run_range = [](int64_t begin, int64_t end, void* context) {
      for (int64_t worker = begin; worker < end; ++worker)
        (**static_cast<decltype(&pointer)>(context))(static_cast<int>(worker));
    };
    if (parallel_for(0, workers, 1, run_range, static_cast<void*>(&pointer)) != 0)
      throw Error(Error::Kind::kDevice, "PyTorch's thread pool failed");
  }

 private:
  static inline std::atomic<bool> forked_ = false;
  static inline const int kWatchingForks = pthread_atfork(nullptr, nullptr, [] { forked_ = true; });

  PoolExecutor pool_;
};

}  // namespace bevops::libtorch
