#pragma once
#include <optional>
#include <string>

#include "backends/backend.hpp"
#include "roofline/energy.hpp"

namespace ridgebench {

/// Gives one device's records, which must have a time, their watts.
class Wattage {
 public:
  /// `tdp_w` replaces the device's own rating, and its activity model.
  Wattage(const Backend& backend, const Roofs& roofs, std::optional<double> tdp_w);

  /// From the activity model, if the device has the figures for one.
  void add_modelled(Record& record, const Activity& activity) const;

  /// From the device's counter, or else a note on why not. The first call also meters idle watts.
  void add_metered(Record& record, Launcher& launcher, Seconds window);

  /// Comes last: the TDP, as the only basis or as the second. Without any watts, a note.
  void add_rated(Record& record) const;

 private:
  PowerScope scope_;
  std::optional<double> tdp_w_;
  std::optional<EnergyModel> model_;
  std::string meter_;  ///< What the device has in the way of one, as a clause.
  std::optional<double> idle_w_;
};

}  // namespace ridgebench
