#pragma once
#include <string>
#include <unordered_map>

#include "models/graph.hpp"

namespace ridgebench {

/// Joins graphs that run one after another, and pass nothing to each other.
class GraphList {
 public:
  explicit GraphList(std::string name) : graph_{.name = std::move(name)} {}

  /// Adds `part` to run `count` times. It keeps one set of weights, however often it is added.
  void append(const Graph& part, Count count);

  [[nodiscard]] const Graph& graph() const { return graph_; }

 private:
  Graph graph_;
  bool has_batch_ = false;
  std::unordered_map<std::string, TensorId> weights_;
};

}  // namespace ridgebench
