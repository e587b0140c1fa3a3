#pragma once
#include <map>
#include <mutex>

#include "backends/emulation/compiler.hpp"

namespace ridgebench::emulation {

/// The model that a family builds from one device's parameters.
struct ChipModel {
  std::string impl;  ///< "systolic"
  double clock_hz = 0;
  Roofs roofs;
  std::map<DType, Target> targets;
  /// Other ways to run int8 layers, by the suffix of their `--impl` name, such as "uint8".
  std::map<std::string, Target> int8_modes{};
  std::function<std::vector<Placement>(const JobPlan&, const Request&)> place;
  /// The family's caveats on a layer, for its record.
  std::function<std::vector<std::string>(const Compiled&, const Request&)> notes{};

  /// Null if the chip lacks the request's dtype, or if an int8 mode is asked for another dtype.
  [[nodiscard]] const Target* target_for(const Request& request) const;
};

/// The back end of every emulated device.
class Emulator final : public Backend {
 public:
  /// Throws InputError, naming the key, if a buffer cannot hold one tile.
  Emulator(Device device, ChipModel model);

  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override;
  [[nodiscard]] bool opt_in(const std::string& impl) const override { return impl != model_->impl; }
  [[nodiscard]] bool takes_operands(const Kernel& /*kernel*/) const override { return true; }
  [[nodiscard]] Answer prepare(const Request& request) const override;
  [[nodiscard]] std::optional<Roofs> roofs() const override { return model_->roofs; }

  [[nodiscard]] const ChipModel& model() const { return *model_; }

 private:
  using Timed = std::variant<Refusal, Prediction>;
  [[nodiscard]] Timed time(const Request& request) const;
  [[nodiscard]] Timed recall(const Request& request) const;

  std::shared_ptr<const ChipModel> model_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Timed> remembered_;
};

/// The request's program on that chip. The dtype must be one of its targets.
[[nodiscard]] std::variant<Refusal, Compiled> compile(const ChipModel& model,
                                                      const Request& request, bool with_operations);

/// tf32 and fp4 are timed as an element of their width, a byte at least, and have no values.
[[nodiscard]] Encoding encoding_of(DType dtype);

/// `MemorySystem::widening_rate` for a target whose units are set: what its vector units, shared
/// among the cores that multiply, can unpack and scale.
[[nodiscard]] double widening_rate(const Target& target, DType dtype);

}  // namespace ridgebench::emulation
