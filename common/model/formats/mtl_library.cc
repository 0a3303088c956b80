#include "common/model/formats/mtl_library.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "common/model/formats/channel_packing.h"
#include "common/model/formats/text_scanner.h"
#include "common/model/mesh_validation.h"
#include "common/text/encoding.h"

namespace tessera::model {
namespace {

// tinyobjloader does not report which statements a material has, so each starts with these.
constexpr const char* kDefaultStatements =
    "Kd 0.8 0.8 0.8\nKs 0.5 0.5 0.5\nNs 250\nPr -1\nillum 2\n";

// The options -o, -s and -t have up to three numbers, but tinyobjloader always consumes three.
std::string PadVectorOptions(std::string_view arguments) {
  std::string padded;
  size_t copied_length = 0;
  TextScanner scanner(arguments);
  for (std::string_view option = scanner.ReadToken(); !option.empty();
       option = scanner.ReadToken()) {
    if (option != "-o" && option != "-s" && option != "-t") continue;
    int number_count = 0;
    for (TextScanner next = scanner; number_count < 3 && ParseNumber<double>(next.ReadToken());) {
      scanner = next;
      ++number_count;
    }
    const size_t end_offset = arguments.size() - scanner.GetRemainingText().size();
    padded += arguments.substr(copied_length, end_offset - copied_length);
    copied_length = end_offset;
    for (; number_count < 3; ++number_count) padded += option == "-s" ? " 1" : " 0";
  }
  return padded.append(arguments.substr(copied_length));
}

std::vector<tinyobj::material_t> ParseMtl(std::string_view contents) {
  std::stringstream text;
  for (TextScanner scanner(contents); !scanner.is_at_end(); scanner.SkipLine()) {
    const std::string_view keyword = scanner.ReadToken();
    text << keyword << ' ' << PadVectorOptions(scanner.ReadRestOfLine()) << '\n';
    if (keyword == "newmtl") text << kDefaultStatements;
  }
  std::map<std::string, int> indices;
  std::vector<tinyobj::material_t> materials;
  std::string messages;
  tinyobj::LoadMtl(&indices, &materials, &text, &messages, &messages);
  return materials;
}

// NaN becomes `low`.
float Clamp(float value, float low = 0, float high = 1) {
  return value > low ? std::min(value, high) : low;
}

Float3 ClampColor(const float* color, float high = 1) {
  return {Clamp(color[0], 0, high), Clamp(color[1], 0, high), Clamp(color[2], 0, high)};
}

// The formulas for roughness and specular invert those of Blender's exporter.
PbrMaterial ConvertFactors(const tinyobj::material_t& mtl) {
  PbrMaterial material = {.name = mtl.name, .base_color = ClampColor(mtl.diffuse)};
  const Float3 specular = ClampColor(mtl.specular);
  material.metallic = Clamp(mtl.metallic);
  material.roughness =
      mtl.roughness >= 0 ? Clamp(mtl.roughness) : 1 - std::sqrt(Clamp(mtl.shininess / 1000));
  material.specular = mtl.illum < 2 ? 0 : Clamp(2 * std::ranges::max(specular));
  material.emission = ClampColor(mtl.emission, kMaxCoordinate);
  material.clearcoat = Clamp(mtl.clearcoat_thickness);
  material.clearcoat_roughness = Clamp(mtl.clearcoat_roughness);
  material.normal_scale = Clamp(mtl.bump_texopt.bump_multiplier, 0, 100);
  if (mtl.ior > 1) material.ior = Clamp(mtl.ior, 1, 10);

  const bool is_mirror = (mtl.illum == 3 || mtl.illum == 5) &&
                         std::ranges::max(specular) > 2 * std::ranges::max(material.base_color);
  const bool is_glass = (mtl.illum == 6 || mtl.illum == 7) && mtl.ior > 1;
  if (is_mirror) {
    material.base_color = specular;
    material.metallic = 1;
  } else if (is_glass) {
    material.base_color = {1, 1, 1};
    material.transmission = material.specular = 1;
    material.has_volume = true;
  }
  if (!is_glass) material.alpha = Clamp(mtl.dissolve);
  if (material.alpha < 1) material.alpha_mode = AlphaMode::kBlend;
  return material;
}

TextureBinding ConvertOptions(const tinyobj::texture_option_t& options) {
  const auto limit = [](float value) { return Clamp(value, -kMaxCoordinate, kMaxCoordinate); };
  const WrapMode wrap = options.clamp ? WrapMode::kClamp : WrapMode::kRepeat;
  return {.uv_transform = {{{limit(options.scale[0]), 0, limit(options.origin_offset[0])},
                            {0, limit(options.scale[1]), limit(options.origin_offset[1])}}},
          .wrap_u = wrap,
          .wrap_v = wrap};
}

struct TextureMap {
  TextureSlot slot;
  std::array<std::string, 4> channel_files;
  tinyobj::texture_option_t options;
};

std::array<TextureMap, 4> ListTextureMaps(const tinyobj::material_t& mtl) {
  const std::string& diffuse = mtl.diffuse_texname;
  const std::string& emissive = mtl.emissive_texname;
  const bool has_norm = !mtl.normal_texname.empty();
  const std::string& normal = has_norm ? mtl.normal_texname : mtl.bump_texname;
  return {{{TextureSlot::kBaseColor,
            {diffuse, diffuse, diffuse, mtl.alpha_texname},
            diffuse.empty() ? mtl.alpha_texopt : mtl.diffuse_texopt},
           {TextureSlot::kMetallicRoughness,
            {"", mtl.roughness_texname, mtl.metallic_texname, ""},
            mtl.roughness_texname.empty() ? mtl.metallic_texopt : mtl.roughness_texopt},
           {TextureSlot::kNormal,
            {normal, normal, normal, ""},
            has_norm ? mtl.normal_texopt : mtl.bump_texopt},
           {TextureSlot::kEmission, {emissive, emissive, emissive, ""}, mtl.emissive_texopt}}};
}

// A map replaces the factor that glTF would multiply it by. `names` are those that were read.
void ResetFactors(TextureSlot slot, const std::array<std::string, 4>& names,
                  PbrMaterial& material) {
  if (slot == TextureSlot::kBaseColor) {
    if (!names[0].empty()) material.base_color = {1, 1, 1};
    if (!names[3].empty()) {
      material.alpha = 1;
      material.alpha_mode = AlphaMode::kBlend;
    }
  } else if (slot == TextureSlot::kMetallicRoughness) {
    if (!names[1].empty()) material.roughness = 1;
    if (!names[2].empty()) material.metallic = 1;
  } else if (slot == TextureSlot::kEmission && material.emission == Float3{}) {
    material.emission = {1, 1, 1};
  }
}

}  // namespace

absl::StatusOr<bool> MtlLibrary::ReadFileIfPresent(std::string_view spelling) {
  const auto [entry, is_new] = files_.try_emplace(std::string(spelling));
  std::optional<ReferencedFile>& file = entry->second;
  if (!is_new) return file.has_value();
  ASSIGN_OR_RETURN(file, ReadReferencedFile(read_file_, "", spelling));
  if (!file) return false;
  if (text::IsUtf16(*file->file.contents)) {
    return InvalidArgumentError("\"{}\": {}", file->name, text::kNotUtf8Message);
  }
  for (const tinyobj::material_t& material : ParseMtl(*file->file.contents)) {
    if (material.name.empty()) continue;
    definitions_.try_emplace(material.name, Definition{material, GetDirectory(file->name)});
  }
  return true;
}

// The standard separates names with spaces, but exporters write one name that contains spaces.
absl::Status MtlLibrary::ReadFiles(std::string_view arguments) {
  ASSIGN_OR_RETURN(const bool is_single_name, ReadFileIfPresent(arguments));
  if (is_single_name) return absl::OkStatus();
  std::vector<std::string> missing_names;
  bool has_file = false;
  TextScanner scanner(arguments);
  for (std::string_view name = scanner.ReadToken(); !name.empty(); name = scanner.ReadToken()) {
    ASSIGN_OR_RETURN(const bool is_present, ReadFileIfPresent(name));
    has_file |= is_present;
    if (!is_present) missing_names.emplace_back(name);
  }
  if (!has_file) missing_names = {std::string(arguments)};
  missing_names_.insert(missing_names_.end(), missing_names.begin(), missing_names.end());
  return absl::OkStatus();
}

absl::Status MtlLibrary::ReadAllTextures() const {
  std::set<std::pair<std::string, std::string>> references;
  for (const auto& [material_name, definition] : definitions_) {
    for (const TextureMap& map : ListTextureMaps(definition.parameters)) {
      for (const std::string& name : map.channel_files)
        references.emplace(definition.directory, name);
    }
  }
  for (const auto& [directory, name] : references) {
    RETURN_IF_ERROR(ReadReferencedFile(read_file_, directory, name).status());
  }
  return absl::OkStatus();
}

void MtlLibrary::AddInputs(ModelBuilder& builder) const {
  for (const auto& [spelling, file] : files_) {
    if (file) builder.AddInput(file->file);
  }
  for (const std::string& name : missing_names_) {
    builder.AddWarning(fmt::format("cannot find the material library {}; its materials are gray",
                                   QuoteExcerpt(name)));
  }
}

bool MtlLibrary::HasTexture(const std::string& name) const {
  const auto found = definitions_.find(name);
  return found != definitions_.end() && !found->second.parameters.diffuse_texname.empty();
}

absl::StatusOr<uint32_t> MtlLibrary::AddMaterial(const std::string& name, bool has_vertex_colors,
                                                 ModelBuilder& builder) {
  const auto [entry, is_new] = material_indices_.try_emplace({name, has_vertex_colors});
  if (!is_new) return entry->second;
  if (const auto found = definitions_.find(name); found != definitions_.end()) {
    ASSIGN_OR_RETURN(entry->second, ConvertMaterial(found->second, has_vertex_colors, builder));
    return entry->second;
  }
  if (!name.empty() && missing_names_.empty()) {
    builder.AddWarning(fmt::format("the material {} is not defined", QuoteExcerpt(name)));
  }
  PbrMaterial material = CreateDefaultMaterial(has_vertex_colors);
  if (!name.empty()) material.name = name;
  return entry->second = builder.AddMaterial(std::move(material));
}

absl::StatusOr<uint32_t> MtlLibrary::ConvertMaterial(const Definition& definition,
                                                     bool has_vertex_colors,
                                                     ModelBuilder& builder) {
  PbrMaterial material = ConvertFactors(definition.parameters);
  if (has_vertex_colors) material.base_color = {1, 1, 1};
  ModelBuilder::ImagesBySlot images;
  for (const TextureMap& map : ListTextureMaps(definition.parameters)) {
    ChannelFiles names;
    for (size_t channel = 0; channel < names.size(); ++channel) {
      ASSIGN_OR_RETURN(names[channel],
                       ReadTexture(definition.directory, map.channel_files[channel], builder));
    }
    if (names == ChannelFiles()) continue;
    ASSIGN_OR_RETURN(images[map.slot], AddImage(names, builder));
    material.GetTexture(map.slot) = ConvertOptions(map.options);
    ResetFactors(map.slot, names, material);
  }
  return builder.AddMaterial(std::move(material), std::move(images));
}

absl::StatusOr<std::string> MtlLibrary::ReadTexture(const std::string& directory,
                                                    const std::string& spelling,
                                                    ModelBuilder& builder) {
  const auto [entry, is_new] = texture_names_.try_emplace({directory, spelling});
  if (!is_new || spelling.empty()) return entry->second;
  ASSIGN_OR_RETURN(const std::optional<ReferencedFile> texture,
                   ReadTextureFile(directory, spelling, builder));
  if (!texture) return "";
  texture_files_[texture->name] = texture->file;
  return entry->second = texture->name;
}

absl::StatusOr<uint32_t> MtlLibrary::AddImage(const ChannelFiles& names, ModelBuilder& builder) {
  const auto [entry, is_new] = image_indices_.try_emplace(names);
  if (!is_new) return entry->second;
  std::array<std::string_view, 4> files;
  for (size_t channel = 0; channel < names.size(); ++channel) {
    if (!names[channel].empty()) files[channel] = *texture_files_[names[channel]].contents;
  }
  const std::string label = std::ranges::max(names);
  std::string contents(files[0]);
  if (names[0].empty() || (!names[3].empty() && names[3] != names[0])) {
    absl::StatusOr<std::string> packed = PackChannels(files, builder.GetRemainingTextureBytes());
    RETURN_IF_ERROR(AddContext(packed.status(), "the texture \"{}\" or its other channels", label));
    contents = *std::move(packed);
  }
  ASSIGN_OR_RETURN(entry->second, builder.AddImage(label, std::move(contents)));
  return entry->second;
}

}  // namespace tessera::model
