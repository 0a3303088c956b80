// The contents of a file that a program reads, for one frame. The main function captures one value
// for each, so that surface functions reach them as they reach any other variable.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "common/gml/vm/bytecode.h"

namespace tessera::image {
struct Texture;
}
namespace tessera::model {
struct PosedModel;
}

namespace tessera::gml {

struct FileValue {
  using Texture = std::shared_ptr<const image::Texture>;
  using Model = std::shared_ptr<const model::PosedModel>;
  using Column = std::shared_ptr<const std::vector<double>>;

  std::variant<Texture, Model, Column> contents;
  SourceOffset source_offset = 0;  // of the file name
};

}  // namespace tessera::gml
