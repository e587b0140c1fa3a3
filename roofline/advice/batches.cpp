#include "roofline/advice/batches.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

constexpr Count kLargestBatch = 256;
/// Distinct layers over all the other batches: about a second of work for each emulator.
constexpr Count kMostPredictions = 2000;
/// All layers over those batches. Each is read again, and gets a record on every device.
constexpr Count kMostLayers = 20000;

/// "12,345"
std::string with_commas(Count value) {
  std::string text = std::to_string(value);
  for (Count at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, 1, ',');
  return text;
}

}  // namespace

BatchChoice other_batches(const Network& network, Count asked, Count step) {
  std::vector<Count> wanted;
  for (Count batch = step; batch <= std::max(kLargestBatch, product({4, asked}));
       batch = product({2, batch})) {
    if (batch != asked) wanted.push_back(batch);
  }
  const Count layers = std::ssize(network.layers);
  const Count to_predict = kMostPredictions / std::max<Count>(1, network.distinct_layers);
  const Count to_read = kMostLayers / std::max<Count>(1, layers);
  const Count tried = std::min<Count>({to_predict, to_read, std::ssize(wanted)});

  BatchChoice choice;
  // They are evenly spread, and include the largest.
  for (Count i = 1; i <= tried; ++i)
    choice.batches.push_back(wanted[std::ssize(wanted) * i / tried - 1]);
  if (step > 1 && tried > 0) {
    choice.notes.push_back(
        concat("Its batch is fixed at ", step, ", so only multiples of that are tried."));
  }
  if (tried < std::ssize(wanted)) {
    const std::string size = to_read < to_predict
                                 ? with_commas(layers)
                                 : with_commas(network.distinct_layers) + " distinct";
    choice.notes.push_back(concat("It has ", size, " layers, so ", tried > 0 ? "fewer" : "no",
                                  " other batches are tried; --batch takes any."));
  }
  return choice;
}

}  // namespace ridgebench::advice
