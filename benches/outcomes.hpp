#pragma once
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "benches/measurement.hpp"

// How each kind of answer fills in a record that so far describes only its layer and device.
namespace ridgebench {

[[nodiscard]] Record refused(Record record, std::string reason,
                             Status status = Status::unsupported);

void add_prediction(Record& record, const Backend& backend, const Request& request,
                    const Roofs& roofs, const Prediction& prediction);

/// Sets a measured record's time, and its place under these roofs, which may replace earlier ones.
void place_measured(Record& record, Seconds time, const Kernel& kernel, const Roofs& roofs);

/// `launcher` is that of the measurement's last round.
void add_measurement(Record& record, const Request& request, const Roofs& roofs,
                     const Measurement& measurement, const Launcher& launcher);

/// The record of a layer's fastest implementation. A failure is never hidden behind one that
/// worked.
[[nodiscard]] Record best_of(const std::vector<Record>& attempts);

}  // namespace ridgebench
