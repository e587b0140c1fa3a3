#pragma once
#include "backends/emulation/tiling/attention_tasks.hpp"
#include "backends/emulation/tiling/stream.hpp"

namespace ridgebench::emulation {

struct AttentionTiling {
  AttentionTasks tasks;
  Count keys = 1;   ///< In one block.
  Count slice = 1;  ///< Of a head's width, what one product takes.
};

/// Writes a fused attention kernel. A task passes its keys a block at a time, and keeps for each
/// row the largest score so far, the total of the weights, and the weighted sum of the values.
///
/// The loops run over groups (`kGroup`), positions (`kX`), heads (`kY`), keys (`kZ`) and slices of
/// the width (`kChannel` for the scores, `kColumn` for the sums). `kImage` counts the splits.
class AttentionWriter {
 public:
  AttentionWriter(const AttentionJob& job, const Setting& setting, const AttentionTiling& tiling);

  void reserve(Builder& builder);
  [[nodiscard]] CoreKernel write(Builder& builder);

 private:
  static constexpr Count kPreciseBytes = 4;
  /// Far below any score, and still within a fixed-point format.
  static constexpr double kMasked = -1024;

  /// Some of a task's keys. They start `back` before its last key's end, plus the loop over `kZ`.
  struct KeyBlock {
    Count back = 0;
    Count count = 0;
    Count in_split = 0;  ///< All the keys of the task.
  };

  /// A tensor that passes through a ring of the core, unless it is resident.
  struct Operand {
    int tensor = 0;
    Encoding format;
    Padding padding;
    std::optional<Ring> ring = std::nullopt;
    Route route{};
  };

  /// The rings between two units: the first is filled by the sender, and each other by a relay.
  using Chain = std::vector<Ring>;

  // Sizes and costs.
  [[nodiscard]] MatrixOp padded(Count depth, Count columns) const;
  [[nodiscard]] double moved_bytes(const Operand& operand, Count rows, Count columns) const;
  [[nodiscard]] Encoding precise(double range) const;
  void find_routes();

  // Views. A task's rows are `kY` and `kX`, and `axis` runs along a row.
  [[nodiscard]] static View plain_matrix(Encoding format, int row_axis, Count rows, int column_axis,
                                         Count columns);
  [[nodiscard]] Shape rows_by(int axis, Count width) const;
  [[nodiscard]] View row_values(const Region& region, Encoding format) const;
  [[nodiscard]] View row_major(const Region& region, Encoding format, int axis, Count width) const;
  [[nodiscard]] View rows_in_memory(const Operand& operand, int axis, Count width) const;
  [[nodiscard]] View keys_in_memory(const Operand& operand, const KeyBlock& block, int key_axis,
                                    int slice_axis) const;
  [[nodiscard]] View mask(const KeyBlock& block) const;
  [[nodiscard]] View sums_of(const MatrixOp& product, Encoding format, int axis, int anchor) const;
  /// A product's result, where the vector unit reads it.
  [[nodiscard]] View arrived(const MatrixOp& product, Encoding format, int axis) const;

  // Instructions.
  template <class Make>
  void compute(Builder& builder, const Shape& extent, double passes, const Make& make) const;
  template <class Make>
  void transfer(Builder& builder, const Operand& operand, int unit, Count rows, Count columns,
                const Make& make) const;
  template <class Source>
  void relay(Builder& builder, const Relay& how, const Ring& from, const Ring& to, Encoding format,
             int axis, Count width, const Source& source) const;
  template <class Left>
  void multiply(Builder& builder, const KeyBlock& block, Count slice, const Operand& right,
                Encoding left_format, const Left& left) const;
  void pass_to_vector(Builder& builder, const MatrixOp& product, Encoding format, int axis) const;
  void pass_to_matrix(Builder& builder, std::size_t first, std::size_t end, Count keys) const;

  void write_task(Builder& builder, Count keys) const;
  void write_start(Builder& builder) const;
  void write_scores(Builder& builder, const KeyBlock& block) const;
  void write_softmax(Builder& builder, const KeyBlock& block) const;
  void write_sums(Builder& builder, const KeyBlock& block) const;
  void write_result(Builder& builder) const;

  const AttentionJob& job_;
  const Attention& layer_;
  const Setting& setting_;
  const AttentionPath& path_;
  const AttentionTiling& tiling_;
  const AttentionTasks& tasks_;

  Operand queries_, keys_, values_, out_;
  Encoding weight_format_, score_format_, sum_format_, share_format_;
  std::optional<Ring> fed_left_, fed_right_;
  Chain to_vector_, to_matrix_;
  Ring rescales_;  ///< For each row, what a block's new maximum leaves of the earlier sums.
  Region zero_, scores_, largest_, candidate_, total_, addend_, sums_;
};

}  // namespace ridgebench::emulation
