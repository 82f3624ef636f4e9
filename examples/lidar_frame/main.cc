// Runs a LiDAR frame on sweeps of changing size with no allocation, and prints its times.
//
//   lidar_frame [SWEEP.bin...]     KITTI's format; with none, simulated sweeps
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "detector.h"
#include "sweep.h"

namespace {

constexpr int kFrames = 1000;

Sweep read_sweep(const std::filesystem::path& path) {
  const auto bytes = static_cast<std::streamsize>(std::filesystem::file_size(path));
  if (bytes % 16 != 0)
    throw std::runtime_error(path.string() + " does not have 16 bytes for each point");
  Sweep sweep{std::vector<float>(bytes / 4)};
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(sweep.numbers.data()), bytes);
  return sweep;
}

void time_frames(const std::vector<Sweep>& sweeps) {
  Detector detector(bevops::default_executor());
  for (const Sweep& sweep : sweeps) {
    std::cout << sweep.points().shape[0] << " points, " << 4 * sweep.step
              << " bytes apart: " << detector.detect(sweep.points()).kept.size() << " boxes\n";
  }
  std::vector<double> milliseconds(kFrames);
  for (int frame = 0; frame < kFrames; ++frame) {
    const auto start = std::chrono::steady_clock::now();
    detector.detect(sweeps[frame % sweeps.size()].points());
    milliseconds[frame] =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(milliseconds);
  std::cout << "median " << milliseconds[kFrames / 2] << " ms, 99th percentile "
            << milliseconds[kFrames * 99 / 100] << " ms\n";
}

}  // namespace

int main(int count, char** words) try {
  std::vector<Sweep> sweeps;
  for (int i = 1; i < count; ++i) sweeps.push_back(read_sweep(words[i]));
  for (int i = 0; count == 1 && i < 4; ++i)
    sweeps.push_back(simulate_sweep(100'000 + (7'001 * i), i));
  sweeps.push_back(as_point_cloud2(sweeps.front()));
  time_frames(sweeps);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
