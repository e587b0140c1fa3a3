#pragma once
#include <functional>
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
    if (!restore_) return back_to_back(launches);
    Seconds total{};
    for (Count i = 0; i < launches; ++i) {
      restore_();
      total.value += back_to_back(1).value;
    }
    return total;
  }

  [[nodiscard]] std::optional<double> joules() final {
    return meter_ ? meter_->joules() : std::nullopt;
  }

  void attach(std::shared_ptr<Powercap> meter) { meter_ = std::move(meter); }

  [[nodiscard]] Count copies() const { return copies_; }

 protected:
  /// For a kernel that overwrites an input: `restore` puts it back before each launch. That is not
  /// timed, since in a network an earlier layer leaves it there.
  void restore_with(std::function<void()> restore) { restore_ = std::move(restore); }

 private:
  Seconds back_to_back(Count launches) {
    return wall_time([&] {
      for (Count i = 0; i < launches; ++i) {
        launch(turn_);
        turn_ = (turn_ + 1) % copies_;
      }
    });
  }

  /// Runs the layer once, with that copy of the weights.
  virtual void launch(Count copy) = 0;

  Team team_;
  Count copies_;
  Count turn_ = 0;
  std::function<void()> restore_;
  std::shared_ptr<Powercap> meter_;
};

}  // namespace ridgebench::cpu
