#pragma once
#include "backends/emulation/lowering/expression.hpp"

namespace ridgebench::emulation {

/// Builds a JobPlan from a problem's tensors.
class PlanBuilder {
 public:
  PlanBuilder(const Problem& problem, const Packing& packing, const Numerics& numerics,
              std::string name = {})
      : problem(problem), packing(packing), numerics(numerics), plan_{std::move(name)} {}

  int add(JobTensor tensor);
  /// Adds a tensor in the layer's dtype. In int8 its scale follows from `range`.
  int stored(Role role, Count elements, double range, std::function<double(Count)> initial = {});
  int operand(int number, Role role = Role::activations);
  /// Adds attention's keys or values, which are the stationary operand, and so have the weights'
  /// format.
  int held(int number);
  int output();
  int temporary(Count elements, Encoding format, double range) {
    return add({Role::temporary, format, elements, range});
  }

  [[nodiscard]] Expression expression(const Shape& extent) const { return {extent, plan_.tensors}; }

  void then(Phase phase);
  void then(Job job) { then(Phase{{std::move(job)}}); }
  [[nodiscard]] JobPlan finish(int output);

  const Problem& problem;
  const Packing& packing;
  const Numerics& numerics;

 private:
  JobPlan plan_;
};

using Plans = std::vector<JobPlan>;
Plans lower(const Gemm& gemm, const PlanBuilder& blank);
Plans lower(const Conv& conv, const PlanBuilder& blank);
Plans lower(const Recurrent& rnn, const PlanBuilder& blank);
Plans lower(const Attention& attention, const PlanBuilder& blank);
Plans lower(const Moe& moe, const PlanBuilder& blank);
Plans lower(const AllReduce& all, const PlanBuilder& blank);
Plans lower(const Pool& pool, const PlanBuilder& blank);
Plans lower(const Norm& norm, const PlanBuilder& blank);
Plans lower(const Eltwise& eltwise, const PlanBuilder& blank);
Plans lower(const Embedding& embedding, const PlanBuilder& blank);
Plans lower(const Stencil& stencil, const PlanBuilder& blank);
Plans lower(const Elastic& layer, const PlanBuilder& blank);

/// A sliding window's loops, and the dims of its input and output up to the channels.
struct WindowLoops {
  WindowLoops(const Window& window, Count batch, const std::array<Count, 3>& output_size);
  Shape extent;
  std::vector<Dim> input;
  std::vector<Dim> output;
  std::vector<Dim> taps;
};

/// `dims`, and then `last`.
[[nodiscard]] std::vector<Dim> followed_by(std::vector<Dim> dims, const Dim& last);

}  // namespace ridgebench::emulation
