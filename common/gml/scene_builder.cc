#include "common/gml/scene_builder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/weak_cache.h"
#include "common/gml/heap_traverser.h"
#include "common/gml/shader_set_builder.h"
#include "common/gml/vm/operators.h"
#include "common/gml/vm/runtime_error.h"
#include "common/gml/vm/scene_operators.h"
#include "common/model/mesh_normals.h"

namespace tessera::gml {
namespace {

using scene::CsgNodeType;

constexpr size_t kMaxLights = 1'000'000;

CsgNodeType GetCsgNodeType(const Value& solid) {
  switch (GetSolidType(solid)) {
    case SolidType::kEmpty:
      return CsgNodeType::kEmpty;
    case SolidType::kSphere:
      return CsgNodeType::kSphere;
    case SolidType::kCube:
      return CsgNodeType::kCube;
    case SolidType::kCylinder:
      return CsgNodeType::kCylinder;
    case SolidType::kCone:
      return CsgNodeType::kCone;
    case SolidType::kPlane:
      return CsgNodeType::kPlane;
    case SolidType::kModel:
      return CsgNodeType::kModel;
    case SolidType::kMesh:
      return CsgNodeType::kMesh;
    case SolidType::kUnion:
      return CsgNodeType::kUnion;
    case SolidType::kIntersection:
      return CsgNodeType::kIntersection;
    case SolidType::kDifference:
      return CsgNodeType::kDifference;
    case SolidType::kTransformed:
      return CsgNodeType::kTransformed;
    case SolidType::kGlass:
      return CsgNodeType::kGlass;
    case SolidType::kFinish:
      return CsgNodeType::kFinish;
    case SolidType::kPaint:
      return CsgNodeType::kPaint;
    case SolidType::kMaterial:
      return CsgNodeType::kMaterial;
    case SolidType::kEmission:
      return CsgNodeType::kEmission;
    case SolidType::kLabel:
      return CsgNodeType::kLabel;
  }
  __builtin_unreachable();
}

// Appends `item` and returns its index.
template <typename Item>
uint32_t AppendItem(std::vector<Item>& items, const Item& item) {
  items.push_back(item);
  return items.size() - 1;
}

// Returns a live mesh that equals `mesh` if there is one, so that the frames and the shutter steps
// that are in memory at one time share it.
std::shared_ptr<const model::TriangleMesh> InternMesh(
    const std::shared_ptr<const model::TriangleMesh>& mesh) {
  static WeakCache<model::TriangleMesh> cache;
  return cache.GetOrCreate(mesh->digest, [&] { return mesh; }).value();
}

// Returns the model of a `mesh` whose operands have been validated.
absl::StatusOr<std::shared_ptr<const model::PosedModel>> MakeMeshModel(
    std::span<const Value> points, std::span<const Value> indices) {
  std::vector<model::Float3> positions(points.size());
  std::ranges::transform(points, positions.begin(),
                         [](const Value& point) { return ToFloats(point.point()); });
  std::vector<model::Triangle> triangles(indices.size() / 3);
  for (size_t i = 0; i < indices.size(); ++i) {
    triangles[i / 3][static_cast<int>(i % 3)] = indices[i].integer();
  }
  ASSIGN_OR_RETURN(const auto mesh,
                   model::CreateSmoothMesh(std::move(positions), std::move(triangles)));
  auto posed_model = std::make_shared<model::PosedModel>();
  posed_model->meshes.push_back(InternMesh(mesh));
  posed_model->materials.resize(1);
  posed_model->node_names.resize(1);
  posed_model->instances.resize(1);
  return posed_model;
}

// Adds values from the heap of an interpreter to a scene.
class SceneBuilder {
 public:
  SceneBuilder(const Interpreter& interpreter, const Program& program, const proto::Gamma& gamma,
               scene::Scene& scene)
      : interpreter_(interpreter),
        program_(program),
        gamma_(gamma),
        scene_(scene),
        shaders_(program.functions, interpreter.frame_time(), gamma, scene) {}

