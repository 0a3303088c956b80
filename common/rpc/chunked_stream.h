// Transfers a byte string of any size as a sequence of gRPC messages, each with at most kChunkBytes
// of data and a flag that marks the last.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/rpc/transport.h"

namespace tessera::rpc {

// Calls `write_chunk` for each chunk of `bytes` in order, and stops early if it returns false. An
// empty string is written as one empty chunk.
inline void WriteChunks(std::string_view bytes,
                        absl::FunctionRef<bool(std::string data, bool is_last)> write_chunk) {
  for (size_t offset = 0;; offset += kChunkBytes) {
    const bool is_last = offset + kChunkBytes >= bytes.size();
    if (!write_chunk(std::string(bytes.substr(offset, kChunkBytes)), is_last) || is_last) return;
  }
}

// Concatenates the chunks that WriteChunks produced.
class ChunkAssembler {
 public:
  // Appends `data`. If `is_last` is set, returns the complete string and resets the assembler.
  std::optional<std::string> AddChunk(std::string_view data, bool is_last) {
    buffer_ += data;
    if (!is_last) return std::nullopt;
    return std::exchange(buffer_, {});
  }

  size_t buffered_bytes() const { return buffer_.size(); }

 private:
  std::string buffer_;
};

}  // namespace tessera::rpc
