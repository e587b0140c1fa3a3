#pragma once
#include "backends/backend.hpp"
#include "backends/scalesim/array.hpp"

namespace ridgebench::scalesim {

/// A file of the family "systolic". A member is named after its key, and families.cpp says what
/// each means.
struct ArrayChip {
  std::vector<DType> dtypes;
  Array array;
  double input_sram_kib = 0;
  double weight_sram_kib = 0;
  double output_sram_kib = 0;
  double dram_bytes_per_cycle = 0;
  double clock_mhz = 0;
};

class ArrayBackend final : public Backend {
 public:
  ArrayBackend(Device device, ArrayChip chip);

  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override;
  [[nodiscard]] bool takes_operands(const Kernel& /*kernel*/) const override { return true; }
  [[nodiscard]] Answer prepare(const Request& request) const override;
  [[nodiscard]] std::optional<Roofs> roofs() const override;

 private:
  ArrayChip chip_;
  double clock_hz_;
};

}  // namespace ridgebench::scalesim
