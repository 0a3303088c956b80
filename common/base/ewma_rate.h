// An exponentially weighted moving average of a rate, for samples at irregular intervals.
#pragma once

#include <cmath>

namespace tessera {

class EwmaRate {
 public:
  explicit EwmaRate(double time_constant_seconds) : time_constant_seconds_(time_constant_seconds) {}

  // Records that `amount` accumulated in the `elapsed_seconds` since the previous sample.
  void AddSample(double amount, double elapsed_seconds) {
    const double decay = std::exp(-elapsed_seconds / time_constant_seconds_);
    decayed_amount_ = decayed_amount_ * decay + amount;
    decayed_seconds_ = decayed_seconds_ * decay + time_constant_seconds_ * (1 - decay);
  }

  // Returns the rate after a further `idle_seconds` in which nothing accumulates.
  double GetRatePerSecond(double idle_seconds = 0) const {
    EwmaRate projected = *this;
    projected.AddSample(0, idle_seconds);
    return projected.decayed_seconds_ > 0 ? projected.decayed_amount_ / projected.decayed_seconds_
                                          : 0;
  }

 private:
  double time_constant_seconds_;
  double decayed_amount_ = 0;
  double decayed_seconds_ = 0;
};

}  // namespace tessera
