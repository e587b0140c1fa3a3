// A mixture of experts: the tokens' rows are sorted by expert, and each expert in use runs three
// gemms on its own rows.
#include <algorithm>

#include "backends/cpu/conversions.hpp"
#include "backends/cpu/onednn/products.hpp"

namespace ridgebench::cpu {
namespace {

constexpr Count kFewestForThreads = 16384;  // Elements.

/// A row-major matrix with one row for each of the [top_k][tokens] choices.
struct SortedRows {
  SortedRows(Pipeline& p, const Moe& moe, Count columns, Type element)
      : width(columns),
        type(element),
        row_bytes(static_cast<Count>(row_major({width}, type).get_size())),
        data(p.allocate(row_major({moe.tokens * moe.top_k, width}, type)).get_data_handle()) {}

  template <class T = std::byte>
  [[nodiscard]] T* row(Count index) const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(data) + index * row_bytes);
  }

  [[nodiscard]] dnnl::memory part(const Pipeline& p, Count first, Count rows) const {
    return {row_major({rows, width}, type), p.engine(), row(first)};
  }

  Count width;
  Type type;
  Count row_bytes;
  void* data;
};

Pipeline::Stage dispatch(const Moe& moe, const dnnl::memory& input, const SortedRows& to) {
  return [tokens = moe.tokens, choices = moe.tokens * moe.top_k, to,
          from = static_cast<const std::byte*>(input.get_data_handle())](Count /*copy*/) {
#pragma omp parallel for if (choices * to.width >= kFewestForThreads)
    for (Count choice = 0; choice < choices; ++choice)
      std::copy_n(from + choice % tokens * to.row_bytes, to.row_bytes, to.row(choice));
  };
}

/// gated = gate x up. In f32, `gated` is `gate` itself.
Pipeline::Stage gating(Count rows, const SortedRows& gate, const SortedRows& up,
                       const SortedRows& gated, DType dtype, double quantum) {
  return [=](Count /*copy*/) {
#pragma omp parallel for if (rows * gate.width >= kFewestForThreads)
    for (Count row = 0; row < rows; ++row) {
      auto* units = gate.row<float>(row);
      const auto* by = up.row<float>(row);
      for (Count i = 0; i < gate.width; ++i) units[i] *= by[i];
      if (gated.type != Type::f32)
        narrow(dtype, units, gated.row(row), gate.width, static_cast<float>(1 / quantum));
    }
  };
}

Pipeline::Stage combine(const Moe& moe, const SortedRows& from, const dnnl::memory& output) {
  return [moe, choices = moe.tokens * moe.top_k, from,
          to = static_cast<float*>(output.get_data_handle())](Count /*copy*/) {
    const float share = 1 / static_cast<float>(moe.top_k);
#pragma omp parallel for if (choices * moe.hidden >= kFewestForThreads)
    for (Count token = 0; token < moe.tokens; ++token) {
      float* mean = to + token * moe.hidden;
      std::fill_n(mean, moe.hidden, 0);
      for (Count choice = token; choice < choices; choice += moe.tokens) {
        const auto* result = from.row<float>(choice);
        for (Count i = 0; i < moe.hidden; ++i) mean[i] += share * result[i];
      }
    }
  };
}

}  // namespace

void build(const Moe& moe, Pipeline& p) {
  const auto multiply = [&](const SortedRows& from, double quantum, int weights, Activation act,
                            Count width) {
    const SortedRows to(p, moe, width, Type::f32);
    for (const auto& [first_expert, experts, rows, first_choice] : moe.groups()) {
      for (Count i = 0; i < experts; ++i) {
        const Count first = first_choice + i * rows;
        p.add(bind_gemm({.m = rows, .n = width, .k = from.width, .act = act},
                        {.input = from.part(p, first, rows),
                         .input_quantum = quantum,
                         .weights = {weights, (first_expert + i) * moe.hidden * moe.intermediate},
                         .output = to.part(p, first, rows)},
                        p));
      }
    }
    return to;
  };

  const SortedRows routed(p, moe, moe.hidden, p.type());
  p.add(dispatch(moe, p.input(operand::kInput, p.plain({moe.tokens, moe.hidden})), routed));
  const double step = p.quantum(operand::kInput);
  const SortedRows gate =
      multiply(routed, step, operand::kGate, Activation::silu, moe.intermediate);
  const SortedRows up = multiply(routed, step, operand::kUp, Activation::none, moe.intermediate);

  const bool wide = p.type() == Type::f32;
  const double quantum = wide ? 1 : p.problem().quantum({.range = kExpertRange});
  const SortedRows gated = wide ? gate : SortedRows(p, moe, moe.intermediate, p.type());
  p.add(gating(moe.tokens * moe.top_k, gate, up, gated, p.problem().dtype(), quantum));

  const SortedRows results = multiply(gated, quantum, operand::kDown, Activation::none, moe.hidden);
  p.add(combine(moe, results, p.output(row_major({moe.tokens, moe.hidden}, Type::f32))));
}

}  // namespace ridgebench::cpu
