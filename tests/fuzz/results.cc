// Fuzzes the coordinator's handling of batch results. The results pass through the dispatcher and
// a real job to the image encoder and the live preview. The job must end with an image or an error.

#include <google/protobuf/stubs/logging.h>

#include <thread>

#include "common/base/blocking_queue.h"
#include "common/image/render_settings.h"
#include "coordinator/execution/job_runner.h"
#include "coordinator/preview/live_preview.h"
#include "tests/fuzz/message.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/worker_responses.pb.h"
#include "tests/support/gml.h"

namespace tessera::fuzz {
namespace {

constexpr int kWidth = 24;
constexpr int kHeight = 36;

// Has a shader of each kind, one of which can fail, and more solids than bytes of source text.
constexpr const char* kProgram = R"({/v/u/f 1 f divi real u sqrt v point 1.0 0.0 1.0}/s
{/g/n n 0 eqi{s cube}{s cone n 1 subi g g apply union}if}/g
0.0 0.0 0.0 point[{}background]150 g g apply{1.0 0.0 1.0}paint 1 90.0 24 36 "a"render)";

class FaultyWorker : public dispatch::WorkerConnection {
 public:
  FaultyWorker(dispatch::Dispatcher& dispatcher, const image::PixelLayout& layout)
      : dispatcher_(dispatcher), layout_(layout) {
    Connect();
  }

  void SendScene(std::shared_ptr<const job::HashedScene> /*scene*/) override {}
  void EvictScene(const std::string& /*digest*/) override {}
  void SendBatch(proto::Batch batch) override { batches_.Push(std::move(batch)); }
  void CancelBatch(uint64_t /*batch_id*/) override {}
  void SendPing() override {}

  // Sends the responses in `input` until Stop(). A valid result follows each response, in case the
  // dispatcher ignored that response.
  void RunUntilStopped(const WorkerResponses& input) {
    auto response = input.responses().begin();
    while (const std::optional<proto::Batch> batch = batches_.Pop()) {
      if (response != input.responses().end()) SendResult(*response++, *batch);
      SendResult({}, *batch);
    }
  }
  void Stop() { batches_.Close(); }

 private:
  void Connect() {
    proto::Hello hello;
    hello.set_thread_count(1);
    worker_id_ = dispatcher_.AddWorker(hello, "", *this);
  }

  void SendResult(const WorkerResponse& response, const proto::Batch& batch) {
    proto::BatchResult result = response.result();
    result.set_id(result.id() + batch.id());
    if (!response.omit_strips()) AddValidStrips(batch, result);
    const absl::Status status = dispatcher_.HandleBatchResult(worker_id_, std::move(result));
    // Reconnect after an out-of-memory result too, to avoid the scheduler's backoff.
    if (status.ok() && !response.result().has_out_of_memory()) return;
    dispatcher_.RemoveWorker(worker_id_, status);
    Connect();
  }

  void AddValidStrips(const proto::Batch& batch, proto::BatchResult& result) const {
    const std::vector<image::Rect> strips = layout_.SplitIntoStrips(
        {static_cast<int>(batch.x()), static_cast<int>(batch.y()), static_cast<int>(batch.width()),
         static_cast<int>(batch.height())});
    for (size_t i = result.strips_size(); i < strips.size(); ++i) {
      const std::string pixels(layout_.GetByteCount(strips[i]), 'x');
      result.add_strips()->set_data(layout_.IsFullBand(strips[i]) ? layout_.EncodeBand(pixels)
                                                                  : pixels);
    }
  }

  dispatch::Dispatcher& dispatcher_;
  const image::PixelLayout& layout_;
  BlockingQueue<proto::Batch> batches_;
  schedule::WorkerId worker_id_ = 0;
};

void RunJobToCompletion(const execution::JobSpec& spec, dispatch::Dispatcher& dispatcher) {
  int outcome_count = 0;
  execution::RunJob(spec, dispatcher, dispatcher.AddJob(), [&](const proto::JobEvent& event) {
    if (event.has_warning()) CheckErrorMessage(event.warning());
    const absl::Status status =
        event.has_result() ? job::GetStatus(event.result()) : job::GetStatus(event.frame_end());
    if (!status.ok()) CheckErrorMessage(GetMessage(status));
    outcome_count += event.has_image_end() || !status.ok() ? 1 : 0;
    return job::EventAction::kContinue;
  });
  TESSERA_CHECK(outcome_count > 0);
}

void FuzzResults(const std::string& bytes) {
  const google::protobuf::LogSilencer log_silencer;  // Suppresses warnings about invalid UTF-8.
  WorkerResponses input;
  if (!input.ParseFromString(bytes) ||
      !image::ValidateSettings(input.settings(), kWidth, kHeight).ok())
    return;
  static const std::unique_ptr<gml::Program> program = test::CompileGml(kProgram).value();
  proto::JobOptions options;
  *options.mutable_settings() = input.settings();
  options.set_tile_size(input.tile_size());

  const job::RenderRequest request = test::EvaluateFirstRequest(kProgram, options);
  preview::LivePreview live_preview([](uint64_t) { return std::filesystem::path(); });
  live_preview.PollStatus();
  live_preview.UpdateActiveImages({}, preview::LivePreview::ActiveImage{0, 0, request, 0});

  dispatch::Dispatcher dispatcher;
  FaultyWorker worker(dispatcher, request.header.layout);
  const std::jthread worker_thread([&] { worker.RunUntilStopped(input); });
  RunJobToCompletion({*program, options, {}, &live_preview}, dispatcher);
  worker.Stop();
}

}  // namespace

std::unique_ptr<google::protobuf::Message> CreateMessage() {
  return std::make_unique<WorkerResponses>();
}

}  // namespace tessera::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tessera::fuzz::FuzzResults(tessera::fuzz::ToWireFormat(tessera::fuzz::AsString(data, size)));
  return 0;
}
