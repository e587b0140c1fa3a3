#pragma once
#include <filesystem>
#include <optional>

#include "backends/backend.hpp"

namespace ridgebench {

/// Bytes that this process can still use: the least of what the system has available, its control
/// group's limit, and its address-space limit.
[[nodiscard]] double available_memory(const std::filesystem::path& root = "/");

/// The machine's memory in bytes, or its control group's limit if that is less.
[[nodiscard]] double total_memory(const std::filesystem::path& root = "/");

/// A refusal that names both sizes, if `bytes` is more than that.
[[nodiscard]] std::optional<Refusal> refuse_if_too_large(double bytes);

/// The same for a predicted device, against its `memory_gib`.
[[nodiscard]] std::optional<Refusal> refuse_if_too_large(double bytes, const Device& device);

}  // namespace ridgebench
