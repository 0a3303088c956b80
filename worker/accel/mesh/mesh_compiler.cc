#include "worker/accel/mesh/mesh_compiler.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "worker/accel/inherited_attributes.h"
#include "worker/accel/mesh/prepared_models.h"
#include "worker/accel/mesh/top_level.h"

namespace tessera::accel {
namespace {

using kernel::kInvalidIndex;
using scene::CsgNodeType;

// One path from the root of the CSG graph to a node.
struct NodeUse {
  uint32_t node_index;
  InheritedAttributes attributes;
  int32_t dielectric = kInvalidIndex;  // of the outermost `glass`
};

// Returns the uses of the nodes that are triangle geometry, in depth-first order.
std::vector<NodeUse> ListModelUses(CompiledScene& compiled) {
  const std::vector<scene::CsgNode>& nodes = compiled.scene->csg_nodes;
  std::vector<bool> has_triangles;
  has_triangles.reserve(nodes.size());
  for (const scene::CsgNode& node : nodes) {
    has_triangles.push_back((IsTriangleGeometry(node.type) &&
                             !compiled.scene->models[node.first_operand]->instances.empty()) ||
                            std::ranges::any_of(GetChildren(node), [&](uint32_t child) -> bool {
                              return has_triangles[child];
                            }));
  }
  std::vector<NodeUse> uses;
  std::vector<NodeUse> stack = {
      {static_cast<uint32_t>(nodes.size() - 1), {compiled.render_from_world}}};
  while (!stack.empty()) {
    NodeUse use = stack.back();
    stack.pop_back();
    const scene::CsgNode& node = nodes[use.node_index];
    const auto take_child = [&](size_t child) {
      NodeUse result = use;
      result.attributes.surface.object_id +=
          GetIdOffset(*compiled.scene, use.node_index, static_cast<int>(child));
      return result;
    };
    if (IsTriangleGeometry(node.type)) uses.push_back(take_child(0));
    if (IsModifier(node.type))
      ApplyModifier(node, use.attributes, *compiled.scene, compiled.solids.transforms);
    if (node.type == CsgNodeType::kGlass && use.dielectric == kInvalidIndex)
      use.dielectric = static_cast<int32_t>(node.second_operand);
    const scene::CsgChildren children = GetChildren(node);
    for (size_t child = children.size(); child-- > 0;) {
      if (!has_triangles[children[child]]) continue;
      stack.push_back(take_child(child));
      stack.back().node_index = children[child];
    }
  }
  return uses;
}

// Returns the factor by which `transform` scales lengths, on average.
double ComputeMeanScale(const math::Affine& transform) {
  const auto& [x, y, z] = transform.rows;
  return std::sqrt(
      (Dot(x.gradient, x.gradient) + Dot(y.gradient, y.gradient) + Dot(z.gradient, z.gradient)) /
      3);
}

class MeshCompiler {
 public:
  explicit MeshCompiler(CompiledScene& compiled)
      : compiled_(compiled), scene_(*compiled.scene), storage_(compiled.mesh_storage) {}

  void Compile(const std::stop_token& stop) {
    const std::vector<NodeUse> uses = ListModelUses(compiled_);
    std::vector<const model::PosedModel*> used_models(scene_.models.size());
    size_t instance_count = 0;
    for (const NodeUse& use : uses) {
      const uint32_t model_index = scene_.csg_nodes[use.node_index].first_operand;
      used_models[model_index] = scene_.models[model_index].get();
      instance_count += used_models[model_index]->instances.size();
    }
    const std::vector<PreparedModel> prepared_models = PrepareModels(used_models, stop, storage_);
    if (stop.stop_requested()) return;
    storage_.instances.reserve(instance_count);
    for (const NodeUse& use : uses) {
      const uint32_t model_index = scene_.csg_nodes[use.node_index].first_operand;
      AddModel(use, *used_models[model_index], prepared_models[model_index]);
    }
    kernel::TriangleScene& view = compiled_.kernel_scene.triangles;
    top_level_.Build(storage_, view);
    view.instances = storage_.instances;
    view.meshes = storage_.meshes;
    const auto is_volume = [](int32_t volume) { return volume != kernel::kVacuum; };
    if (std::ranges::any_of(storage_.instance_volumes, is_volume))
      view.instance_volumes = storage_.instance_volumes;
  }

 private:
  void AddModel(const NodeUse& use, const model::PosedModel& model, const PreparedModel& prepared) {
    const math::Affine& render_from_model = use.attributes.render_from_object;
    const auto first_instance = static_cast<int32_t>(storage_.instances.size());
    uint8_t merged_kinds = 0;
    for (uint32_t index = 0; index < model.instances.size(); ++index) {
      const PreparedModel::Instance& posed = prepared.instances[index];
      const model::MeshInstance& source = model.instances[index];
      const math::Affine render_from_mesh = render_from_model * source.model_from_mesh;
      kernel::MeshInstance instance = {.mesh = posed.kernel_mesh,
                                       .attributes = use.attributes.surface,
                                       .dielectric = use.dielectric,
                                       .solid_index = use.node_index,
                                       .is_mirrored_in_bvh = posed.is_mirrored_in_bvh,
                                       .normal_matrix = NormalizeTransposedLinearPart(
                                           render_from_mesh.Inverse().value_or(math::Affine())),
                                       .tangent_matrix = NormalizeLinearPart(render_from_mesh)};
      SetSurface(use, model.materials[source.material_index], *posed.posed_mesh, instance);
      SetTransmission(instance);
      storage_.instance_volumes.push_back(GetEnclosedVolume(instance));
      SetEmission(*posed.posed_mesh, render_from_mesh, instance);
      storage_.instances.push_back(instance);
      compiled_.mesh_instance_sources.push_back({use.node_index, index});
      if (posed.is_merged) merged_kinds |= instance.surface_kinds;
      if (posed.bottom_level != kInvalidIndex) {
        top_level_.AddPlacement(*storage_.bottom_levels[posed.bottom_level], render_from_mesh,
                                first_instance + static_cast<int32_t>(index),
                                instance.surface_kinds);
      }
    }
    if (prepared.merged_level != kInvalidIndex) {
      top_level_.AddPlacement(*storage_.bottom_levels[prepared.merged_level],
                              render_from_model * prepared.model_from_merged, first_instance,
                              merged_kinds);
    }
  }

