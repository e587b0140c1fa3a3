#pragma once
#include <optional>
#include <string>

#include "backends/backend.hpp"
#include "roofline/energy.hpp"

namespace ridgebench {

/// Adds power and energy to one device's records, which must have a time.
class Wattage {
 public:
  /// `tdp_w` replaces the device's own rating, and its activity model.
  Wattage(const Backend& backend, std::optional<double> tdp_w);

  /// From the activity model, if the device has the parameters for one.
  void add_modelled(Record& record, const Activity& activity) const;

  /// From the device's counter, or else a note on why not. The first call also meters idle watts.
  void add_metered(Record& record, Launcher& launcher, Seconds window);

  /// Call it last. It adds the TDP, as the only basis or as the second; or a note if no power is
  /// known.
  void add_rated(Record& record) const;

 private:
  PowerScope scope_;
  std::optional<double> tdp_w_;
  const EnergyModel* model_;
  std::string meter_;  ///< Describes its energy meter, or the lack of one, for notes.
  std::optional<double> idle_w_;
};

}  // namespace ridgebench
