#pragma once
#include "backends/emulation/tiling/stream.hpp"

namespace ridgebench::emulation {

/// What is known of a vector job before it is tiled.
struct VectorProgram {
  VectorProgram(const VectorJob& job, const Setting& setting);

  /// One walk over a tile's depth, and the values that it computes.
  struct VectorPass {
    std::vector<int> values;
    AxisSet axes = 0;
  };

  const VectorJob& job;
  int inner_axis = kColumn;       ///< Along the lanes.
  std::vector<Encoding> formats;  ///< By value.
  std::vector<int> registers;     ///< By value; -1 for loads and outputs.
  std::vector<AxisSet> register_axes;
  /// If a tile holds the whole depth, one sweep does everything. Otherwise each reduction takes a
  /// sweep and the outputs another, each fetching and computing again what it needs.
  std::vector<VectorPass> fused;
  std::vector<VectorPass> separate;

  /// The axes over which a value's instruction runs.
  [[nodiscard]] AxisSet loops_of(const Value& value) const;
};

struct VectorTiling {
  Shape chunk;
  Shape tile;
};

/// Writes a vector job's kernel for one tiling.
class VectorWriter {
 public:
  using Job = VectorProgram;
  VectorWriter(const VectorProgram& program, const Setting& setting, const VectorTiling& tiling);

  [[nodiscard]] double least_ticks() const;
  void reserve(Builder& builder);
  [[nodiscard]] CoreKernel write(Builder& builder, bool first_only) const;

 private:
  [[nodiscard]] Count passes(int index) const;
  [[nodiscard]] Count lanes(int index) const;
  [[nodiscard]] bool crosses_lanes(const Value& value) const;
  [[nodiscard]] Ticks launch() const;
  [[nodiscard]] Ticks floor() const;
  [[nodiscard]] View view_of(int index, const Shape& tile) const;
  void write_sweep(Builder& builder, const VectorProgram::VectorPass& sweep,
                   const Shape& tile) const;
  void write_value(Builder& builder, int index, const Shape& tile) const;

  const VectorProgram& program_;
  const VectorJob& job_;
  const Setting& setting_;
  const VectorPath& path_;
  const VectorTiling& tiling_;
  std::vector<Stream> inputs_;
  std::vector<Stream> outputs_;
  std::optional<Ring> staged_in_;
  std::optional<Ring> staged_out_;
  std::vector<Region> registers_;
};

}  // namespace ridgebench::emulation
