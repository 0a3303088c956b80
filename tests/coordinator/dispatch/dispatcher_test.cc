#include "coordinator/dispatch/dispatcher.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "coordinator/job/evaluator.h"
#include "tests/support/gml.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

struct RecordingConnection : dispatch::WorkerConnection {
  void SendScene(std::shared_ptr<const job::HashedScene> scene) override {
    resident_digests.insert(scene->digest());
    max_resident_count = std::max(max_resident_count, resident_digests.size());
  }
  void EvictScene(const std::string& digest) override { resident_digests.erase(digest); }
  void SendBatch(proto::Batch batch) override { batches.push_back(std::move(batch)); }
  void CancelBatch(uint64_t batch_id) override { cancelled_batch_ids.insert(batch_id); }
  void SendPing() override {}

  std::set<std::string> resident_digests;
  size_t max_resident_count = 0;
  std::deque<proto::Batch> batches;
  std::set<uint64_t> cancelled_batch_ids;
};

// Returns a result that is valid without any strips.
proto::BatchResult MakeErrorResult(const proto::Batch& batch) {
  proto::BatchResult result;
  result.set_id(batch.id());
  result.set_error("mock error");
  return result;
}

// A dispatcher with one job and one single-threaded worker.
class DispatcherTest : public testing::Test {
 protected:
  DispatcherTest() {
    proto::Hello hello;
    hello.set_thread_count(1);
    worker_id_ = dispatcher_.AddWorker(hello, "", connection_);
  }

  // Adds an image of 64x48 pixels, whose scene depends on `frame`.
  void AddImage(int frame) {
    const proto::JobOptions options;
    dispatcher_.AddImage(job_id_,
                         std::make_shared<job::RenderRequest>(
                             **job::Evaluator(*program_, options, {frame}).EvaluateNextRequest()),
                         32, [this](const image::Rect& rect, const auto&, const auto&) {
                           delivered_pixel_count_ += rect.area();
                         });
  }

  const std::unique_ptr<gml::Program> program_ = CompileGml(MakeMovingSphereScene()).value();
  RecordingConnection connection_;
  dispatch::Dispatcher dispatcher_;
  const schedule::JobId job_id_ = dispatcher_.AddJob();
  schedule::WorkerId worker_id_;
  int64_t delivered_pixel_count_ = 0;
};

TEST_F(DispatcherTest, LimitsResidentScenesAndKeepsThoseInUse) {
  for (int frame = 0; frame < 40; ++frame) AddImage(frame);
  for (; !connection_.batches.empty(); connection_.batches.pop_front()) {
    const proto::Batch& batch = connection_.batches.front();
    EXPECT_TRUE(connection_.resident_digests.contains(batch.scene_digest()));
    ASSERT_TRUE(dispatcher_.HandleBatchResult(worker_id_, MakeErrorResult(batch)).ok());
  }
  EXPECT_EQ(delivered_pixel_count_, 40 * 64 * 48);
  EXPECT_EQ(connection_.max_resident_count, 8);
}

TEST_F(DispatcherTest, IgnoresResultFromRemovedWorker) {
  AddImage(0);
  ASSERT_GE(connection_.batches.size(), 2);
  const proto::BatchResult first_result = MakeErrorResult(connection_.batches[0]);
  const proto::BatchResult second_result = MakeErrorResult(connection_.batches[1]);
  ASSERT_TRUE(dispatcher_.HandleBatchResult(worker_id_, first_result).ok());
  ASSERT_EQ(dispatcher_.stats().batch_count, 1);
  const int64_t first_pixel_count = delivered_pixel_count_;

  dispatcher_.RemoveWorker(worker_id_, absl::OkStatus());
  EXPECT_TRUE(dispatcher_.HandleBatchResult(worker_id_, second_result).ok());
  EXPECT_EQ(dispatcher_.stats().batch_count, 1);
  EXPECT_EQ(delivered_pixel_count_, first_pixel_count);
}

TEST_F(DispatcherTest, NamesCauseOfInvalidResult) {
  AddImage(0);
  const proto::Batch batch = connection_.batches.front();
  proto::BatchResult result;
  result.set_id(batch.id());
  const auto get_error = [&] {
    return GetMessage(dispatcher_.HandleBatchResult(worker_id_, result));
  };

  EXPECT_EQ(get_error(),
            fmt::format("invalid result for batch {}: it has 0 strips, expected 1", batch.id()));
  result.add_strips()->set_data("x");
  EXPECT_THAT(get_error(), EndsWith(fmt::format("strip 0 has 1 bytes, expected {}",
                                                3 * batch.width() * batch.height())));
  result.mutable_strips(0)->set_compressed(true);
  EXPECT_THAT(get_error(), HasSubstr("strip 0 is not zstd data"));
  result.mutable_shader_failure()->set_shader_index(1000);
  EXPECT_THAT(get_error(), HasSubstr("shader index 1000 is out of range"));
  result.mutable_diagnostics()->set_solid_containing_camera(1000);
  EXPECT_THAT(get_error(), HasSubstr("solid index 1000 is out of range"));
  EXPECT_EQ(delivered_pixel_count_, 0);
}

}  // namespace
}  // namespace tessera::test
