#pragma once
#include <variant>

#include "backends/backend.hpp"
#include "backends/emulation/tiling/target.hpp"

namespace ridgebench::emulation {

/// Where a chip keeps a plan's tensors, and the memory level whose roof then applies.
struct Placement {
  std::vector<Home> homes;  ///< By tensor.
  Residence residence;
  int resident_buffer = 0;
  std::vector<int> copied{};   ///< Tensors that start in DRAM, and are copied home before all else.
  std::vector<double> hits{};  ///< By tensor, as in `Placed`; empty for none.
};

struct Compiled {
  JobPlan plan;
  std::vector<Placed> placed;
  std::vector<Region> initial;  ///< By tensor: where its initial values are.
  Count off_core_bytes = 0;
  Residence residence;
  Program program;
  double ticks = 0;
  bool multiplies_on_matrix_unit = false;
};

/// The ways to place a plan's tensors. Of those that fit, the fastest wins.
using Placer = std::function<std::vector<Placement>(const JobPlan&)>;

/// Lowers and places the problem in every way, tiles each job, and keeps the fastest. The plan
/// refers to `problem`. `with_operations` changes no instruction's time.
[[nodiscard]] std::variant<Refusal, Compiled> compile(const Problem& problem,
                                                      const Packing& packing, const Target& target,
                                                      const Placer& place, bool with_operations);

/// Fills memory, runs the program, and reads those elements of the output.
[[nodiscard]] std::vector<double> run_for_values(const Compiled& compiled,
                                                 const ChipLayout& machine,
                                                 std::span<const Count> indices);

}  // namespace ridgebench::emulation
