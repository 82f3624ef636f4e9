#include <map>
#include <ranges>
#include <set>

#include "ops/padding.h"
#include "support/backend_test.h"

namespace bevops::testing {
namespace {

using Site = std::vector<int64_t>;

int64_t taps_of(const SparseNeighborsOptions& options) {
  int64_t taps = 1;
  for (const int64_t size : options.kernel_size) taps *= size;
  return taps;
}

// The site that a row of `coords` feeds through a tap, if there is one.
std::optional<Site> fed_site(Site site, int64_t tap, const SparseNeighborsOptions& options) {
  for (int axis = options.shape.size() - 1; axis >= 0; tap /= options.kernel_size[axis--]) {
    const int64_t taps = options.kernel_size[axis];
    const int64_t dilation = options.dilation[axis];
    const bool centred = options.kind == SparseKind::kSubmanifold;
    const int64_t stride = centred ? 1 : options.stride[axis];
    const int64_t padding = centred ? taps / 2 * dilation : options.padding[axis];
    const int64_t offset = (tap % taps * dilation) - padding;
    const int64_t last = options.shape[axis] - 1;
    const int64_t overhang = centred ? 0 : ((taps - 1) * dilation) - (2 * padding);
    int64_t& at = site[1 + axis];
    if (options.kind == SparseKind::kTransposed) {
      at = (at * stride) + offset;
      if (at < 0 || at > (last * stride) + overhang) return {};
    } else {
      if (at < offset || (at - offset) % stride != 0 || at - offset > last - overhang) return {};
      at = (at - offset) / stride;
    }
  }
  return site;
}

// The coordinates and the table, by a map from each output to the rows that each tap reads.
std::array<std::vector<double>, 2> by_map(const std::vector<Site>& rows,
                                          const SparseNeighborsOptions& options) {
  const int64_t taps = taps_of(options);
  std::map<Site, std::map<int64_t, std::vector<double>>> reads;
  int64_t repeats = 1;
  for (double row = 0; const Site& site : rows) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      if (const auto fed = fed_site(site, tap, options)) reads[*fed][tap].push_back(row);
    }
    repeats = std::max<int64_t>(repeats, std::ranges::count(rows, site));
    ++row;
  }
  const bool centred = options.kind == SparseKind::kSubmanifold;
  std::vector<Site> sites = rows;
  if (!centred) sites = {std::views::keys(reads).begin(), std::views::keys(reads).end()};
  std::vector<double> coords;
  std::vector<double> table;
  for (double row = 0; const Site& site : sites) {
    coords.insert(coords.end(), site.begin(), site.end());
    for (int64_t column = 0; column < taps * (centred ? 1 : repeats); ++column) {
      const std::vector<double>& read = reads[site][column % taps];
      const double found = column / taps < std::ssize(read) ? read[column / taps] : -1;
      table.push_back(centred && fed_site(site, column, options) == site ? row : found);
    }
    ++row;
  }
  return {coords, table};
}

SparseNeighborsOptions any_layer(Random& random) {
  const auto axes = static_cast<int>(random.integer(1, 4));
  SparseNeighborsOptions options{
      .kind =
          random.pick({SparseKind::kSubmanifold, SparseKind::kRegular, SparseKind::kTransposed}),
      .stride = {},
      .padding = {},
      .dilation = {}};
  for (int axis = 0; axis < axes; ++axis) {
    // A long axis makes keys that a sort must take in two parts.
    options.shape.push_back(axis < 2 && axes < 4 && random.flip() ? 1 << 26 : random.integer(5, 9));
    options.kernel_size.push_back(random.integer(1, axes < 3 ? 3 : 2));
    options.stride.push_back(random.integer(1, 3));
    options.padding.push_back(random.integer(0, 2));
    options.dilation.push_back(random.integer(1, 2));
  }
  return options;
}

// Near the grid's faces, in scenes 0 and 2.
std::vector<Site> any_sites(Random& random, int64_t count, const SparseNeighborsOptions& options) {
  std::vector<Site> rows(count);
  for (Site& site : rows) {
    site = {2 * random.integer(0, 1)};
    for (const int64_t size : options.shape) site.push_back((size + random.integer(-3, 3)) % size);
  }
  return rows;
}

Tensor coords_of(Random& random, const std::vector<Site>& rows,
                 const SparseNeighborsOptions& options, Device device) {
  const int64_t columns = 1 + options.shape.size();
  const auto next = [&, i = int64_t{-1}]() mutable {
    ++i;
    return static_cast<double>(rows[i / columns][i % columns]);
  };
  const DType dtype = random.pick({DType::kInt32, DType::kInt64});
  const Layout layout = random.pick({Layout::kRowMajor, Layout::kMisaligned, Layout::kScrambled});
  return {dtype, {std::ssize(rows), columns}, next, layout, random, device};
}

