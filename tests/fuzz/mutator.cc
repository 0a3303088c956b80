// A libFuzzer mutator that changes one field of a protobuf message at a time. The parser would
// reject most byte-level mutations.

#include <google/protobuf/reflection.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "tests/fuzz/message.h"
#include "tests/fuzz/target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tessera::fuzz {
namespace {

namespace pb = google::protobuf;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  // Returns a random integer in [0, end).
  size_t GenerateIndex(size_t end) { return random_() % end; }

  void MutateRandomField(pb::Message& root) {
    std::vector<FieldRef> field_refs;
    CollectFields(root, field_refs);
    const FieldRef field_ref = field_refs[GenerateIndex(field_refs.size())];
    using Field = pb::FieldDescriptor;
    using pb::Reflection;
    switch (field_ref.field->cpp_type()) {
      case Field::CPPTYPE_BOOL:
        return MutateField(field_ref, &Reflection::GetBool, &Reflection::SetBool);
      case Field::CPPTYPE_ENUM:
        return MutateField(field_ref, &Reflection::GetEnumValue, &Reflection::SetEnumValue);
      case Field::CPPTYPE_UINT32:
        return MutateField(field_ref, &Reflection::GetUInt32, &Reflection::SetUInt32);
      case Field::CPPTYPE_INT64:
        return MutateField(field_ref, &Reflection::GetInt64, &Reflection::SetInt64);
      case Field::CPPTYPE_UINT64:
        return MutateField(field_ref, &Reflection::GetUInt64, &Reflection::SetUInt64);
      case Field::CPPTYPE_DOUBLE:
        return MutateField(field_ref, &Reflection::GetDouble, &Reflection::SetDouble);
      case Field::CPPTYPE_STRING:
        return MutateField(field_ref, &Reflection::GetString, &Reflection::SetString);
      default:
        return AddOrRemoveMessage(field_ref);
    }
  }

 private:
  struct FieldRef {
    pb::Message* message;
    const pb::FieldDescriptor* field;
  };
  template <typename T>
  using Getter = T (pb::Reflection::*)(const pb::Message&, const pb::FieldDescriptor*) const;
  template <typename T>
  using Setter = void (pb::Reflection::*)(pb::Message*, const pb::FieldDescriptor*, T) const;

