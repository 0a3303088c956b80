#include "common/rpc/block_deduplication.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/compression.h"
#include "common/base/sha256.h"

namespace tessera::rpc {
namespace {

constexpr size_t kMaxSlotCount = 8192;

}  // namespace

void AppendBlocks(std::string_view bytes, std::vector<CompressedBlock>& blocks) {
  for (size_t offset = 0; offset < bytes.size(); offset += kBlockBytes) {
    std::string data = Compress(bytes.substr(offset, kBlockBytes));
    std::string digest = ComputeSha256(data);
    blocks.push_back({std::move(digest), std::move(data)});
  }
}

void BlockEncoder::ReserveSlots(size_t block_count) {
  max_slot_count_ = std::clamp(2 * block_count, max_slot_count_, kMaxSlotCount);
}

proto::Block BlockEncoder::EncodeBlock(const CompressedBlock& block) {
  proto::Block message;
  if (const auto entry = slots_by_digest_.find(block.digest); entry != slots_by_digest_.end()) {
    message.set_slot(entry->second);
    return message;
  }
  if (digests_.size() < max_slot_count_) {
    message.set_slot(digests_.size());
    digests_.push_back(block.digest);
  } else {
    message.set_slot(std::exchange(next_slot_, (next_slot_ + 1) % digests_.size()));
    slots_by_digest_.erase(std::exchange(digests_[message.slot()], block.digest));
  }
  slots_by_digest_[block.digest] = message.slot();
  message.set_data(block.data);
  return message;
}

absl::StatusOr<std::string> BlockDecoder::DecodeBlock(const proto::Block& block) {
  if (block.slot() >= kMaxSlotCount) {
    return DataLossError("block slot {} is out of range", block.slot());
  }
  if (block.slot() >= compressed_blocks_.size()) compressed_blocks_.resize(block.slot() + 1);
  std::string& compressed = compressed_blocks_[block.slot()];
  if (!block.data().empty()) compressed = block.data();
  std::optional<std::string> bytes = Decompress(compressed, kBlockBytes);
  if (!bytes) return DataLossError("the block in slot {} is not zstd data", block.slot());
  return *std::move(bytes);
}

}  // namespace tessera::rpc
