#pragma once
#include <map>

#include "backends/emulation/compiler.hpp"

namespace ridgebench::emulation {

/// What a family makes of one device's figures.
struct ChipModel {
  std::string impl;  ///< "systolic"
  double clock_hz = 0;
  Roofs roofs;
  std::map<DType, Target> targets;
  std::function<Placement(const Plan&, const Request&)> place;
  /// What the figures cannot say: caveats on a layer, for its record.
  std::function<std::vector<std::string>(const Compiled&, const Request&)> notes{};
};

/// The back end of every emulated device.
class Emulator final : public Backend {
 public:
  /// Throws InputError, naming the key, if a buffer cannot hold one tile.
  Emulator(Device device, ChipModel model);

  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override;
  [[nodiscard]] Answer prepare(const Request& request) const override;
  [[nodiscard]] std::optional<Roofs> roofs() const override { return model_->roofs; }

  [[nodiscard]] const ChipModel& model() const { return *model_; }

 private:
  std::shared_ptr<const ChipModel> model_;
};

/// The request's program on that chip. The dtype must be one of its targets.
[[nodiscard]] std::variant<Refusal, Compiled> compile(const ChipModel& model,
                                                      const Request& request, bool with_operations);

/// A registry entry for a device of the family that `model` describes.
[[nodiscard]] DeviceEntry emulated(Device device, ChipModel (*model)(const Device&));

/// The buffer that the figure `key` sizes, in units of `unit` bytes.
[[nodiscard]] BufferSpec buffer_of(const Device& device, std::string name, std::string key,
                                   double unit);

[[nodiscard]] Format format_of(DType dtype);

/// Weights and activations where `residence` has them, in a hierarchy of one cache and DRAM.
[[nodiscard]] Placement behind_cache(const Plan& plan, Residence residence, double cache_bytes);

}  // namespace ridgebench::emulation
