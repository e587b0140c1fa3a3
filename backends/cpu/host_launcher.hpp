#pragma once
#include <memory>

#include "backends/backend.hpp"
#include "backends/cpu/powercap.hpp"
#include "backends/cpu/team.hpp"

namespace ridgebench::cpu {

/// The base of every CPU launcher. It owns the threads, the clock and the energy counter.
class HostLauncher : public Launcher {
 public:
  explicit HostLauncher(const Request& request)
      : team_(request.threads), copies_(std::max<Count>(request.cache.copies, 1)) {}

  Seconds run(Count launches) final {
    return wall_time([&] {
      for (Count i = 0; i < launches; ++i) {
        launch(turn_);
        turn_ = (turn_ + 1) % copies_;
      }
    });
  }

  [[nodiscard]] std::optional<double> joules() final {
    return meter_ ? meter_->joules() : std::nullopt;
  }

  void attach(std::shared_ptr<Powercap> meter) { meter_ = std::move(meter); }

  [[nodiscard]] Count copies() const { return copies_; }

 private:
  /// Runs the layer once, with that copy of the weights.
  virtual void launch(Count copy) = 0;

  Team team_;
  Count copies_;
  Count turn_ = 0;
  std::shared_ptr<Powercap> meter_;
};

}  // namespace ridgebench::cpu