  // Appends the fields of `message` and its submessages to `field_refs`. A repeated field is
  // appended several times, so that it is selected more often.
  static void CollectFields(pb::Message& message, std::vector<FieldRef>& field_refs) {
    const pb::Reflection& reflection = *message.GetReflection();
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
      const pb::FieldDescriptor* const field = message.GetDescriptor()->field(i);
      const int size = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
      field_refs.insert(field_refs.end(), 1 + std::min(size, 24), {&message, field});
      if (field->message_type() == nullptr) continue;
      for (int item = 0; item < size; ++item)
        CollectFields(*reflection.MutableRepeatedMessage(&message, field, item), field_refs);
      if (!field->is_repeated() && reflection.HasField(message, field))
        CollectFields(*reflection.MutableMessage(&message, field), field_refs);
    }
  }

  void AddOrRemoveMessage(const FieldRef& field_ref) {
    const auto [message, field] = field_ref;
    const pb::Reflection& reflection = *message->GetReflection();
    const int size = field->is_repeated() ? reflection.FieldSize(*message, field) : 0;
    if (!field->is_repeated()) {
      if (reflection.HasField(*message, field)) return reflection.ClearField(message, field);
      reflection.MutableMessage(message, field);
    } else if (size > 0 && GenerateIndex(2) == 0) {
      reflection.SwapElements(message, field, GenerateIndex(size), size - 1);
      reflection.RemoveLast(message, field);
    } else {
      pb::Message& added = *reflection.AddMessage(message, field);
      if (size > 0)
        added.CopyFrom(reflection.GetRepeatedMessage(*message, field, GenerateIndex(size)));
    }
  }

  template <typename T>
  void MutateField(const FieldRef& field_ref, Getter<T> get, Setter<T> set) {
    const auto [message, field] = field_ref;
    const pb::Reflection& reflection = *message->GetReflection();
    if (!field->is_repeated())
      return (reflection.*set)(message, field, MutateValue((reflection.*get)(*message, field)));

    const auto list = reflection.GetMutableRepeatedFieldRef<T>(message, field);
    if (list.empty()) return list.Add(MutateValue(T{}));
    const size_t size = list.size();
    const size_t index = GenerateIndex(size);
    switch (GenerateIndex(8)) {
      case 0:  // Duplicate the last record. A record has up to 12 elements.
        for (size_t i = size - std::min(size, 1 + GenerateIndex(12)); i < size; ++i)
          list.Add(list.Get(i));
        return;
      case 1:
        for (size_t count = std::min(size, 1 + GenerateIndex(3)); count > 0; --count)
          list.RemoveLast();
        return;
      case 2:
        return list.Set(index, list.Get(GenerateIndex(size)));
      default:
        return list.Set(index, MutateValue(list.Get(index)));
    }
  }

  static bool MutateValue(bool value) { return !value; }

  double MutateValue(double value) {
    using Limits = std::numeric_limits<double>;
    static constexpr std::array kEdgeCases = {0.0,
                                              1.0,
                                              0.5,
                                              90.0,
                                              180.0,
                                              1e-9,
                                              1e18,
                                              1e-19,
                                              3e38,
                                              1e-45,
                                              1e154,
                                              1e-162,
                                              Limits::max(),
                                              Limits::denorm_min(),
                                              Limits::infinity(),
                                              Limits::quiet_NaN()};
    const double sign = GenerateIndex(2) == 0 ? 1 : -1;
    switch (GenerateIndex(4)) {
      case 0:
        return sign * kEdgeCases[GenerateIndex(kEdgeCases.size())];
      case 1:
        return value * std::pow(10, sign * static_cast<double>(GenerateIndex(40)));
      default:
        return value + sign * std::ldexp(1, 2 - static_cast<int>(GenerateIndex(24)));
    }
  }

  template <std::integral T>
  T MutateValue(T value) {
    switch (GenerateIndex(5)) {
      case 0:
        return static_cast<T>(static_cast<uint64_t>(value) + GenerateIndex(5) - 2);
      case 1:  // A GML operand may hold the bits of a real.
        return static_cast<T>(std::bit_cast<uint64_t>(MutateValue(1.0)));
      case 2:
        LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&value), sizeof(T), sizeof(T));
        return value;
      default:
        return static_cast<T>(GenerateIndex(size_t{4} << GenerateIndex(8)));
    }
  }

  // Preserves the length half of the time, because another field may depend on it.
  std::string MutateValue(std::string bytes) {
    const size_t size = bytes.size();
    if (size > 0 && GenerateIndex(2) == 0) {
      bytes[GenerateIndex(size)] = static_cast<char>(GenerateIndex(80));
      return bytes;
    }
    bytes.resize(size + 1 + GenerateIndex(16));
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    return bytes;
  }

  std::mt19937 random_;
};

}  // namespace
}  // namespace tessera::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  namespace fuzz = tessera::fuzz;
  const google::protobuf::LogSilencer log_silencer;  // Suppresses warnings about invalid UTF-8.
  fuzz::Mutator mutator(seed);
  const auto message = tessera::fuzz::CreateMessage();
  message->ParseFromString(tessera::fuzz::ToWireFormat(fuzz::AsString(data, size)));
  for (size_t count = 1 + mutator.GenerateIndex(2); count > 0; --count)
    mutator.MutateRandomField(*message);
  size = message->SerializeAsString().copy(reinterpret_cast<char*>(data), max_size);
  return mutator.GenerateIndex(16) == 0 ? LLVMFuzzerMutate(data, size, max_size) : size;
}
