// Overlapping instances can put 2^60 primitives in the path of one ray. So each query counts its
// leaf tests, and once it exceeds the limit, it and all later queries skip instances. Deeply nested
// differences can take seconds for one query too, so a stop request makes queries skip both.
#pragma once

#include <cstdint>
#include <stop_token>

namespace tessera::kernel {

class TraversalBudget {
 public:
  // `stop_token` may be null, and must otherwise outlive the queries.
  explicit TraversalBudget(int64_t max_leaf_tests = 0, const std::stop_token* stop_token = nullptr)
      : max_leaf_tests_(max_leaf_tests), stop_token_(stop_token) {}

  void BeginQuery() {
    if (!is_exceeded()) leaf_test_count_ = 0;
  }
  void CountLeafTests(int64_t count) { leaf_test_count_ += count; }
  bool is_exceeded() const { return leaf_test_count_ > max_leaf_tests_; }
  bool is_stop_requested() const { return stop_token_ != nullptr && stop_token_->stop_requested(); }
  bool skips_instances() const { return is_exceeded() || is_stop_requested(); }

 private:
  int64_t max_leaf_tests_;
  const std::stop_token* stop_token_;
  int64_t leaf_test_count_ = 0;
};

}  // namespace tessera::kernel
