#pragma once
#include <string>

#include "backends/backend.hpp"

namespace ridgebench::cuda {

/// What the kernels' plug-in exports as `ridgebench_cuda_plugin`.
struct Plugin {
  /// Throws std::runtime_error, with a message for the user, if that GPU cannot be used.
  std::unique_ptr<Backend> (*open)(Device device, int ordinal);
};

/// The address of `symbol` in the library `file`, which lies beside the binary that holds this code
/// and stays loaded. Throws std::runtime_error with the loader's message.
[[nodiscard]] const void* load_plugin(const std::string& file, const char* symbol);

}  // namespace ridgebench::cuda