TEST_P(Backends, SparseNeighborsMatchesAMapOfSites) {
  for_seeds(on_cuda() ? 12 : 30, [&] {
    const SparseNeighborsOptions options = any_layer(random);
    const int64_t most = on_cuda() || options.shape.size() == 1 ? 60 : 600;
    const std::vector<Site> rows =
        any_sites(random, random.pick<int64_t>({0, 1, 30, most}), options);
    const Tensor coords = coords_of(random, rows, options, device());
    const auto expected = by_map(rows, options);
    const std::vector<Array> found = run(sparse_neighbors_call(coords, options));
    EXPECT_EQ(values_of(found[0]), expected[0]);
    EXPECT_EQ(values_of(found[1]), expected[1]);
  });
}

// Puts row i of `values` at places[i], among rows of -1.
std::vector<double> spread(const std::vector<double>& values, int64_t columns,
                           const std::vector<int64_t>& places, int64_t rows) {
  std::vector<double> all(rows * columns, -1);
  for (auto row = values.begin(); const int64_t place : places) {
    std::copy_n(row, columns, all.begin() + (place * columns));
    row += columns;
  }
  return all;
}

TEST_P(Backends, PaddedSparseNeighborsAreThoseOfTheRealRows) {
  for_seeds(on_cuda() ? 20 : 40, [&] {
    SparseNeighborsOptions options = any_layer(random);
    const bool centred = options.kind == SparseKind::kSubmanifold;
    std::vector<Site> rows =
        any_sites(random, random.pick({0, 1, 30, on_cuda() ? 60 : 1200}), options);
    // A sort is skipped for rows in order, as a strided layer gives them.
    if (random.one_in(3)) std::ranges::sort(rows);
    const int64_t spare_one_in = random.pick({1, 2, 4, 4, 1000});
    std::vector<Site> real;
    std::vector<int64_t> places;
    std::set<Site> seen;
    for (int64_t place = 0; place < std::ssize(rows); ++place) {
      if (random.one_in(spare_one_in) || (!centred && !seen.insert(rows[place]).second)) {
        std::fill_n(rows[place].begin(), random.flip() ? rows[place].size() : 1, -1);
        continue;
      }
      real.push_back(rows[place]);
      places.push_back(place);
    }

    const auto plain =
        run(sparse_neighbors_call(coords_of(random, real, options, device()), options));
    const int64_t sites = plain[0].spec.shape[0];
    options.max_rows =
        std::max<int64_t>(random.pick<int64_t>({1, sites / 2, sites, sites + 1, sites + 300}), 1);
    const int64_t kept = centred ? sites : options.max_rows;
    std::vector<double> coords = padded(plain[0], kept, -1);
    std::vector<double> table = padded(plain[1], kept, -1);
    for (double& row : table)
      row = row < 0 ? row : static_cast<double>(places[static_cast<size_t>(row)]);
    if (centred) {
      coords = spread(coords, 1 + options.shape.size(), places, std::ssize(rows));
      table = spread(table, taps_of(options), places, std::ssize(rows));
    }
    const Tensor given = coords_of(random, rows, options, device());
    expect_padded(run, sparse_neighbors_padded_call(given, options),
                  {coords, table, count_of(std::min(sites, kept))});
  });
}

// On CUDA these fail an assertion, which ends the context, so each needs a test of its own.
TEST_P(Backends, APaddedStridedLayerRefusesDuplicates) {
  const SparseNeighborsOptions options{
      .shape = {8}, .kernel_size = {3}, .kind = SparseKind::kRegular, .max_rows = 1};
  const Tensor coords = coords_of(random, {{0, 7}, {-1, -1}, {0, 1}, {0, 7}}, options, device());
  EXPECT_THAT([&] { run(sparse_neighbors_padded_call(coords, options)); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("coords must be distinct")));
}

TEST_P(Backends, APaddedLayerTakesNoOtherSceneForSpare) {
  const SparseNeighborsOptions options{
      .shape = {8}, .kernel_size = {3}, .kind = SparseKind::kTransposed, .max_rows = 9};
  const Tensor coords = coords_of(random, {{-1, -1}, {-2, 1}}, options, device());
  EXPECT_THAT([&] { run(sparse_neighbors_padded_call(coords, options)); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("lie within shape")));
}

