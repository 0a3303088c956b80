#include "common/model/gltf/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "common/base/escape.h"
#include "common/model/formats/text_scanner.h"

namespace tessera::model::gltf {
namespace {

uint32_t ReadUint32(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  std::memcpy(&value, &bytes[offset], sizeof(value));
  return value;
}

// A percent sign that starts no escape stands for itself, as exporters that escape nothing intend.
std::string DecodePercentEscapes(std::string_view uri) {
  std::string decoded;
  for (size_t i = 0; i < uri.size(); ++i) {
    if (uri[i] == '%' && i + 2 < uri.size() && absl::ascii_isxdigit(uri[i + 1]) &&
        absl::ascii_isxdigit(uri[i + 2])) {
      decoded += absl::HexStringToBytes({&uri[i + 1], 2});
      i += 2;
    } else {
      decoded += uri[i];
    }
  }
  return decoded;
}

absl::StatusOr<ComponentType> GetComponentType(const JsonValue& object) {
  const JsonValue code = object["componentType"].Require();
  if (const std::optional<ComponentType> type = ToComponentType(code.GetSize())) return *type;
  return code.Fail("is {}, which is not a component type", code.GetSize());
}

// Returns 0 for the matrix types that no supported property has.
size_t GetComponentCount(std::string_view type) {
  if (type == "SCALAR") return 1;
  if (type == "VEC2" || type == "VEC3" || type == "VEC4") return type.back() - '0';
  return type == "MAT4" ? 16 : 0;
}

}  // namespace

absl::StatusOr<Container> ParseContainer(std::string_view contents) {
  if (!contents.starts_with("glTF")) return Container{contents};
  constexpr size_t kHeaderBytes = 12;
  constexpr size_t kChunkHeaderBytes = 8;
  if (contents.size() < kHeaderBytes)
    return InvalidArgumentError("the file ends within its header");
  if (const uint32_t version = ReadUint32(contents, 4); version != 2) {
    return InvalidArgumentError("it has glTF version {}; only version 2 is supported", version);
  }
  const size_t length = ReadUint32(contents, 8);
  if (length > contents.size()) {
    return InvalidArgumentError("the file is truncated: it has {} of {} bytes", contents.size(),
                                length);
  }
  Container container;
  for (size_t offset = kHeaderBytes; offset + kChunkHeaderBytes <= length;) {
    const size_t chunk_bytes = ReadUint32(contents, offset);
    const std::string_view type = contents.substr(offset + 4, 4);
    offset += kChunkHeaderBytes;
    if (chunk_bytes > length - offset) {
      return InvalidArgumentError("a chunk of {} bytes extends past the end of the file",
                                  chunk_bytes);
    }
    if (type == "JSON") container.json = contents.substr(offset, chunk_bytes);
    if (type.starts_with("BIN")) container.binary_chunk = contents.substr(offset, chunk_bytes);
    offset += chunk_bytes;
  }
  if (container.json.empty()) return InvalidArgumentError("it has no JSON chunk");
  return container;
}

bool IsDataUri(std::string_view uri) { return uri.starts_with("data:"); }

absl::StatusOr<InputFile> ReadUri(const JsonValue& uri, const ReadFileFunction& read_file) {
  const std::string_view text = uri.Require().GetString();
  if (!IsDataUri(text)) {
    std::string name = DecodePercentEscapes(text);
    std::ranges::replace(name, '\\', '/');
    if (name.empty() || ContainsControlCharacter(name)) return uri.Fail("is not a file name");
    return read_file(name);
  }
  constexpr std::string_view kMarker = ";base64,";
  const size_t marker_offset = text.find(kMarker);
  if (marker_offset == std::string_view::npos) return uri.Fail("is a data URI without base64");
  const std::string_view encoded = text.substr(marker_offset + kMarker.size());
  auto contents = std::make_shared<std::string>();
  if (!absl::Base64Unescape({encoded.data(), encoded.size()}, contents.get())) {
    return uri.Fail("is not valid base64");
  }
  return InputFile{std::move(contents)};
}

absl::Status Document::LoadBuffers() {
  for (const JsonValue& buffer : root_["buffers"].GetElements()) {
    const JsonValue uri = buffer["uri"];
    std::string_view data = binary_chunk_;
    if (uri.exists() || !buffers_.empty() || binary_chunk_.empty()) {
      InputFile& file = buffer_files_[uri.GetString()];
      if (file.contents == nullptr) {
        ASSIGN_OR_RETURN(file, ReadUri(uri, builder_.read_file()));
        if (!IsDataUri(uri.GetString())) builder_.AddInput(file);
      }
      data = *file.contents;
    }
    const size_t length = buffer["byteLength"].Require().GetSize();
    if (length > data.size()) {
      return buffer.Fail("is truncated: {} has {} of {} bytes",
                         uri.exists() ? QuoteExcerpt(uri.GetString()) : "the binary chunk",
                         data.size(), length);
    }
    buffers_.push_back(data.substr(0, length));
  }
  return status();
}

absl::StatusOr<std::string_view> Document::GetBufferView(const JsonValue& index) {
  const JsonValue view = index.Require().Dereference(root_["bufferViews"]);
  const std::optional<uint32_t> buffer_index = view["buffer"].Require().GetIndex(root_["buffers"]);
  const size_t offset = view["byteOffset"].GetSize();
  const size_t length = view["byteLength"].Require().GetSize();
  RETURN_IF_ERROR(status());
  const std::string_view buffer = buffers_[*buffer_index];
  if (offset + length > buffer.size()) {
    return view.Fail("ends at byte {} of a buffer of {} bytes", offset + length, buffer.size());
  }
  return buffer.substr(offset, length);
}

absl::StatusOr<StridedArray> Document::GetArray(const JsonValue& object, ComponentType type,
                                                size_t component_count, size_t count) {
  const JsonValue view_index = object["bufferView"];
  ASSIGN_OR_RETURN(const std::string_view view, GetBufferView(view_index));
  const size_t element_bytes = component_count * GetComponentBytes(type);
  const JsonValue stride_property = view_index.Dereference(root_["bufferViews"])["byteStride"];
  const size_t stride = stride_property.GetSize() == 0 ? element_bytes : stride_property.GetSize();
  if (stride < element_bytes || stride > 4096) {
    return stride_property.Fail("is {}, for elements of {} bytes", stride, element_bytes);
  }
  const size_t offset = object["byteOffset"].GetSize();
  if (offset + (count == 0 ? 0 : (count - 1) * stride + element_bytes) > view.size()) {
    return object.Fail("has {} elements, which do not fit in its buffer view of {} bytes", count,
                       view.size());
  }
  return StridedArray{view.data() + offset, stride, type};
}

absl::Status Document::ReadSparseProperties(const JsonValue& sparse, Accessor& accessor) {
  accessor.sparse_count = sparse["count"].Require().GetSize();
  const JsonValue indices = sparse["indices"].Require();
  ASSIGN_OR_RETURN(const ComponentType index_type, GetComponentType(indices));
  if (!IsUnsignedInteger(index_type)) return indices.Fail("are not unsigned integers");
  ASSIGN_OR_RETURN(accessor.sparse_indices,
                   GetArray(indices, index_type, 1, accessor.sparse_count));
  ASSIGN_OR_RETURN(accessor.sparse_values,
                   GetArray(sparse["values"], accessor.values.type, accessor.component_count,
                            accessor.sparse_count));
  for (size_t i = 0; i < accessor.sparse_count; ++i) {
    const uint32_t index = accessor.GetSparseIndex(i);
    if (index < accessor.count) continue;
    return indices.Fail("contain {}, but the accessor has {} elements", index, accessor.count);
  }
  return absl::OkStatus();
}

absl::StatusOr<Accessor> Document::GetAccessor(const JsonValue& index, size_t min_component_count,
                                               size_t max_component_count) {
  const JsonValue object = index.Require().Dereference(root_["accessors"]);
  const std::string_view type_name = object["type"].Require().GetString();
  Accessor accessor = {.count = object["count"].Require().GetSize(),
                       .component_count = GetComponentCount(type_name),
                       .is_normalized = object["normalized"].GetBool()};
  if (accessor.component_count < min_component_count ||
      accessor.component_count > max_component_count) {
    return index.Fail("cannot have the type {} of {}", QuoteExcerpt(type_name), object.path());
  }
  ASSIGN_OR_RETURN(accessor.values.type, GetComponentType(object));
  if (object["bufferView"].exists()) {
    ASSIGN_OR_RETURN(accessor.values, GetArray(object, accessor.values.type,
                                               accessor.component_count, accessor.count));
  }
  if (const JsonValue sparse = object["sparse"]; sparse.exists()) {
    RETURN_IF_ERROR(ReadSparseProperties(sparse, accessor));
  }
  RETURN_IF_ERROR(status());
  return accessor;
}

absl::StatusOr<std::vector<float>> Document::ReadFloats(const JsonValue& index,
                                                        size_t component_count) {
  ASSIGN_OR_RETURN(const Accessor accessor, GetAccessor(index, component_count, component_count));
  RETURN_IF_ERROR(builder_.ReserveMemory(accessor.count, component_count * sizeof(float)));
  std::vector<float> values(accessor.count * component_count);
  accessor.Read(0, accessor.count, values.data(), component_count);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    return index.Fail("contains NaN or infinity");
  }
  return values;
}

}  // namespace tessera::model::gltf
