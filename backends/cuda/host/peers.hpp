#pragma once
#include "backends/cuda/host/job.hpp"

namespace ridgebench::cuda {

/// What a vendor library's plug-in exports as `ridgebench_cuda_peer`.
struct Peer {
  /// Adds plans to the job, or throws Unsupported.
  void (*plan)(Job& job);
  std::string (*version)();
};

/// "cublas" or "cudnn". Throws Unsupported if the build or the machine lacks it.
[[nodiscard]] const Peer& find_peer(const std::string& name);

}  // namespace ridgebench::cuda
