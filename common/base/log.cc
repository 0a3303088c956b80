#include "common/base/log.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

#include <memory>
#include <mutex>

#include "common/base/escape.h"
#include "common/base/standard_streams.h"

namespace tessera {
namespace {

// Prints each record as one line, with its control characters escaped.
class EscapingSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& record) override {
    spdlog::memory_buf_t line;
    formatter_->format(record, line);
    PrintDiagnostic(EscapeControlCharacters({line.data(), line.size()}));
  }
  void flush_() override {}
};

}  // namespace

void LogToStandardError(bool quiet) {
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("tessera", std::make_shared<EscapingSink>()));
  spdlog::set_formatter(std::make_unique<spdlog::pattern_formatter>(
      "%Y-%m-%d %H:%M:%S %l: %v", spdlog::pattern_time_type::local, /*eol=*/""));
  spdlog::set_level(quiet ? spdlog::level::err : spdlog::level::info);
}

}  // namespace tessera
