#include "common/gml/vm/operators.h"

#include "common/image/texture.h"
#include "common/image/texture_sampling-inl.h"

namespace tessera::gml {

constexpr std::array<OperatorSignature, kOpcodeCount> kOperatorSignatures = [] {
  using enum ValueType;
  std::array<OperatorSignature, kOpcodeCount> table;
  const auto define_operator = [&](Opcode op, OperatorSignature signature) {
    table[static_cast<size_t>(op)] = signature;
  };
  define_operator(Opcode::kBranch, {"if", {kBoolean}});
  define_operator(Opcode::kApply, {"apply", {kClosure}});
  define_operator(Opcode::kIf, {"if", {kBoolean, kClosure, kClosure}});
  define_operator(Opcode::kAddi, {"addi", {kInteger, kInteger}, kInteger});
  define_operator(Opcode::kSubi, {"subi", {kInteger, kInteger}, kInteger});
  define_operator(Opcode::kMuli, {"muli", {kInteger, kInteger}, kInteger});
  define_operator(Opcode::kDivi, {"divi", {kInteger, kInteger}, kInteger});
  define_operator(Opcode::kModi, {"modi", {kInteger, kInteger}, kInteger});
  define_operator(Opcode::kNegi, {"negi", {kInteger}, kInteger});
  define_operator(Opcode::kEqi, {"eqi", {kInteger, kInteger}, kBoolean});
  define_operator(Opcode::kLessi, {"lessi", {kInteger, kInteger}, kBoolean});
  define_operator(Opcode::kToReal, {"real", {kInteger}, kReal});
  define_operator(Opcode::kAddf, {"addf", {kReal, kReal}, kReal});
  define_operator(Opcode::kSubf, {"subf", {kReal, kReal}, kReal});
  define_operator(Opcode::kMulf, {"mulf", {kReal, kReal}, kReal});
  define_operator(Opcode::kDivf, {"divf", {kReal, kReal}, kReal});
  define_operator(Opcode::kNegf, {"negf", {kReal}, kReal});
  define_operator(Opcode::kEqf, {"eqf", {kReal, kReal}, kBoolean});
  define_operator(Opcode::kLessf, {"lessf", {kReal, kReal}, kBoolean});
  define_operator(Opcode::kFloor, {"floor", {kReal}, kInteger});
  define_operator(Opcode::kFrac, {"frac", {kReal}, kReal});
  define_operator(Opcode::kClampf, {"clampf", {kReal}, kReal});
  define_operator(Opcode::kSqrt, {"sqrt", {kReal}, kReal});
  define_operator(Opcode::kSin, {"sin", {kReal}, kReal});
  define_operator(Opcode::kCos, {"cos", {kReal}, kReal});
  define_operator(Opcode::kAsin, {"asin", {kReal}, kReal});
  define_operator(Opcode::kAcos, {"acos", {kReal}, kReal});
  define_operator(Opcode::kPoint, {"point", {kReal, kReal, kReal}});
  define_operator(Opcode::kGetx, {"getx", {kPoint}});
  define_operator(Opcode::kGety, {"gety", {kPoint}});
  define_operator(Opcode::kGetz, {"getz", {kPoint}});
  define_operator(Opcode::kGet, {"get", {kArray, kInteger}});
  define_operator(Opcode::kLength, {"length", {kArray}});
  define_operator(Opcode::kSphere, {"sphere", {kClosure}});
  define_operator(Opcode::kCube, {"cube", {kClosure}});
  define_operator(Opcode::kCylinder, {"cylinder", {kClosure}});
  define_operator(Opcode::kCone, {"cone", {kClosure}});
  define_operator(Opcode::kPlane, {"plane", {kClosure}});
  define_operator(Opcode::kUnion, {"union", {kSolid, kSolid}});
  define_operator(Opcode::kIntersect, {"intersect", {kSolid, kSolid}});
  define_operator(Opcode::kDifference, {"difference", {kSolid, kSolid}});
  define_operator(Opcode::kTranslate, {"translate", {kSolid, kReal, kReal, kReal}});
  define_operator(Opcode::kScale, {"scale", {kSolid, kReal, kReal, kReal}});
  define_operator(Opcode::kUscale, {"uscale", {kSolid, kReal}});
  define_operator(Opcode::kRotatex, {"rotatex", {kSolid, kReal}});
  define_operator(Opcode::kRotatey, {"rotatey", {kSolid, kReal}});
  define_operator(Opcode::kRotatez, {"rotatez", {kSolid, kReal}});
  define_operator(Opcode::kLight, {"light", {kPoint, kPoint}});
  define_operator(Opcode::kPointlight, {"pointlight", {kPoint, kPoint}});
  define_operator(Opcode::kSpotlight, {"spotlight", {kPoint, kPoint, kPoint, kReal, kReal}});
  define_operator(
      Opcode::kRender,
      {"render", {kPoint, kArray, kSolid, kInteger, kReal, kInteger, kInteger, kString}});

  const auto define_extension = [&](Opcode op, OperatorSignature signature) {
    signature.is_extension = true;
    define_operator(op, signature);
  };
  define_extension(Opcode::kPowf, {"powf", {kReal, kReal}, kReal});
  define_extension(Opcode::kExpf, {"expf", {kReal}, kReal});
  define_extension(Opcode::kLogf, {"logf", {kReal}, kReal});
  define_extension(Opcode::kAtan2, {"atan2", {kReal, kReal}, kReal});
  define_extension(Opcode::kNoise, {"noise", {kPoint}, kReal});
  define_extension(Opcode::kImage, {"image", {kString}});
  define_extension(Opcode::kTexel, {"texel", {kTexture, kReal, kReal}});
  define_extension(Opcode::kFrame, {"frame", {}});
  define_extension(Opcode::kTime, {"time", {}});
  define_extension(Opcode::kGlass, {"glass", {kSolid, kReal, kReal}});
  define_extension(Opcode::kFinish, {"finish", {kSolid, kReal, kReal}});
  define_extension(Opcode::kPaint, {"paint", {kSolid, kClosure}});
  define_extension(Opcode::kCamera, {"camera", {kPoint, kPoint, kPoint}});
  define_extension(Opcode::kBackground, {"background", {kClosure}});
  define_extension(Opcode::kPreview, {"preview", {kSolid, kReal, kInteger, kInteger}});
  define_extension(Opcode::kNumberToReal, {"to-real", {kReal}});
  define_extension(Opcode::kPrint, {"print", {}});
  define_extension(Opcode::kAlpha, {"alpha", {kTexture, kReal, kReal}});
  define_extension(Opcode::kRawtexel, {"rawtexel", {kTexture, kReal, kReal}});
  define_extension(Opcode::kDimensions, {"dimensions", {kTexture}});
  define_extension(Opcode::kModel, {"model", {kString}});
  define_extension(Opcode::kColumn, {"column", {kString, kString}});
  define_extension(Opcode::kMesh, {"mesh", {kArray, kArray, kClosure}});
  define_extension(Opcode::kTransform, {"transform", {kSolid, kArray}});
  define_extension(Opcode::kMaterial, {"material", {kSolid, kClosure}});
  define_extension(Opcode::kEmission, {"emission", {kSolid, kPoint}});
  define_extension(Opcode::kLabel, {"label", {kSolid, kString}});
  define_extension(Opcode::kEnvironment, {"environment", {kTexture, kReal, kReal}});
  define_extension(Opcode::kLens, {"lens", {kReal, kReal}});
  define_extension(Opcode::kOrthographic, {"orthographic", {kReal}});
  define_extension(Opcode::kPathtracer, {"pathtracer", {kInteger}});

  const auto set_extra_steps = [&](Opcode first, Opcode last, uint8_t steps) {
    for (int op = static_cast<int>(first); op <= static_cast<int>(last); ++op) {
      table[op].extra_steps = steps;
    }
  };
  set_extra_steps(Opcode::kDivi, Opcode::kModi, 2);
  set_extra_steps(Opcode::kFloor, Opcode::kSqrt, 2);
  set_extra_steps(Opcode::kSin, Opcode::kAtan2, 12);
  set_extra_steps(Opcode::kNoise, Opcode::kNoise, 24);
  set_extra_steps(Opcode::kPoint, Opcode::kPoint, 4);
  set_extra_steps(Opcode::kTexel, Opcode::kTexel, 24);
  set_extra_steps(Opcode::kSphere, Opcode::kBackground, 24);
  set_extra_steps(Opcode::kAlpha, Opcode::kRawtexel, 24);
  set_extra_steps(Opcode::kMesh, Opcode::kPathtracer, 24);
  return table;
}();

std::optional<Opcode> FindOperator(std::string_view name) {
  for (int op = static_cast<int>(Opcode::kApply); op < kOpcodeCount; ++op) {
    if (kOperatorSignatures[op].name == name) return static_cast<Opcode>(op);
  }
  return std::nullopt;
}

Value SampleTexture(Opcode op, const image::Texture& texture, double u, double v) {
  const auto sample_channel = [&](int channel) {
    return image::SIMD_NAMESPACE::SampleBilinear(texture.view, channel, u, v,
                                                 op == Opcode::kRawtexel)
        .GetFirstLane();
  };
  if (op == Opcode::kAlpha) return Value::FromReal(sample_channel(kAlphaChannel));
  return Value::FromPoint({sample_channel(0), sample_channel(1), sample_channel(2)});
}

}  // namespace tessera::gml
