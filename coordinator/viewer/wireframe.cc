#include "coordinator/viewer/wireframe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "common/math/trigonometry.h"
#include "coordinator/viewer/camera_setup.h"

namespace tessera::viewer {
namespace {

using Color = std::array<int, 3>;
constexpr Color kSolidColor = {90, 220, 255};
constexpr Color kSubtractedColor = {255, 150, 60};
constexpr double kOpacity = 0.7;

struct Segment {
  math::Vector3 from;
  math::Vector3 to;
};

// Returns the wireframe of each primitive type, in object space.
std::map<scene::CsgNodeType, std::vector<Segment>> MakeWireframes() {
  using enum scene::CsgNodeType;
  std::map<scene::CsgNodeType, std::vector<Segment>> wireframes;
  const auto get_circle_point = [](int degrees) {
    return math::Vector3{math::SinDegrees(degrees), 0, math::CosDegrees(degrees)};
  };
  const math::Vector3 top = {0, 1, 0};
  constexpr int kStepDegrees = 10;
  for (int degrees = 0; degrees < 360; degrees += kStepDegrees) {
    const math::Vector3 a = get_circle_point(degrees);
    const math::Vector3 b = get_circle_point(degrees + kStepDegrees);
    wireframes[kSphere].insert(
        wireframes[kSphere].end(),
        {{a, b}, {{a.x, a.z, 0}, {b.x, b.z, 0}}, {{0, a.x, a.z}, {0, b.x, b.z}}});
    wireframes[kCylinder].insert(wireframes[kCylinder].end(), {{a, b}, {a + top, b + top}});
    wireframes[kCone].push_back({a + top, b + top});
    if (degrees % 90 != 0) continue;
    wireframes[kCylinder].push_back({a, a + top});
    wireframes[kCone].push_back({{}, a + top});
  }
  for (const auto& [u, v] : {std::pair(0.0, 0.0), {0, 1}, {1, 0}, {1, 1}}) {
    wireframes[kCube].insert(
        wireframes[kCube].end(),
        {{{0, u, v}, {1, u, v}}, {{u, 0, v}, {u, 1, v}}, {{u, v, 0}, {u, v, 1}}});
  }
  // A patch of the plane, and its outward normal.
  wireframes[kPlane] = {{{}, top}};
  for (const double offset : {-2, -1, 0, 1, 2}) {
    wireframes[kPlane].insert(wireframes[kPlane].end(), {{{offset, 0, -2}, {offset, 0, 2}},
                                                         {{-2, 0, offset}, {2, 0, offset}}});
  }
  return wireframes;
}

// Draws antialiased lines. Endpoints are homogeneous raster coordinates: the pixel is (x/z, y/z).
class LineRasterizer {
 public:
  LineRasterizer(const image::Rect& rect, std::string& rgb) : rect_(rect), rgb_(rgb) {}

  void DrawSegment(Segment segment, const Color& color) {
    if (!ClipSegment(segment)) return;
    const math::Vector3 from = segment.from / segment.from.z;
    const math::Vector3 delta = segment.to / segment.to.z - from;
    if (!IsFinite(delta)) return;
    const bool is_steep = std::abs(delta.y) > std::abs(delta.x);
    const int major = is_steep ? 1 : 0;
    // After rounding, a segment through the camera's position can have endpoints far outside.
    const auto clamp_coordinate = [](double coordinate) {
      return std::clamp<double>(coordinate, -1, scene::kMaxImageDimension);
    };
    const auto [low, high] =
        std::minmax({clamp_coordinate(from[major]), clamp_coordinate(from[major] + delta[major])});
    for (int step = static_cast<int>(std::ceil(low)); step < high; ++step) {
      const double minor_coordinate =
          from[1 - major] + (step - from[major]) * delta[1 - major] / delta[major];
      const int first = static_cast<int>(std::floor(clamp_coordinate(minor_coordinate)));
      for (const int side : {first, first + 1}) {
        BlendPixel(is_steep ? side : step, is_steep ? step : side, color,
                   1 - std::abs(clamp_coordinate(minor_coordinate) - side));
      }
    }
  }

 private:
  // Clips `segment` to the frustum of `rect_` plus a one-pixel margin, which also removes any part
  // behind the camera. Returns false if nothing remains.
  bool ClipSegment(Segment& segment) const {
    for (const math::Vector3& plane_normal : {math::Vector3{1, 0, 1.0 - rect_.x},
                                              {-1, 0, static_cast<double>(rect_.right())},
                                              {0, 1, 1.0 - rect_.y},
                                              {0, -1, static_cast<double>(rect_.bottom())}}) {
      const double from_distance = Dot(plane_normal, segment.from);
      const double to_distance = Dot(plane_normal, segment.to);
      if (from_distance < 0 && to_distance < 0) return false;
      if (from_distance >= 0 && to_distance >= 0) continue;
      (from_distance < 0 ? segment.from : segment.to) =
          segment.from +
          (segment.to - segment.from) * (from_distance / (from_distance - to_distance));
    }
    return segment.from.z > 0 && segment.to.z > 0;
  }

  void BlendPixel(int x, int y, const Color& color, double coverage) {
    if (x < rect_.x || x >= rect_.right() || y < rect_.y || y >= rect_.bottom()) return;
    char* channel = &rgb_[3 * (size_t{1} * (y - rect_.y) * rect_.width + x - rect_.x)];
    for (const int level : color) {
      *channel = static_cast<char>(
          std::lrint(std::lerp(static_cast<uint8_t>(*channel), level, kOpacity * coverage)));
      ++channel;
    }
  }

  const image::Rect rect_;
  std::string& rgb_;
};

}  // namespace

bool DrawWireframes(const scene::Scene& scene, const image::Rect& rect, std::string& rgb) {
  static const std::map<scene::CsgNodeType, std::vector<Segment>> wireframes = MakeWireframes();
  struct StackEntry {
    size_t node_index;
    math::Affine raster_from_object;
    bool is_subtracted;
  };
  std::vector<StackEntry> stack = {{scene.csg_nodes.size() - 1,
                                    ComputeRasterFromCamera(scene) * scene.camera.camera_from_world,
                                    false}};
  LineRasterizer rasterizer(rect, rgb);
  for (int leaf_count = 0; !stack.empty() && leaf_count < kMaxWireframes;) {
    StackEntry entry = stack.back();
    stack.pop_back();
    const scene::CsgNode& node = scene.csg_nodes[entry.node_index];
    if (node.type == scene::CsgNodeType::kTransformed) {
      entry.raster_from_object = entry.raster_from_object * scene.transforms[node.second_operand];
    }
    const auto children = GetChildren(node);
    for (size_t i = 0; i < children.size(); ++i) {
      const bool is_subtrahend = node.type == scene::CsgNodeType::kDifference && i == 1;
      stack.push_back(
          {children[i], entry.raster_from_object, entry.is_subtracted != is_subtrahend});
    }
    if (!children.empty()) continue;
    if (scene::IsPrimitive(node.type)) {
      for (const auto& [from, to] : wireframes.at(node.type)) {
        rasterizer.DrawSegment({entry.raster_from_object * from, entry.raster_from_object * to},
                               entry.is_subtracted ? kSubtractedColor : kSolidColor);
      }
    }
    ++leaf_count;
  }
  return stack.empty();
}

}  // namespace tessera::viewer
