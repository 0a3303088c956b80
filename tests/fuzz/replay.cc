// Replaces libFuzzer's main() in ordinary builds: runs the target on each file in a directory.
// Fails if a .txtpb file is not a valid text input, which the target would read as binary.
//
//   fuzz_TARGET INPUT_DIRECTORY

#include <fmt/core.h>

#include <filesystem>

#include "common/system/file_io.h"
#include "tests/fuzz/message.h"
#include "tests/fuzz/target.h"

// The default for targets whose input is not a message.
[[gnu::weak]] std::unique_ptr<google::protobuf::Message> tessera::fuzz::CreateMessage() {
  return nullptr;
}

// NOLINTNEXTLINE(bugprone-exception-escape): an uncaught exception correctly fails the test.
int main(int argc, char** argv) {
  TESSERA_CHECK(argc == 2 && !std::filesystem::is_empty(argv[1]));
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(argv[1])) {
    fmt::print(stderr, "{}\n", path.string());
    const std::string input = tessera::sys::ReadFile(path, size_t{1} << 20).value();
    if (path.extension() == ".txtpb" && !tessera::fuzz::ParseTextInput(input)) {
      fmt::print(stderr, "{}: error: expected a \"# \" comment, then a message in text format\n",
                 path.string());
      return 1;
    }
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
  }
}
