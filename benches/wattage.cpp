#include "benches/wattage.hpp"

#include <algorithm>
#include <cmath>

#include "benches/metering.hpp"

namespace ridgebench {
namespace {

constexpr Seconds kLongestIdle{2};  // Twenty updates of the slowest counter.
constexpr double kSensorsAgree = 0.2;
constexpr double kNotableSlowdown = 1.1;

std::string meter_of(const Backend& backend) {
  if (backend.device().provenance != Provenance::measured) return "no watts are published";
  const auto context = backend.context();
  const auto meter = context.find("energy_meter");
  return meter == context.end() ? "the device has no energy counter"
                                : "its meter is " + meter->second;
}

/// The time to multiply the metered watts by. It is the sustained run's: at its power cap a chip
/// lowers its clock, and the timed runs are too short to reach the cap. But the sustained run keeps
/// its weights cached, so a cold layer uses its own time if that is longer.
double seconds_charged(const Record& record, double timed, double sustained) {
  return parse_cache(record.cache).cold() ? std::max(timed, sustained) : sustained;
}

void compare_with_sensor(Record& record, double counted, double sampled) {
  record.details["sampled_power_w"] = sampled;
  if (std::fabs(sampled - counted) <= kSensorsAgree * counted) return;
  record.notes.push_back(concat(kEnergyNote, "the counter gives ", std::lround(counted),
                                " W, but the power sensor ", std::lround(sampled),
                                " W; a longer --energy lets both settle"));
}

}  // namespace

Wattage::Wattage(const Backend& backend, std::optional<double> tdp_w)
    : scope_(backend.device().power_scope),
      tdp_w_(tdp_w ? tdp_w : backend.device().find("tdp_w")),
      model_(tdp_w ? nullptr : backend.energy_model()),
      meter_(meter_of(backend)) {}

void Wattage::add_modelled(Record& record, const Activity& activity) const {
  if (model_ != nullptr) model_->charge(record, activity);
}

void Wattage::add_metered(Record& record, Launcher& launcher, Seconds window) {
  if (!idle_w_) idle_w_ = idle_watts(launcher, std::min(window, kLongestIdle));
  const double time = record.time_s.value_or(0);
  const auto metered = meter(launcher, {time}, window);
  if (!metered) {
    record.notes.push_back("not metered: " +
                           (launcher.joules() ? "the energy counter does not advance" : meter_));
    return;
  }
  set_power(record, metered->watts, PowerBasis::metered, scope_);
  const double sustained = metered->launch.value;
  const double charged = seconds_charged(record, time, sustained);
  record.energy_j = metered->watts * charged;
  record.ops_per_joule = real(record.ops) / *record.energy_j;
  record.idle_w = idle_w_;
  if (idle_w_) record.details["joules_above_idle"] = (metered->watts - *idle_w_) * charged;
  record.details["sustained_time_s"] = sustained;
  record.details["energy_window_s"] = metered->window.value;
  record.details["energy_busy_share"] = metered->busy_share;
  record.details["energy_updates"] = real(metered->updates);
  record.notes.push_back(concat(kEnergyNote, charged == sustained ? "the sustained" : "this",
                                " time x the mean power, idle included, between "
                                "updates of the counter while the layer ran back to back"));
  if (sustained > kNotableSlowdown * time) {
    record.notes.push_back(concat(kEnergyNote, "back to back a launch takes ",
                                  std::lround(100 * (sustained / time - 1)),
                                  "% longer, as at a power cap or behind a slow host"));
  }
  if (metered->sampled_watts) compare_with_sensor(record, metered->watts, *metered->sampled_watts);
}

void Wattage::add_rated(Record& record) const {
  if (tdp_w_ && record.power_w) {
    set_tdp(record, *tdp_w_);
  } else if (tdp_w_) {
    set_power(record, *tdp_w_, PowerBasis::tdp, scope_);
  } else if (!record.power_w) {
    record.notes.push_back(
        concat(kEnergyNote, "unknown (", meter_, "); --tdp DEVICE=W gives an estimate"));
  }
}

}  // namespace ridgebench
