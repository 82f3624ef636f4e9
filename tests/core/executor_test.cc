#include <gmock/gmock.h>
#include <pthread.h>

#include <latch>
#include <thread>

#include "bevops/executor.h"

namespace bevops {
namespace {

TEST(PoolExecutor, RunsEachWorkerOnceForConcurrentCallers) {
  std::vector<std::jthread> callers;
  for (const int threads : {1, 2, 3, 5}) {
    callers.emplace_back([threads] {
      PoolExecutor executor(threads);
      for (int round = 0; round < 500; ++round) {
        std::vector<int> runs(1 + (round % 9));
        executor.run(static_cast<int>(runs.size()), [&](int worker) { ++runs[worker]; });
        EXPECT_THAT(runs, ::testing::Each(1));
      }
    });
  }
}

// It returns only if three workers really run at once.
int meet() {
  std::latch everyone(3);
  std::atomic<int> met = 0;
  PoolExecutor(3).run(3, [&](int /*worker*/) {
    everyone.arrive_and_wait();
    ++met;
  });
  return met;
}

TEST(PoolExecutor, HasThreadsAgainInAForkedChild) {
  EXPECT_EQ(meet(), 3);
  EXPECT_EXIT(std::_Exit(meet()), ::testing::ExitedWithCode(3), "");
}

int count_workers_while_threads_are_refused() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{1} << 60);
  pthread_setattr_default_np(&attributes);
  std::atomic<int> ran = 0;
  PoolExecutor(3).run(3, [&](int /*worker*/) { ++ran; });
  return ran;
}

TEST(PoolExecutor, RunsEveryWorkerInAForkedChildThatCannotStartThreads) {
  EXPECT_EXIT(std::_Exit(count_workers_while_threads_are_refused()), ::testing::ExitedWithCode(3),
              "");
}

}  // namespace
}  // namespace bevops
