#include "coordinator/web/http_server.h"

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

#include "tests/support/process.h"
#include "tests/support/temp_directory.h"

namespace tessera::test {
namespace {

// The file is far larger than the socket buffers, so the server is still writing when the idle
// timeout has passed twice.
TEST(HttpServer, CompletesDownloadThatOutlastsIdleTimeout) {
  constexpr size_t kFileBytes = 60 << 20;
  const TempDirectory directory;
  directory.WriteFile("image", "");
  const std::filesystem::path path = directory.path() / "image";
  std::filesystem::resize_file(path, kFileBytes);
  const auto send_file = [&](const web::HttpRequest&, const web::ResponseCallback& respond) {
    respond({.file_path = path});
  };
  const auto server =
      web::HttpServer::Start("127.0.0.1:0",
                             {.is_token_valid = [](std::string_view) { return false; },
                              .public_routes = {{"GET /image", send_file}}},
                             std::chrono::seconds(1))
          .value();

  const Command curl = {"curl",
                        "-s",
                        "--noproxy",
                        "*",
                        "--limit-rate",
                        "20M",
                        "-o",
                        "/dev/null",
                        "-w",
                        "%{size_download}",
                        server->origin() + "/image"};
  EXPECT_EQ(RunCommand(directory, curl).out, std::to_string(kFileBytes));
}

}  // namespace
}  // namespace tessera::test
