#pragma once
#include <optional>
#include <string>
#include <vector>

#include "roofline/advice/placement.hpp"
#include "roofline/advice/question.hpp"

namespace ridgebench::advice {

/// The share of each limit that is left; negative if it is exceeded, absent if there is none.
struct Headroom {
  std::optional<double> latency{};
  std::optional<double> power{};
  std::optional<double> memory{};
};

/// One batch on a machine, from its input in the host's memory to its output there.
struct Performance {
  Count batch = 1;
  double time_s = 0;
  double transfer_s = 0;  ///< A part of the time, changes of precision included.
  double throughput = 0;  ///< Samples a second.
  std::optional<double> energy_j{};
  std::optional<double> cost{};
  std::optional<double> rated_w{};
  std::optional<double> peak_fraction{};
  std::optional<double> value{};  ///< The objective: seconds a batch, or else so much a sample.
  double margin = 0;              ///< Of the value.
  double time_margin = 0;
  bool validated = false;
  Headroom headroom{};
  bool meets_limits = false;

  /// The largest of the ratios to the limits.
  [[nodiscard]] double strain() const;
  [[nodiscard]] Score score() const { return {value.value_or(kNever), margin, validated}; }
};

/// Whether a device's link to its host is neither among its figures nor measured.
[[nodiscard]] bool link_is_assumed(const Candidate& candidate);

/// Some candidates in one box, at one batch. Its layers and transfers run one after another.
class Machine {
 public:
  /// `members` are candidates that were tried; one that is repeated is another chip.
  Machine(const Question& question, const Trial& trial, std::vector<std::size_t> members,
          std::optional<PowerBasis> basis);

  [[nodiscard]] const Estimate& estimate(std::size_t site, std::size_t step) const {
    return *(*trial_.estimates[members_[site]])[step];
  }
  [[nodiscard]] DType dtype(std::size_t site) const { return chips_[site].dtype; }
  [[nodiscard]] std::optional<double> rated_w(std::size_t site) const {
    return chips_[site].rated_w;
  }
  [[nodiscard]] double capacity_bytes(std::size_t site) const;
  [[nodiscard]] double held_bytes(const Assignment& sites, std::size_t site) const;

  /// Seconds for a tensor between two of its devices.
  [[nodiscard]] Route route(std::size_t from, std::size_t to) const;
  /// Seconds for the network's input and output, if that step has them on that site.
  [[nodiscard]] double host_seconds(std::size_t site, std::size_t step) const;
  /// The same for one of the two.
  [[nodiscard]] double host_seconds(std::size_t site, std::size_t step,
                                    std::optional<double> elements) const;

  /// In joules for the energy objective, which needs every member's watts; else in seconds.
  [[nodiscard]] Choices choices(Objective objective) const;
  /// Every step must be on a site that runs it. Only the devices that are used count.
  [[nodiscard]] Performance run(const Assignment& sites) const;

 private:
  struct Traits {
    DType dtype = DType::int8;  ///< The widest of its layers'.
    std::optional<double> rated_w{};
    std::optional<double> idle_w{};
  };

  [[nodiscard]] const Candidate& candidate(std::size_t site) const {
    return question_.candidates[members_[site]];
  }
  void add_bills(Performance& performance, const Assignment& sites) const;

  const Question& question_;
  const Trial& trial_;
  std::vector<std::size_t> members_;
  std::optional<PowerBasis> basis_;
  std::vector<Traits> chips_;
};

}  // namespace ridgebench::advice
