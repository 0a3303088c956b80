// Times two recursive surface functions against the same functions in scalar C++. Tessera's time
// includes compiling the function and tracing a ray to each point. $SIMD selects the instruction
// set.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "common/base/stopwatch.h"
#include "common/gml/frontend/standard_library.h"
#include "common/system/file_io.h"
#include "tests/bench/simd_isa.h"
#include "tests/support/gml.h"
#include "tests/support/rendered_image.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

constexpr int kWidth = 1920;
constexpr int kHeight = 1080;

constexpr const char* kMandelbrot = R"(
  { 1.5 mulf /cy 1.5 mulf 0.6 subf /cx
    { /self /i /y /x
      i 48 eqi { i }
      { 4.0 x x mulf y y mulf addf lessf { i }
        { x x mulf y y mulf subf cx addf  2.0 x mulf y mulf cy addf  i 1 addi self self apply } if } if } /loop
    0.0 0.0 0 loop loop apply real /k
    k 14.0 mulf sin 0.5 mulf 0.5 addf  k 9.0 mulf cos -0.4 mulf 0.5 addf  k 48.0 divf point }
)";

math::Vector3 ShadeMandelbrot(double u, double v) {
  constexpr double kDegree = std::numbers::pi / 180;
  int iteration_count = 0;
  for (double x = 0, y = 0; iteration_count < 48 && x * x + y * y <= 4; ++iteration_count) {
    y = 2 * std::exchange(x, x * x - y * y + (u * 1.5 - 0.6)) * y + v * 1.5;
  }
  return {std::sin(iteration_count * 14 * kDegree) * 0.5 + 0.5,
          std::cos(iteration_count * 9 * kDegree) * -0.4 + 0.5, iteration_count / 48.0};
}

// A direct translation of scenes/whitted.ins.
class WhittedTracer {
 public:
  math::Vector3 operator()(double x, double y) const {
    return Trace(kEye, Normalize(forward_ + right_ * (x * 0.52) + up_ * (y * 0.52)), 2);
  }

 private:
  static constexpr math::Vector3 kGlassCenter = {-0.15, 2.05, 0};
  static constexpr math::Vector3 kMetalCenter = {1.45, 1.35, 1.5};
  static constexpr math::Vector3 kEye = {0, 2.3, -6};
  static constexpr double kMiss = 1000;

  static math::Vector3 MakeGray(double level) { return {level, level, level}; }
  static math::Vector3 Reflect(math::Vector3 d, math::Vector3 n) { return d - n * (2 * Dot(n, d)); }

  static double IntersectSphere(math::Vector3 o, math::Vector3 d, math::Vector3 center,
                                double radius, double side) {
    const double b = Dot(center - o, d);
    const double discriminant = b * b - Dot(center - o, center - o) + radius * radius;
    const double t = discriminant > 0 ? b + side * std::sqrt(discriminant) : 0;
    return t > 1e-4 ? t : kMiss;
  }

  static double IntersectBoard(math::Vector3 o, math::Vector3 d) {
    const double t = -o.y / d.y;
    const math::Vector3 p = o + d * t;
    return t > 1e-4 && std::abs(p.x - 2.52) < 4.68 && std::abs(p.z - 7.2) < 10.08 ? t : kMiss;
  }

  static math::Vector3 Refract(math::Vector3 d, math::Vector3 n, double eta) {
    const double cosine = -Dot(n, d);
    const double discriminant = 1 - eta * eta * (1 - cosine * cosine);
    return discriminant > 0 ? d * eta + n * (eta * cosine - std::sqrt(discriminant))
                            : Reflect(d, n);
  }

  static void CrossBoundary(math::Vector3& p, math::Vector3& d, double radius, double side,
                            double eta) {
    p = p + d * IntersectSphere(p, d, kGlassCenter, radius, side);
    d = Refract(d, (p - kGlassCenter) * (-side / radius), eta);
  }

  math::Vector3 ShadeBoard(math::Vector3 p) const {
    const bool is_even = std::llround(std::floor(p.x / 0.72) + std::floor(p.z / 0.72)) % 2 == 0;
    double light = 0;
    if (IntersectSphere(p, to_light_, kMetalCenter, 0.85, -1) == kMiss) {
      light = IntersectSphere(p, to_light_, kGlassCenter, 1, -1) < kMiss ? 0.75 : 1;
    }
    return (is_even ? math::Vector3{0.85, 0.04, 0.02} : math::Vector3{0.95, 0.8, 0.05}) *
           (light * to_light_.y * 0.85 + 0.3);
  }

  double ComputeHighlight(math::Vector3 d, math::Vector3 n, double exponent) const {
    return std::pow(std::clamp(Dot(Normalize(to_light_ - d), n), 0.0, 1.0), exponent);
  }

