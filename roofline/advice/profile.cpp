#include "roofline/advice/profile.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>

namespace ridgebench::advice {
namespace {

constexpr std::size_t kMostShapes = 12;

/// For all executions of a layer; zero if it has no time.
double time_of(const Network& network, const Estimates& estimates, std::size_t i) {
  return estimates[i]->time_s.value_or(0) * real(network.layers[i].count);
}

}  // namespace

double summed_time_s(const Network& network, const Estimates& estimates) {
  double total = 0;
  for (std::size_t i = 0; i < estimates.size(); ++i) total += time_of(network, estimates, i);
  return total;
}

std::vector<LayerShape> costliest_shapes(const Network& network, const Estimates& estimates,
                                         double total_s) {
  std::vector<LayerShape> shapes;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    if (time_of(network, estimates, i) == 0) continue;
    const NetworkLayer& layer = network.layers[i];
    const auto [position, added] = positions.try_emplace(layer.text, shapes.size());
    if (added) shapes.push_back({.first = i, .layer = layer.text, .why = estimates[i]->why});
    LayerShape& shape = shapes[position->second];
    shape.names.push_back(layer.name);
    shape.time_s += time_of(network, estimates, i);
    shape.share = shape.time_s / total_s;
  }
  std::ranges::stable_sort(shapes, std::greater{}, &LayerShape::time_s);
  shapes.resize(std::min(shapes.size(), kMostShapes));
  return shapes;
}

Profile profile_of(std::string device, const Performance& run, const Network& network,
                   const Estimates& estimates) {
  using Share = std::pair<std::string, double>;
  ByName<double> shares;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const std::string_view kind = kind_of(network.layers[i].layer);
    const auto known = std::ranges::find(shares, kind, &Share::first);
    Share& share = known == shares.end() ? shares.emplace_back(kind, 0) : *known;
    share.second += time_of(network, estimates, i) / run.time_s;
  }
  if (run.dispatch_s > 0) shares.emplace_back("dispatch", run.dispatch_s / run.time_s);
  if (run.transfer_s > 0) shares.emplace_back("transfers", run.transfer_s / run.time_s);
  std::ranges::stable_sort(shares, std::greater{}, &Share::second);
  return {std::move(device), run.batch, std::move(shares),
          costliest_shapes(network, estimates, run.time_s)};
}

}  // namespace ridgebench::advice
