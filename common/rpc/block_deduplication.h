// Sends each block of a byte string only if the receiver does not have it from a recent string. The
// scenes of consecutive frames differ in few blocks, such as that of the camera.
//
// The receiver stores blocks in numbered slots, which the sender assigns in FIFO order.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "proto/worker.pb.h"

namespace tessera::rpc {

inline constexpr size_t kBlockBytes = size_t{32} << 10;

struct CompressedBlock {
  std::string digest;
  std::string data;
};

// Splits `bytes` into blocks of kBlockBytes, and appends them to `blocks`.
void AppendBlocks(std::string_view bytes, std::vector<CompressedBlock>& blocks);

class BlockEncoder {
 public:
  // Raises the number of slots to suit strings of `block_count` blocks, up to a fixed limit.
  void ReserveSlots(size_t block_count);
  // The results must be passed to one BlockDecoder, in order.
  proto::Block EncodeBlock(const CompressedBlock& block);

 private:
  size_t max_slot_count_ = 256;
  std::vector<std::string> digests_;  // indexed by slot
  absl::flat_hash_map<std::string, uint32_t> slots_by_digest_;
  uint32_t next_slot_ = 0;
};

class BlockDecoder {
 public:
  // Returns the decompressed contents of `block`, or kDataLoss if it is malformed.
  absl::StatusOr<std::string> DecodeBlock(const proto::Block& block);

 private:
  std::vector<std::string> compressed_blocks_;  // indexed by slot
};

}  // namespace tessera::rpc
