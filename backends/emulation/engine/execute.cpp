#include "backends/emulation/engine/execute.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "backends/emulation/engine/vectorised.hpp"
#include "models/interruption.hpp"

namespace ridgebench::emulation {
namespace {

/// c[m][n] += a[m][k] b[k][n], summed in order of k.
template <class T>
[[gnu::always_inline]] inline void multiply_add(const T* a, const T* b, T* __restrict c, Count m,
                                                Count k, Count n) {
  for (Count i = 0; i < m; ++i, a += k, c += n) {
    Count l = 0;
    for (; l + 4 <= k; l += 4) {
      const T* row = b + l * n;
      for (Count j = 0; j < n; ++j) {
        c[j] = c[j] + a[l] * row[j] + a[l + 1] * row[n + j] + a[l + 2] * row[2 * n + j] +
               a[l + 3] * row[3 * n + j];
      }
    }
    for (; l < k; ++l) {
      for (Count j = 0; j < n; ++j) c[j] += a[l] * b[l * n + j];
    }
  }
}

/// The same for each of `groups` products, whose matrices follow one another.
template <class T>
[[gnu::always_inline]] inline void multiply_groups(const std::vector<T>& a, const std::vector<T>& b,
                                                   std::vector<T>& c, Count groups, Count n) {
  const Count m = std::ssize(c) / n / groups;
  const Count k = std::ssize(b) / n / groups;
  for (Count i = 0; i < groups; ++i)
    multiply_add(&a[i * m * k], &b[i * k * n], &c[i * m * n], m, k, n);
}

/// Integer sums are exact in doubles; products of 16-bit floats are exact in floats.
RIDGEBENCH_VECTORISED void multiply_add(const std::vector<double>& a, const std::vector<double>& b,
                                        std::vector<double>& c, const Shape& result, bool integer) {
  if (integer) return multiply_groups(a, b, c, result[kGroup], result[kColumn]);
  const std::vector<float> narrow_a(a.begin(), a.end());
  const std::vector<float> narrow_b(b.begin(), b.end());
  std::vector<float> narrow_c(c.begin(), c.end());
  multiply_groups(narrow_a, narrow_b, narrow_c, result[kGroup], result[kColumn]);
  std::ranges::copy(narrow_c, c.begin());
}

class Executor {
 public:
  Executor(const ChipLayout& machine, Storage& storage) : machine_(machine), storage_(storage) {}

  void run(const Issue& issue) {
    if (!issue.instruction.operation) throw ProgramError("the program was compiled for time only");
    const Operation& operation = *issue.instruction.operation;
    const Function& function = operation.function;
    if (function.code == Opcode::none) return;
    check_for_races(operation, issue);
    if (function.reduce == Reduce::none) {
      evaluate(operation, issue);
      return storage_.scatter(operation.result, operation.extent, issue, a_);
    }

    const Shape kept = along(~kDepth, operation.extent);
    if (along(kDepth, issue.position, {}) == Position{}) {
      c_.assign(volume(kept),
                function.reduce == Reduce::max ? -std::numeric_limits<double>::infinity() : 0);
    } else {
      storage_.gather(operation.result, kept, issue, c_);
    }
    if (function.code == Opcode::matmul) {
      storage_.gather(operation.a, along(~only(kColumn), operation.extent), issue, a_);
      storage_.gather(operation.b.value(), along(~kRows, operation.extent), issue, b_);
      if (operation.in_bf16) {
        for (auto* operand : {&a_, &b_}) {
          for (double& value : *operand) value = format_of(DType::bf16).round(value);
        }
      }
      multiply_add(a_, b_, c_, kept, operation.result.format.integer());
    } else {
      evaluate(operation, issue);
      reduce(function.reduce, kept[kColumn], operation.result.format.integer());
    }
    storage_.scatter(operation.result, kept, issue, c_);
  }

 private:
  /// Leaves the function's values in `a_`.
  void evaluate(const Operation& operation, const Issue& issue) {
    const Function& f = operation.function;
    storage_.gather(operation.a, operation.extent, issue, a_);
    if (operation.b) storage_.gather(*operation.b, operation.extent, issue, b_);
    const auto each = [&](auto value) {
      for (std::size_t i = 0; i < a_.size(); ++i) a_[i] = value(a_[i], i);
    };
    switch (f.code) {
      case Opcode::affine:
        if (f.scalar != 1 || f.offset != 0)
          each([&](double a, std::size_t) { return a * f.scalar + f.offset; });
        break;
      case Opcode::axpy:
        each([&](double a, std::size_t i) { return a * f.scalar + b_[i]; });
        break;
      case Opcode::multiply:
        each([&](double a, std::size_t i) { return a * f.scalar * b_[i]; });
        break;
      case Opcode::maximum:
        each([&](double a, std::size_t i) { return std::max(a, b_[i]); });
        break;
      case Opcode::exp:
        each([&](double a, std::size_t) { return std::exp(a); });
        break;
      case Opcode::power:
        each([&](double a, std::size_t) { return std::pow(a, f.scalar); });
        break;
      case Opcode::none:
      case Opcode::matmul:
        throw ProgramError("a matrix product must reduce");
    }
    if (f.act != Activation::none) each([&](double a, std::size_t) { return activate(f.act, a); });
  }

  /// a_[rows][depth][columns] into c_[rows][columns].
  void reduce(Reduce how, Count columns, bool integer) {
    const Count depth = std::ssize(a_) / std::ssize(c_);
    const double* term = a_.data();
    for (Count row = 0; row < std::ssize(c_); row += columns) {
      for (Count i = 0; i < depth; ++i) {
        for (double& total : std::span(c_).subspan(row, columns)) {
          total = how == Reduce::max ? std::max(*term, total) : total + *term;
          if (!integer) total = static_cast<float>(total);
          ++term;
        }
      }
    }
  }

  /// The latest unit to read or write a slot, and until when.
  struct Use {
    Count core = -1;
    int unit = 0;
    Ticks until = 0;
  };
  struct Slot {
    Use read;
    Use write;
  };

  void check_for_races(const Operation& operation, const Issue& issue) {
    const int unit = issue.instruction.unit;
    const Ticks end = issue.start + issue.instruction.ticks;
    for (const View* view :
         {&operation.result, &operation.a, operation.b ? &*operation.b : nullptr}) {
      if (view == nullptr || !view->anchor) continue;
      const Region region = Storage::resolve(*view, issue);
      Slot& slot = slots_[{region.buffer, region.base}];
      const bool writes = view == &operation.result;
      const Use& other = writes ? slot.read : slot.write;
      if (other.core == issue.core && other.unit != unit && other.until > issue.start) {
        throw ProgramError(
            concat("data race: ", machine_.units[unit], " and ", machine_.units[other.unit],
                   " use ", machine_.buffers[region.buffer].name, " at once; a flag is missing"));
      }
      (writes ? slot.write : slot.read) = {issue.core, unit, writes ? end + view->latency : end};
    }
  }

  const ChipLayout& machine_;
  Storage& storage_;
  std::map<std::pair<int, Count>, Slot> slots_;
  std::vector<double> a_;
  std::vector<double> b_;
  std::vector<double> c_;
};

}  // namespace

Ticks execute(const ChipLayout& machine, const Program& program, Storage& storage) {
  Executor executor(machine, storage);
  return schedule(machine, program, [&](const Issue& issue) {
    stop_if_interrupted();
    executor.run(issue);
    return true;
  });
}

}  // namespace ridgebench::emulation