TEST_P(Backends, SparseConvAndItsGradientsMatchAPlainLoop) {
  for_seeds(on_cuda() ? 6 : 12, [&] {
    const int64_t rows = random.pick({0, 1, 70, 300});
    const int64_t named = random.pick({1, 9, 270});
    const int64_t in = random.pick({1, 3, 5, 18, 70});
    const int64_t out = random.pick({1, 5, 16, 67});
    const int64_t taps = random.integer(1, 3);
    const int64_t columns = taps * random.integer(1, 2);
    const SparseConvOptions options{.inverse = random.flip(), .rows = named};
    const int64_t targets = options.inverse ? named : rows;
    const Tensor table = tensor(random.pick({DType::kInt32, DType::kInt64}), {rows, columns}, [&] {
      return static_cast<double>(random.flip() ? -1 : random.integer(0, named - 1));
    });
    const DType dtype = random.float_type();
    const Tensor features = uniform(dtype, {options.inverse ? rows : named, in}, -1, 1);
    const Tensor weight = uniform(random.pick({dtype, DType::kFloat32}), {out, taps, in}, -1, 1);
    const Tensor bias = uniform(dtype, {out}, -1, 1);
    const Tensor grad = uniform(dtype, {targets, out}, -1, 1);

    std::vector<double> result(targets * out);
    std::array gradients{std::vector<double>(features.values().size()),
                         std::vector<double>(weight.values().size()), std::vector<double>(out)};
    for (int64_t i = 0; i < targets * out; ++i) {
      result[i] = bias[i % out];
      gradients[2][i % out] += grad[i];
    }
    for (int64_t entry = 0; entry < rows * columns; ++entry) {
      int64_t target = entry / columns;
      auto source = static_cast<int64_t>(table[entry]);
      if (source < 0) continue;
      if (options.inverse) std::swap(target, source);
      for (int64_t i = 0; i < out * in; ++i) {
        const int64_t from = (source * in) + (i % in);
        const int64_t to = (target * out) + (i / in);
        const int64_t by = (((i / in * taps) + (entry % taps)) * in) + (i % in);
        result[to] += weight[by] * features[from];
        gradients[0][from] += weight[by] * grad[to];
        gradients[1][by] += features[from] * grad[to];
      }
    }

    const SparseConvInputs layer{features, weight, table, bias.view()};
    EXPECT_TRUE(is_close(run(sparse_conv_call(layer, options))[0], result));
    const std::vector<Array> found = run(sparse_conv_backward_call(grad, layer, options));
    for (size_t i = 0; i < found.size(); ++i) EXPECT_TRUE(is_close(found[i], gradients.at(i))) << i;
  });
}

TEST_P(Backends, SparsePoolAndItsGradientMatchAPlainLoop) {
  for_seeds(12, [&] {
    const int64_t rows = random.pick({0, 1, 300});
    const int64_t named = random.pick({1, 9, 270});
    const int64_t channels = random.pick({1, 3, 18});
    const int64_t columns = random.integer(1, 4);
    const SparsePoolOptions options{
        random.pick({Reduction::kMax, Reduction::kSum, Reduction::kMean})};
    const Tensor table = tensor(DType::kInt64, {rows, columns}, [&] {
      return static_cast<double>(random.flip() ? -1 : random.integer(0, named - 1));
    });
    const Tensor features = tensor(random.float_type(), {named, channels},
                                   [&] { return static_cast<double>(random.integer(-3, 1)); });
    const Tensor grad = uniform(features.view().dtype, {rows, channels}, 0, 1);

    std::vector<double> result(rows * channels);
    std::vector<double> gradient(named * channels);
    for (int64_t i = 0; i < rows * channels; ++i) {
      std::vector<int64_t> read;
      for (const double row : std::span(table.values()).subspan(i / channels * columns, columns)) {
        if (row >= 0) read.push_back((static_cast<int64_t>(row) * channels) + (i % channels));
      }
      if (options.reduce == Reduction::kMax && !read.empty())
        read = {*std::ranges::max_element(read, {}, [&](int64_t at) { return features[at]; })};
      const double count =
          options.reduce == Reduction::kMean ? static_cast<double>(read.size()) : 1;
      for (const int64_t at : read) {
        result[i] += features[at] / count;
        gradient[at] += grad[i] / count;
      }
    }
    EXPECT_TRUE(is_close(run(sparse_pool_call(features, table, options))[0], result));
    EXPECT_TRUE(
        is_close(run(sparse_pool_backward_call(grad, features, table, options))[0], gradient));
  });
}

TEST_P(Backends, SparseOperatorsRefuseRowsThatAreOutside) {
  const auto refuses = [](const Call& call, const char* part) {
    EXPECT_THAT([&] { run(call); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr(part)));
  };
  const Tensor fives = tensor(DType::kInt32, {2, 2}, [] { return 5; });
  refuses(sparse_neighbors_call(fives, {{5}, {3}, SparseKind::kRegular}), "but row 0 does not");
  refuses(sparse_pool_call(uniform(DType::kFloat32, {5, 1}, 0, 1), fives),
          "neighbors must be from -1 to");
}

}  // namespace
}  // namespace bevops::testing
