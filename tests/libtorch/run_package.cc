// run_package PACKAGE [FILE COLUMNS]...
//
// Runs an AOTInductor package on each file of float32 rows. Result i goes to FILE.i, and the
// messages of a failure to FILE.what and FILE.last_error.
#include <ATen/ops/empty.h>
#include <bevops/c_api.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

namespace {

at::Tensor read_rows(const std::string& path, int64_t columns) {
  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path));
  at::Tensor rows = at::empty({bytes / 4 / columns, columns}, at::kFloat);
  std::ifstream(path, std::ios::binary).read(static_cast<char*>(rows.data_ptr()), bytes);
  return rows;
}

void write(const std::string& path, const at::Tensor& result) {
  const at::Tensor dense = result.contiguous();
  std::ofstream(path, std::ios::binary)
      .write(static_cast<const char*>(dense.data_ptr()), static_cast<int64_t>(dense.nbytes()));
}

}  // namespace

int main(int argc, char** argv) {
  if (bevops_register_with_libtorch() != BEVOPS_OK) {
    std::cerr << bevops_last_error() << '\n';
    return 1;
  }
  torch::inductor::AOTIModelPackageLoader model(argv[1]);
  for (int i = 2; i + 1 < argc; i += 2) {
    const std::string path = argv[i];
    try {
      int index = 0;
      for (const at::Tensor& result : model.run({read_rows(path, std::stoi(argv[i + 1]))}))
        write(path + "." + std::to_string(index++), result);
    } catch (const std::exception& error) {
      std::ofstream(path + ".what") << error.what();
      std::ofstream(path + ".last_error") << bevops_last_error();
    }
  }
}
