#pragma once
#include "roofline/activity.hpp"
#include "roofline/roofs.hpp"

namespace ridgebench {

/// What a device does in a stretch of time.
struct Load {
  Activity activity;
  DType dtype = DType::f32;
  Seconds time;
};

/// The energy of one execution, by where it goes.
struct Joules {
  double idle = 0;
  double macs = 0;
  double vector = 0;
  double buffers = 0;
  double cache = 0;
  double dram = 0;
  double host_link = 0;
  double control = 0;  ///< Instructions, clocks and wires: what the published constants leave out.

  [[nodiscard]] double above_idle() const {
    return macs + vector + buffers + cache + dram + host_link + control;
  }
  [[nodiscard]] double total() const { return idle + above_idle(); }
};

/// Prices a prediction's activity. docs/energy.md gives the constants and the assumptions.
class EnergyModel {
 public:
  /// Whether the device has the parameters: its watts, its process, and the price of its DRAM.
  [[nodiscard]] static bool covers(const Device& device);

  /// The model in which `busy` draws the device's busy watts. The device must be covered.
  EnergyModel(const Device& device, Roofs roofs, const Load& busy);

  /// Never below the idle watts, and never above the TDP, or without one the busy watts.
  [[nodiscard]] Joules price(const Load& load) const;

  /// Sets the energy fields of a record that has a time, and its parts in `details`.
  void charge(Record& record, const Activity& activity) const;

 private:
  [[nodiscard]] Joules counted(const Load& load) const;
  [[nodiscard]] double busy_seconds(const Load& load) const;

  Roofs roofs_;
  PowerScope scope_;
  double process_nm_;
  double dram_pj_per_byte_;
  double most_w_;
  bool assumes_watts_;
  double idle_w_ = 0;
  double scale_ = 1;      ///< Below 1 where the constants alone would exceed the busy watts.
  double control_w_ = 0;  ///< While the device is fully busy.
};

}  // namespace ridgebench