  absl::Status AddLights(std::span<const Value> lights) {
    if (lights.size() > kMaxLights) {
      return ResourceExhaustedError("an array of {} lights exceeds the limit of {}", lights.size(),
                                    kMaxLights);
    }
    absl::flat_hash_set<Opcode> unique_items;
    for (const Value& light : lights) {
      if (light.type() != ValueType::kLight) {
        return InvalidArgumentError("`render` expects an array of lights, but found {} in it",
                                    FormatValue(light));
      }
      const Opcode op = GetLightOperator(light);
      if (op > Opcode::kSpotlight && !unique_items.insert(op).second) {
        return InvalidArgumentError("`render` expects one {}, but found two",
                                    GetSignature(op).name);
      }
      AddLight(light);
    }
    if (scene_.background_shader && scene_.environment) {
      return InvalidArgumentError(
          "`render` expects a background or an environment, but found both");
    }
    return absl::OkStatus();
  }

  // Completes the scene. Call it once, after any AddLights.
  absl::Status AddRootSolid(const Value& root) {
    const auto get_children = [](const Value& solid) {
      return solid.object().values().first(
          scene::GetChildren({.type = GetCsgNodeType(solid)}).size());
    };
    HeapTraverser().Traverse(root, get_children,
                             [&](const Value& solid, std::span<const uint32_t> children) {
                               return AppendItem(scene_.csg_nodes, MakeCsgNode(solid, children));
                             });
    shaders_.LinkFunctions();
    return mesh_status_;
  }

 private:
  void AddLight(const Value& light) {
    using enum scene::LightType;
    const std::span<const Value> operands = light.object().values();
    const auto point = [&](int index) { return operands[index].point(); };
    const auto real = [&](int index) { return operands[index].real(); };
    switch (GetLightOperator(light)) {
      case Opcode::kLight:
        scene_.lights.push_back({.type = kDirectional, .color = point(1), .direction = point(0)});
        break;
      case Opcode::kPointlight:
        scene_.lights.push_back({.type = kPoint, .color = point(1), .position = point(0)});
        break;
      case Opcode::kSpotlight:
        scene_.lights.push_back({kSpot, point(2), point(0), point(1) - point(0), real(3), real(4)});
        break;
      case Opcode::kCamera:
        scene_.camera.camera_from_world = GetCameraTransform(light);
        scene_.camera.target_distance = Length(point(1) - point(0));
        break;
      case Opcode::kLens:
        scene_.camera.lens_radius = real(0);
        scene_.camera.focus_distance = real(1);
        break;
      case Opcode::kOrthographic:
        scene_.camera.orthographic_height = real(0);
        break;
      case Opcode::kEnvironment:
        scene_.environment = {operands[0].texture().GetVariant(gamma_), real(1), real(2)};
        break;
      case Opcode::kPathtracer:
        scene_.integrator = scene::IntegratorType::kPath;
        break;
      default:
        scene_.background_shader = shaders_.AddShader(operands[0], ShaderKind::kBackground, light);
    }
  }

  // `children` are the node indices of the operands of `solid` that are solids.
  scene::CsgNode MakeCsgNode(const Value& solid, std::span<const uint32_t> children) {
    const CsgNodeType type = GetCsgNodeType(solid);
    const std::span<const Value> operands = solid.object().values();
    const auto add_shader = [&](int index, ShaderKind kind) {
      return shaders_.AddShader(operands[index], kind, solid);
    };
    if (IsPrimitive(type)) {
      return {add_shader(0, ShaderKind::kSurface), {GetSourceOffset(solid)}, type};
    }
    const auto make_node = [&](uint32_t second_operand) {
      return scene::CsgNode{children[0], {second_operand}, type};
    };
    switch (type) {
      case CsgNodeType::kEmpty:
        return {};
      case CsgNodeType::kModel: {
        const FileValue& file = interpreter_.file_values()[operands[0].integer()];
        return {AppendItem(scene_.models, std::get<FileValue::Model>(file.contents)),
                {GetSourceOffset(solid)},
                type};
      }
      case CsgNodeType::kMesh:
        return {AddMesh(solid), {add_shader(2, ShaderKind::kSurface)}, type};
      case CsgNodeType::kTransformed:
        return make_node(AppendItem(scene_.transforms, GetTransform(solid)));
      case CsgNodeType::kGlass:
        return make_node(AppendItem(scene_.dielectrics, {operands[1].real(), operands[2].real()}));
      case CsgNodeType::kFinish:
        return make_node(AppendItem(scene_.finishes, {operands[1].real(), operands[2].real()}));
      case CsgNodeType::kPaint:
        return make_node(add_shader(1, ShaderKind::kPaint));
      case CsgNodeType::kMaterial:
        return make_node(add_shader(1, ShaderKind::kMaterial));
      case CsgNodeType::kEmission:
        return make_node(AppendItem(scene_.emissions, operands[1].point()));
      case CsgNodeType::kLabel:
        return make_node(AddLabel(operands[1].bits()));
      default:
        return make_node(children[1]);
    }
  }

