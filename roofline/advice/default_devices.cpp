#include "roofline/advice/default_devices.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "roofline/advice/stored.hpp"

namespace ridgebench::advice {
namespace {

/// "Tesla V100-SXM2" has "tesla", "v100" and "sxm2".
std::vector<std::string> lowercase_words(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) {
    return static_cast<char>(std::isalnum(c) != 0 || c == '_' ? std::tolower(c) : ' ');
  });
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool replaces_its_model(const Candidate& candidate,
                        std::span<const std::shared_ptr<const Network>> networks) {
  const auto is_timed = [&](const NetworkLayer& layer) {
    return candidate.stored->has_time_for(layer.text);
  };
  return candidate.device.provenance == Provenance::measured &&
         candidate.device.chip == Chip::gpu && !networks.empty() &&
         std::ranges::all_of(networks, [&](const auto& network) {
           return std::ranges::all_of(network->layers, is_timed);
         });
}

}  // namespace

DefaultDevices default_devices(std::span<const Device> built_in, std::span<const Candidate> stored,
                               std::span<const std::shared_ptr<const Network>> networks,
                               bool historic) {
  DefaultDevices found;
  for (const Device& device : built_in) {
    if (device.provenance != Provenance::measured && device.device_class != "core" &&
        (historic || !device.historic))
      found.names.push_back(device.name);
  }
  for (const Candidate& candidate : stored) {
    if (!replaces_its_model(candidate, networks)) continue;
    for (const std::string& model : lowercase_words(candidate.device.description)) {
      if (std::erase(found.names, model) == 0) continue;
      found.warnings.push_back(concat(candidate.device.name, " stands in for the model ", model,
                                      "; --device can name both"));
    }
  }
  for (const Candidate& candidate : stored) {
    const std::string& name = candidate.device.name;
    if (candidate.stored->has_any_time() && std::ranges::count(found.names, name) == 0)
      found.names.push_back(name);
  }
  return found;
}

}  // namespace ridgebench::advice
