#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/graph.hpp"

namespace ridgebench {

struct CatalogEntry {
  std::string name;
  std::string suite;
  std::string description;  ///< What it is, and where its definition is published.
  Count batch;              ///< The default.
  Graph (*build)(Count batch);
  std::string weights_of{};  ///< Another entry whose weights it uses.
};

[[nodiscard]] const std::vector<CatalogEntry>& catalog();

/// The graphs that a catalog name, a suite or a layer's text form stands for. `batch` sets the
/// batch of a catalog network, and multiplies that of a layer.
[[nodiscard]] std::vector<Graph> find_graphs(std::string_view text,
                                             std::optional<Count> batch = std::nullopt);

}  // namespace ridgebench