  // Returns the model index of `solid`, or sets `mesh_status_`.
  uint32_t AddMesh(const Value& solid) {
    const HeapObject& points = solid.object().values()[0].object();
    const HeapObject& indices = solid.object().values()[1].object();
    const auto [entry, is_new] =
        mesh_indices_.try_emplace(std::pair(&points, &indices), scene_.models.size());
    if (!is_new || !mesh_status_.ok()) return entry->second;
    const auto posed_model = MakeMeshModel(points.values(), indices.values());
    scene_.models.push_back(posed_model.value_or(nullptr));
    if (!posed_model.ok()) {
      mesh_status_ =
          AddContext(posed_model.status(), "the mesh at {}",
                     program_.source_manager.GetLocation(GetSourceOffset(solid)).FormatPosition());
    }
    return entry->second;
  }

  uint32_t AddLabel(Symbol symbol) {
    const auto [entry, is_new] = label_indices_.try_emplace(symbol, scene_.labels.size());
    if (is_new) scene_.labels.emplace_back(program_.symbols[symbol]);
    return entry->second;
  }

  const Interpreter& interpreter_;
  const Program& program_;
  const proto::Gamma& gamma_;
  scene::Scene& scene_;
  ShaderSetBuilder shaders_;
  absl::flat_hash_map<Symbol, uint32_t> label_indices_;
  // Keyed by the arrays of points and of indices.
  absl::flat_hash_map<std::pair<const HeapObject*, const HeapObject*>, uint32_t> mesh_indices_;
  absl::Status mesh_status_;
};

std::span<const Value> GetOperands(const Interpreter& interpreter, Opcode op) {
  return interpreter.stack().last(GetSignature(op).arity);
}

}  // namespace

Symbol GetOutputName(const Interpreter& interpreter) {
  return static_cast<Symbol>(interpreter.stack().back().bits());
}

std::optional<int64_t> FindPathTracerSampleCount(const Interpreter& interpreter) {
  for (const Value& light : GetOperands(interpreter, Opcode::kRender)[1].object().values()) {
    if (light.type() == ValueType::kLight && GetLightOperator(light) == Opcode::kPathtracer) {
      return light.object().values()[0].integer();
    }
  }
  return std::nullopt;
}

absl::StatusOr<scene::Scene> BuildRenderScene(const Interpreter& interpreter,
                                              const Program& program, const proto::Gamma& gamma) {
  const std::span<const Value> operands = GetOperands(interpreter, Opcode::kRender);
  scene::Scene scene = {.options = {.width = operands[5].integer(),
                                    .height = operands[6].integer(),
                                    .max_depth = operands[3].integer()},
                        .camera = {.fov_degrees = operands[4].real()},
                        .ambient = operands[0].point()};
  if (!IsFinite(scene.ambient)) {
    return InvalidArgumentError(
        "`render` expects a finite ambient color, but found infinity or NaN");
  }
  SceneBuilder builder(interpreter, program, gamma, scene);
  RETURN_IF_ERROR(builder.AddLights(operands[1].object().values()));
  RETURN_IF_ERROR(builder.AddRootSolid(operands[2]));
  return scene;
}

absl::StatusOr<scene::Scene> BuildPreviewScene(const Interpreter& interpreter,
                                               const Program& program, const proto::Gamma& gamma) {
  const std::span<const Value> operands = GetOperands(interpreter, Opcode::kPreview);
  scene::Scene scene = {
      .options = {.width = operands[2].integer(), .height = operands[3].integer()},
      .camera = {.fov_degrees = operands[1].real()}};
  RETURN_IF_ERROR(SceneBuilder(interpreter, program, gamma, scene).AddRootSolid(operands[0]));
  return scene;
}

}  // namespace tessera::gml
