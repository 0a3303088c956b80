#include "worker/accel/light/importance_map.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "common/math/trigonometry.h"
#include "worker/kernel/light/environment.h"

namespace tessera::accel {
namespace {

constexpr int kMaxLevelCount = 10;
// A background function is interpreted once for each cell.
constexpr int kBackgroundLevelCount = 7;
constexpr float kMaxBrightness = 1e20F;

// An equirectangular image of 2^level_count columns, and half as many rows.
struct Grid {
  explicit Grid(int levels)
      : level_count(levels), width(1 << levels), height(width / 2), cells(width * height) {}

  float& operator()(int column, int row) { return cells[row * width + column]; }
  double GetPolarDegrees(int row) const { return (row + 0.5) * 180 / height; }

  int level_count;
  int width;
  int height;
  std::vector<float> cells;
};

// NaN gives 0.
float GetBrightness(double red, double green, double blue) {
  const double sum = std::abs(red) + std::abs(green) + std::abs(blue);
  return sum > 0 ? static_cast<float>(std::min<double>(sum, kMaxBrightness)) : 0;
}

Grid ResampleMap(const image::TextureView& map) {
  const auto resolution = static_cast<uint32_t>(std::max(map.width, 2 * map.height));
  Grid grid(std::clamp<int>(std::bit_width(resolution - 1), 3, kMaxLevelCount));
  // Every texel is read, since one may be the sun.
  const int column_count = (map.width + grid.width - 1) / grid.width * grid.width;
  const int row_count = (map.height + grid.height - 1) / grid.height * grid.height;
  const int columns_per_cell = column_count / grid.width;
  const int rows_per_cell = row_count / grid.height;
  const kernel::KernelEnvironment environment = {.map = map};
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      const auto [red, green, blue] = kernel::scalar::LookUpEnvironment(
          environment, {(column + 0.5) / column_count, (row + 0.5) / row_count, 0});
      grid(column / columns_per_cell, row / rows_per_cell) +=
          GetBrightness(red.GetFirstLane(), green.GetFirstLane(), blue.GetFirstLane());
    }
  }
  return grid;
}

// Returns a black grid if the shader fails, which is an error only if a ray takes that direction.
Grid ResampleBackground(const scene::Scene& scene) {
  Grid grid(kBackgroundLevelCount);
  gml::Interpreter interpreter(scene.shaders.functions);
  for (int row = 0; row < grid.height; ++row) {
    const double polar_sine = math::SinDegrees(grid.GetPolarDegrees(row));
    for (int column = 0; column < grid.width; ++column) {
      const double azimuth = (column + 0.5) * 360 / grid.width - 180;
      const auto color = interpreter.RunShader(
          scene.shaders[*scene.background_shader],
          {0, polar_sine * math::SinDegrees(azimuth), math::CosDegrees(grid.GetPolarDegrees(row)),
           polar_sine * math::CosDegrees(azimuth)});
      if (!color) return Grid(kBackgroundLevelCount);
      grid(column, row) = GetBrightness((*color)[0], (*color)[1], (*color)[2]);
    }
  }
  return grid;
}

// Replaces each cell by the mean of the bilinear interpolation over it.
void Blur(Grid& grid) {
  const auto filter = [](float before, float center, float after) {
    return 0.75F * center + 0.125F * (before + after);
  };
  Grid blurred_rows(grid.level_count);
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      blurred_rows(column, row) =
          filter(grid((column - 1) & (grid.width - 1), row), grid(column, row),
                 grid((column + 1) & (grid.width - 1), row));
    }
  }
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      grid(column, row) =
          filter(blurred_rows(column, std::max(row - 1, 0)), blurred_rows(column, row),
                 blurred_rows(column, std::min(row + 1, grid.height - 1)));
    }
  }
}

// Replaces radiance by the density of its excess over the mean. Returns false if that excess is a
// negligible part of it.
bool ConvertToDensities(Grid& grid) {
  std::vector<double> row_areas;
  double total_area = 0;
  double total_power = 0;
  for (int row = 0; row < grid.height; ++row) {
    const double area = row_areas.emplace_back(math::SinDegrees(grid.GetPolarDegrees(row)));
    total_area += area * grid.width;
    for (int column = 0; column < grid.width; ++column) total_power += area * grid(column, row);
  }
  const double mean = total_power / total_area;
  double excess_power = 0;
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      grid(column, row) =
          static_cast<float>(std::max(grid(column, row) - mean, 0.0) * row_areas[row]);
      excess_power += grid(column, row);
    }
  }
  if (excess_power <= 0.01 * total_power) return false;
  const double scale = static_cast<double>(grid.cells.size()) / excess_power;
  for (float& cell : grid.cells) cell = static_cast<float>(cell * scale);
  return true;
}

std::vector<kernel::QuadtreeNode> BuildQuadtree(Grid sums) {
  std::vector<kernel::QuadtreeNode> quadtree(kernel::GetQuadtreeLevelOffset(sums.level_count));
  const auto get_share = [](float part, float rest) { return part > 0 ? part / (part + rest) : 0; };
  for (int level = sums.level_count - 1; level > 0; --level) {
    Grid parents(level);
    kernel::QuadtreeNode* node = &quadtree[kernel::GetQuadtreeLevelOffset(level)];
    for (int row = 0; row < sums.height; row += 2) {
      for (int column = 0; column < sums.width; column += 2) {
        const float left = sums(column, row) + sums(column, row + 1);
        const float right = sums(column + 1, row) + sums(column + 1, row + 1);
        *node++ = {get_share(left, right), get_share(sums(column, row), sums(column, row + 1)),
                   get_share(sums(column + 1, row), sums(column + 1, row + 1))};
        parents(column / 2, row / 2) = left + right;
      }
    }
    sums = std::move(parents);
  }
  quadtree[0] = {get_share(sums(0, 0), sums(1, 0)), 1, 1};
  return quadtree;
}

}  // namespace

ImportanceMap BuildImportanceMap(const scene::Scene& scene) {
  if (!scene.environment && !scene.background_shader) return {};
  Grid grid =
      scene.environment ? ResampleMap(scene.environment->texture->view) : ResampleBackground(scene);
  Blur(grid);
  if (!ConvertToDensities(grid)) return {};
  return {grid.level_count, BuildQuadtree(grid), std::move(grid.cells)};
}

}  // namespace tessera::accel
