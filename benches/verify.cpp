#include "benches/verify.hpp"

#include "benches/check.hpp"

namespace ridgebench {
namespace {

/// Computed once for all implementations, and not at all if each refuses.
class LazyReference {
 public:
  explicit LazyReference(const Problem& problem) : problem_(problem) {}

  const Expected& get() {
    if (!expected_) expected_ = reference(problem_, Coverage::all);
    return *expected_;
  }

 private:
  const Problem& problem_;
  std::optional<Expected> expected_;
};

/// Updates `result`, and returns how many plans the implementation has.
int verify_plan(const Backend& backend, const Request& request, LazyReference& reference,
                Verification& result) {
  int plans = 1;
  const auto refuse = [&](const std::string& reason) {
    result.status = Status::unsupported;
    result.reason = reason;
  };
  const auto compare = [&](const Expected& expected, const std::vector<double>& actual) {
    result.outputs = std::ssize(expected.indices);
    result.reason = find_mismatch(expected, actual);
    if (result.reason) result.status = Status::failed;
  };
  const auto unavailable = backend.unavailable();
  std::visit(Overloaded{
                 [&](const Refusal& refusal) { refuse(refusal.reason); },
                 [&](const Prediction& prediction) {
                   if (!has_arrays(request.kernel.math) && !prediction.compute)
                     return refuse(concat(request.kernel.math, " is timed, but has no values"));
                   if (!prediction.compute) return refuse("an analytic model computes no values");
                   const Expected expected = allowing_for(prediction, reference.get());
                   compare(expected, prediction.compute(expected.indices));
                 },
                 [&](const std::unique_ptr<Launcher>& launcher) {
                   plans = launcher->plans();
                   launcher->run(1);
                   compare(allowing_for(*launcher, request.problem, reference.get()),
                           launcher->read(reference.get().indices));
                   if (result.reason && plans > 1)
                     *result.reason += " (" + launcher->account().impl + ')';
                 },
             },
             unavailable ? Refusal{*unavailable} : backend.answer(request));
  return plans;
}

}  // namespace

std::vector<Verification> verify(const Backend& backend, const Layer& layer, DType dtype,
                                 int threads) {
  const Problem problem(layer, dtype);
  LazyReference expected(problem);
  std::vector<Verification> results;
  for (const auto& impl : backend.implementations(layer)) {
    Verification result{backend.device().name, to_text(layer), dtype, impl};
    try {
      int plans = 1;
      for (int plan = 0; plan < plans && result.status == Status::ok; ++plan) {
        plans = verify_plan(backend,
                            {.kernel = {layer, {dtype}},
                             .cache = {1},
                             .impl = impl,
                             .threads = threads,
                             .plan = plan},
                            expected, result);
      }
    } catch (const std::exception& error) {
      result.status = Status::failed;
      result.reason = error.what();
    }
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace ridgebench
