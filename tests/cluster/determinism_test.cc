// The output files are byte-identical however the work is distributed.

#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/cluster_fixture.h"
#include "tests/support/fake_worker.h"
#include "tests/support/scenes.h"
#include "worker/device/cpu/isa_dispatch.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

class Determinism : public ClusterFixture {
 protected:
  // Writes a scene.gml that renders one image in each format, and returns the expected digests.
  std::string WriteVariedScene() {
    temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.ppm") + MakeVariedScene("b.png") +
                                               MakeVariedScene("c.exr"));
    return RenderLocalDigests({"--threads", "1"});
  }
};

TEST_F(Determinism, IsIndependentOfThreadCountTileSizeAndIsa) {
  const std::string expected = WriteVariedScene();
  ASSERT_THAT(expected, HasSubstr("c.exr"));
  for (const char* thread_count : {"2", "5"}) {
    EXPECT_EQ(RenderLocalDigests({"--threads", thread_count}), expected) << thread_count;
  }
  for (const char* tile_size : {"1", "7", "16", "64", "1024"}) {
    EXPECT_EQ(RenderLocalDigests({"--tile", tile_size}), expected) << tile_size;
  }
  for (const device::SimdIsa& isa : device::ListSupportedIsas()) {
    EXPECT_EQ(RenderLocalDigests({"--simd", std::string(isa.name)}), expected) << isa.name;
  }
}

TEST_F(Determinism, IsIndependentOfLocalWorkerCount) {
  const std::string expected = WriteVariedScene();
  for (const char* worker_count : {"1", "2", "3"}) {
    EXPECT_EQ(RenderLocalDigests({"--local-workers", worker_count}), expected) << worker_count;
  }
}

TEST_F(Determinism, HoldsForWorkersWithDifferentIsas) {
  const std::string expected = WriteVariedScene();
  const std::vector<device::SimdIsa> isas = device::ListSupportedIsas();
  std::vector<std::unique_ptr<Process>> workers;
  for (const char* tile_size : {"32", "7", "64"}) {
    const std::string isa_name(isas[workers.size() % isas.size()].name);
    workers.push_back(StartWorker(tile_size, {"--simd", isa_name}));
    EXPECT_EQ(StartRender(tile_size, {"--tile", tile_size})->Wait().exit_code, 0);
    EXPECT_EQ(ListFileDigests(tile_size), expected);
  }
}

TEST_F(Determinism, HoldsWhenOnlyWorkerIsLostMidFrameAndReplaced) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.exr"));
  std::unique_ptr<Process> client;
  {
    proto::JoinFile join_file = ReadJoinFile("worker.json");
    std::optional<TcpFaultProxy> proxy(join_file.address());
    join_file.set_address(proxy->address());
    const HoldingWorker lost_worker(join_file, "lost",
                                    [](int batch_index, int) { return batch_index > 0; });
    ASSERT_TRUE(WaitUntil([&] { return FindWorker("lost").has_value(); }));
    client = StartRender("out");
    ASSERT_TRUE(WaitUntil([&] { return FindWorker("lost").value().pixels_traced() > 0; }));
    proxy.reset();  // Closes the connection abruptly, as SIGKILL would.
  }
  ASSERT_TRUE(client->WaitForStderr("waiting for a worker"));
  EXPECT_EQ(GetMetric("workers_lost_total"), 1);

  const auto replacement_worker = StartWorker("replacement");
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
}

TEST_F(Determinism, HoldsWhenOneOfThreeWorkersIsKilledWithBatchesInFlight) {
  temp_directory_.WriteFile("scene.gml", MakeVariedScene("a.png"));
  const std::array workers = {StartWorker("killed"), StartWorker("second"), StartWorker("third")};
  for (const auto& worker : workers) worker->SendSignal(SIGSTOP);
  const auto client = StartRender("out");
  ASSERT_TRUE(WaitUntil([&] { return IsWorkerBusy("killed"); }));
  workers[0]->SendSignal(SIGKILL);
  for (const auto& worker : workers) worker->SendSignal(SIGCONT);
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("out"), RenderLocalDigests());
}

TEST_F(Determinism, LastRenderCallWinsEvenIfItFinishesFirst) {
  temp_directory_.WriteFile("scene.gml",
                            MakeLongRunningScene(1) + "\n" + MakeSphereScene("long.ppm"));
  const auto client = StartRender("out");
  {
    const HoldingWorker holding_worker(ReadJoinFile("worker.json"), "holding",
                                       [](int, int image_width) { return image_width == 1; });
    ASSERT_TRUE(WaitUntil([&] { return GetMetric("pixels_total") == 24 * 18; }));
  }
  const auto worker = StartWorker("worker");
  EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_THAT(temp_directory_.ReadContents("out/long.ppm"), HasSubstr("\n24 18\n"));
}

TEST_F(Determinism, HoldsForConcurrentClients) {
  const std::string expected = WriteVariedScene();
  const std::array clients = {StartRender("first"), StartRender("second")};
  const auto worker = StartWorker("worker");
  for (const auto& client : clients) EXPECT_EQ(client->Wait().exit_code, 0);
  EXPECT_EQ(ListFileDigests("first"), expected);
  EXPECT_EQ(ListFileDigests("second"), expected);
}

}  // namespace
}  // namespace tessera::test