  // Gives `instance` the shader that applies, or else `material`.
  void SetSurface(const NodeUse& use, const model::PbrMaterial& material,
                  const model::TriangleMesh& mesh, kernel::MeshInstance& instance) {
    kernel::KernelScene& view = compiled_.kernel_scene;
    const scene::CsgNode& node = scene_.csg_nodes[use.node_index];
    instance.shader_index = use.attributes.paint_shader;
    instance.paint_transform = use.attributes.paint_transform;
    if (instance.shader_index == kInvalidIndex && node.type == CsgNodeType::kMesh)
      instance.shader_index = static_cast<int32_t>(node.second_operand);
    instance.needs_uv = scene_.needs_uv;
    instance.uses_barycentric_uv = node.type == CsgNodeType::kMesh;
    if (instance.shader_index != kInvalidIndex) {
      const kernel::ShaderBinding& shader = compiled_.shaders.bindings[instance.shader_index];
      instance.material =
          shader.is_metallic_roughness ? kernel::kShaderMaterial : kernel::kPhongMaterial;
      instance.needs_uv |= shader.program_index != kernel::ShaderBinding::kConstant;
      view.triangles.has_shaders = true;
      return;
    }
    instance.material = AddMaterial(material, ComputeMeanScale(use.attributes.render_from_object));
    const kernel::KernelMaterial& added = compiled_.material_table[instance.material];
    instance.needs_uv |= added.needs_uv;
    instance.needs_tangents = added.needs_tangents;
    if (added.alpha_mode != kernel::AlphaMode::kOpaque)
      instance.surface_kinds |= kernel::kAlphaTestedSurface;
    view.has_vertex_colors |= !mesh.colors.empty();
  }

  // The scale matters only to a material that absorbs.
  int32_t AddMaterial(const model::PbrMaterial& material, double model_scale) {
    const double key_scale = std::isfinite(material.attenuation_distance) ? model_scale : 0;
    const auto [entry, is_new] = material_indices_.try_emplace(std::pair(&material, key_scale));
    if (is_new) entry->second = compiled_.material_table.Add(material, model_scale);
    return entry->second;
  }

  void SetTransmission(kernel::MeshInstance& instance) {
    kernel::DielectricVolume volume = {.term = kInvalidIndex};
    if (instance.dielectric != kInvalidIndex) {
      const auto [transmission, ior] = scene_.dielectrics[instance.dielectric];
      volume.transmission = static_cast<float>(transmission);
      volume.ior = static_cast<float>(ior);
    } else if (instance.material >= 0) {
      const kernel::KernelMaterial& material = compiled_.material_table[instance.material];
      volume.transmission = material.transmission * (1 - material.metallic);
      volume.ior = material.volume == kernel::kVacuum ? 1 : material.ior;
    }
    if (instance.dielectric == kInvalidIndex && volume.transmission == 0) {
      instance.surface_kinds |= kernel::kOpaqueSurface;
      return;
    }
    instance.surface_kinds |= kernel::kDielectricSurface;
    if (scene_.integrator != scene::IntegratorType::kWhitted) return;
    instance.dielectric_volume = compiled_.solids.AddDielectricVolume(volume);
  }

  int32_t GetEnclosedVolume(const kernel::MeshInstance& instance) const {
    if (instance.dielectric != kInvalidIndex)
      return compiled_.material_table.GetDielectricVolume(instance.dielectric);
    return instance.material >= 0 ? compiled_.material_table[instance.material].volume
                                  : kernel::kVacuum;
  }

  void SetEmission(const model::TriangleMesh& mesh, const math::Affine& render_from_mesh,
                   kernel::MeshInstance& instance) {
    const kernel::KernelMaterial* const material =
        instance.material >= 0 ? &compiled_.material_table[instance.material] : nullptr;
    const int32_t emission = instance.attributes.emission;
    constexpr int32_t kGlows = kernel::KernelMaterial::kEmissive | kernel::KernelMaterial::kUnlit;
    if (emission == kInvalidIndex && (material == nullptr || (material->features & kGlows) == 0))
      return;
    if (scene_.integrator == scene::IntegratorType::kWhitted) {
      compiled_.kernel_scene.has_emitted_radiance = true;
      return;
    }
    instance.first_light = compiled_.light_table.AddMesh(
        mesh.positions, mesh.triangles, render_from_mesh, material,
        emission == kInvalidIndex ? math::Vector3() : scene_.emissions[emission]);
  }

  CompiledScene& compiled_;
  const scene::Scene& scene_;
  MeshStorage& storage_;
  TopLevelBuilder top_level_;
  absl::flat_hash_map<std::pair<const model::PbrMaterial*, double>, int32_t> material_indices_;
};

}  // namespace

void CompileMeshes(const std::stop_token& stop, CompiledScene& compiled) {
  if (!compiled.scene->models.empty()) MeshCompiler(compiled).Compile(stop);
}

}  // namespace tessera::accel