  math::Vector3 Trace(math::Vector3 o, math::Vector3 d, int depth) const {
    const double t_board = IntersectBoard(o, d);
    const double t_glass = depth > 0 ? IntersectSphere(o, d, kGlassCenter, 1, -1) : kMiss;
    const double t_metal = depth > 0 ? IntersectSphere(o, d, kMetalCenter, 0.85, -1) : kMiss;
    if (t_glass < std::min(t_metal, t_board)) {
      const math::Vector3 p = o + d * t_glass;
      const math::Vector3 n = p - kGlassCenter;
      math::Vector3 q = p;
      math::Vector3 e = Refract(d, n, 1 / 1.5);
      if (IntersectSphere(q, e, kGlassCenter, 0.96, -1) < kMiss) {
        CrossBoundary(q, e, 0.96, -1, 1.5);
        if (Dot(q - kGlassCenter, e) < 0) CrossBoundary(q, e, 0.96, 1, 1 / 1.5);
      }
      CrossBoundary(q, e, 1, 1, 1.5);
      const double fresnel = std::pow(1 + Dot(n, d), 5) * 0.9 + 0.1;
      return Trace(q, e, depth - 1) * (0.8 * (1 - fresnel)) + Trace(p, Reflect(d, n), 0) * fresnel +
             MakeGray(ComputeHighlight(d, n, 200) * 0.5);
    }
    if (t_metal < t_board) {
      const math::Vector3 p = o + d * t_metal;
      const math::Vector3 n = (p - kMetalCenter) / 0.85;
      const double direct =
          std::clamp(Dot(n, to_light_), 0.0, 1.0) * 0.19 + 0.07 + ComputeHighlight(d, n, 50) * 0.6;
      return (Trace(p, Reflect(d, n), depth - 1) * 0.7 + MakeGray(direct)) * 0.86;
    }
    return t_board < kMiss ? ShadeBoard(o + d * t_board) : math::Vector3{0.07, 0.22, 0.62};
  }

  math::Vector3 to_light_ = math::Normalize({-0.15, 1, -0.45});
  math::Vector3 forward_ = Normalize(math::Vector3{0.25, 1.6, 0} - kEye);
  math::Vector3 right_ = Normalize(Cross({0, 1, 0}, forward_));
  math::Vector3 up_ = Cross(forward_, right_);
};

// Times `gml_source`, which pushes a function from x and y to a color, against `scalar_function`.
// Returns false if 0.1% or more of their pixels differ.
template <typename Scalar>
bool CompareSpeed(const char* name, const std::string& gml_source, const Scalar& scalar_function) {
  const IncludeFiles includes = {
      {"std.ins", std::string(gml::GetStandardLibrarySource())},
      {"whitted.ins", sys::ReadFile(GetSourceDirectory() / "scenes/whitted.ins", 1 << 20).value()}};
  const job::RenderRequest request = EvaluateFirstRequest(
      fmt::format("{} /f 1.0 1.0 1.0 point [ ] {{ f apply 1.0 0.0 1.0 }} plane -90.0 "
                  "rotatex 0 90.0 {} {} \"a.exr\" render",
                  gml_source, kWidth, kHeight),
      {}, includes);
  const Stopwatch gml_stopwatch;
  const RenderedImage rendered(request, device::SelectIsa(GetBenchmarkIsaName()).value());
  const double gml_seconds = gml_stopwatch.elapsed_seconds();

  std::vector<math::Vector3> colors(size_t{kWidth} * kHeight);
  const Stopwatch cpp_stopwatch;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      colors[y * kWidth + x] =
          scalar_function((2.0 * x + 1 - kWidth) / kWidth, (kHeight - 2.0 * y - 1) / kWidth);
    }
  }
  const double cpp_seconds = cpp_stopwatch.elapsed_seconds();

  int differing_pixel_count = 0;
  for (int i = 0; i < kWidth * kHeight; ++i) {
    differing_pixel_count +=
        Length(colors[i] - rendered.GetColor(i % kWidth, i / kWidth)) > 0.01 ? 1 : 0;
  }
  fmt::print(
      "{:<11} GML {:.3f} s, C++ {:.3f} s: {:.2f} times as long; {} interpreter calls, {} pixels "
      "differ\n",
      name, gml_seconds, cpp_seconds, gml_seconds / cpp_seconds, rendered.stats().interpreter_calls,
      differing_pixel_count);
  return differing_pixel_count < kWidth * kHeight / 1000;
}

}  // namespace
}  // namespace tessera::test

int main() {  // NOLINT(bugprone-exception-escape)
  using tessera::test::CompareSpeed;
  const bool mandelbrot_matches =
      CompareSpeed("mandelbrot", tessera::test::kMandelbrot, tessera::test::ShadeMandelbrot);
  const bool ray_tracer_matches = CompareSpeed("ray tracer", "#include \"whitted.ins\"\nwhitted",
                                               tessera::test::WhittedTracer());
  return mandelbrot_matches && ray_tracer_matches ? 0 : 1;
}
