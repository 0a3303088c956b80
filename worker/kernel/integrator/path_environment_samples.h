// The environment samples of one bounce. Each takes a chain of loads that miss the cache, but does
// not depend on its vertex. So each step is done for all the vertices, and their misses overlap.
#pragma once

#include "worker/kernel/light/light_sampler.h"
#include "worker/kernel/soa.h"

SIMD_BEGIN_TARGET();
namespace tessera::kernel::SIMD_NAMESPACE {

class EnvironmentSampleQueue {
 public:
  // Requests the samples for the vertices at `index`, from the uniform samples `u` and `v`.
  SIMD_INLINE void Request(int index, VFloat u, VFloat v) {
    requests_[request_count_++] = {{u, v, 0, 0}, index / kSimdWidth};
  }

  // Computes the requested samples.
  void Generate(const KernelEnvironment& environment) {
    for (int level = 0; level < environment.level_count; ++level) {
      for (int request = 0; request < request_count_; ++request)
        requests_[request].descent.Advance(environment, level);
    }
    for (int request = 0; request < request_count_; ++request) {
      const auto& [descent, packet] = requests_[request];
      samples_[packet] = descent.Finish(environment);
      if (environment.has_map()) PrefetchEnvironment(environment, samples_[packet].point);
    }
    request_count_ = 0;
  }

  SIMD_INLINE const EnvironmentSample& Get(int index) const { return samples_[index / kSimdWidth]; }

 private:
  struct PendingSample {
    QuadtreeDescent descent;
    int packet;
  };

  PerPacket<PendingSample> requests_;
  int request_count_ = 0;
  PerPacket<EnvironmentSample> samples_;
};

}  // namespace tessera::kernel::SIMD_NAMESPACE
SIMD_END_TARGET();
