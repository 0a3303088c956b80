// Fuzzes scene deserialization. Each accepted scene is compiled, and a small region is rendered.

#include <google/protobuf/stubs/logging.h>
#include <tbb/global_control.h>

#include "proto/scene.pb.h"
#include "tests/fuzz/deadline.h"
#include "tests/fuzz/message.h"
#include "tests/fuzz/program.h"
#include "tests/fuzz/target.h"
#include "worker/device/cpu/isa_dispatch.h"
#include "worker/device/tile_renderer.h"

namespace tessera::fuzz {
namespace {

// Derives the render settings from the image width, so that each input is reproducible.
proto::RenderSettings DeriveSettings(const scene::RenderOptions& options) {
  proto::RenderSettings settings;
  settings.set_format(options.width % 2 == 0 ? proto::PPM : proto::EXR);
  settings.set_sample_count(options.width % 5 == 0 ? 2 : 1);
  if (options.width % 4 == 2) settings.mutable_gamma()->set_srgb(true);
  if (options.width % 4 == 3) {
    for (int pass = proto::DEPTH; pass <= proto::Pass_MAX; ++pass)
      settings.add_passes(static_cast<proto::Pass>(pass));
  }
  return settings;
}

// Selects an instruction set from the image height. As in a worker, renderers are reused across
// scenes.
device::TileRenderer& SelectRenderer(const scene::RenderOptions& options) {
  static const auto renderers = [] {
    std::vector<std::unique_ptr<device::TileRenderer>> result;
    for (const device::SimdIsa& isa : device::ListSupportedIsas())
      result.push_back(isa.make_tile_renderer());
    return result;
  }();
  return *renderers[options.height % renderers.size()];
}

// The default instancing threshold is too large to fuzz, so odd image heights use a threshold of 2.
scene::InstancingPlan SelectInstancingPlan(const scene::Scene& scene) {
  return scene.options.height % 2 == 0 ? scene::PlanInstancing(scene)
                                       : scene::PlanInstancingWithThreshold(scene, 2, 2);
}

void RenderCenter(const accel::CompiledScene& compiled_scene) {
  const scene::RenderOptions& options = compiled_scene.scene->options;
  device::TileRenderer& renderer = SelectRenderer(options);
  if (renderer.FindSolidContainingCamera(compiled_scene)) return;
  const image::PixelLayout layout(static_cast<int>(options.width), static_cast<int>(options.height),
                                  DeriveSettings(options));
  const image::Rect center = image::IntersectRects(
      layout.data_window(),
      {layout.data_window().width / 2 - 6, layout.data_window().height / 2 - 4, 12, 8});
  const CpuDeadline deadline;
  kernel::RenderStats stats;
  for (const image::Rect& strip : layout.SplitIntoStrips(center)) {
    std::string pixels(layout.GetByteCount(strip), '\0');
    renderer.RenderTile(compiled_scene, {deadline.stop_token()}, strip,
                        {layout, strip, pixels.data()}, stats);
  }
}

// Returns the textures that the seed scenes reference: texture.ppm, decoded as linear for 8-bit
// output and as sRGB for EXR output.
scene::TexturesByDigest LoadTextures() {
  const auto program = CompileInput("\"texture.ppm\" image").value();
  const auto& linear_texture = program->textures.at("texture.ppm");
  proto::Gamma srgb;
  srgb.set_srgb(true);
  const auto srgb_texture = linear_texture->GetVariant(srgb);
  return {{linear_texture->digest, linear_texture}, {srgb_texture->digest, srgb_texture}};
}

void FuzzScene(const std::string& bytes) {
  const google::protobuf::LogSilencer log_silencer;  // Suppresses warnings about invalid UTF-8.
  static const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  static const scene::TexturesByDigest textures = LoadTextures();
  absl::StatusOr<scene::Scene> decoded = scene::DeserializeScene(bytes, textures);
  if (!decoded.ok()) return CheckErrorMessage(GetMessage(decoded.status()));
  const auto scene = std::make_shared<const scene::Scene>(*std::move(decoded));
  const scene::InstancingPlan instancing_plan = SelectInstancingPlan(*scene);
  // Skip large scenes, as a worker with little memory would.
  if (accel::EstimateMaxCompiledSceneBytes(instancing_plan) > 1 << 20) return;
  shader::ShaderProgramCache program_cache;
  RenderCenter(accel::CompileScene(scene, instancing_plan, program_cache));
}

}  // namespace

std::unique_ptr<google::protobuf::Message> CreateMessage() {
  return std::make_unique<proto::Scene>();
}

}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzScene(tessera::fuzz::ToWireFormat(tessera::fuzz::AsString(data, size)));
  return 0;
}
