// Every statement sets a clock to the maximum of other clocks plus constants. A loop's body is
// therefore a linear map in max-plus algebra, and n iterations are its nth power.
#include "backends/emulation/engine/fold.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/emulation/engine/vectorised.hpp"

namespace ridgebench::emulation {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();
constexpr int kMostUnits = 9;  // With the dispatcher.
constexpr int kMostFlags = 24;
constexpr int kMostIds = 4;
constexpr int kMostClocks = 40;
constexpr int kLanes = 4;

/// A clock, as a function of the clocks at the start of the enclosing iteration: max(row + start).
using Row = std::array<double, kMostClocks>;
using Matrix = std::array<Row, kMostClocks>;

/// The rows of `result` are `map` applied to the first `size` rows of `rows`.
RIDGEBENCH_VECTORISED void apply(const Matrix& map, const Matrix& rows, int size, int width,
                                 Matrix& result) {
  using Vector [[gnu::vector_size(kLanes * sizeof(double)), gnu::aligned(8), gnu::may_alias]] =
      double;
  // Several rows at once share their loads, and their maxima do not wait for each other. The last
  // row stands in for those beyond it.
  constexpr int kTogether = 4;
  for (int first = 0; first < size; first += kTogether) {
    const auto row = [&](int i) { return std::min(first + i, size - 1); };
    for (int j = 0; j < width; j += kLanes) {
      Vector best[kTogether];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes.
      for (Vector& each : best) each = Vector{} + kNever;
      for (int k = 0; k < size; ++k) {
        const Vector start = *reinterpret_cast<const Vector*>(&rows[k][j]);
        for (int i = 0; i < kTogether; ++i) {
          const Vector candidate = start + map[row(i)][k];
          best[i] = candidate > best[i] ? candidate : best[i];
        }
      }
      for (int i = 0; i < kTogether; ++i) *reinterpret_cast<Vector*>(&result[row(i)][j]) = best[i];
    }
  }
}

/// The units and flags that a block uses, as bits.
struct Uses {
  unsigned units = 0;
  unsigned flags = 0;
  double statements = 0;  ///< That it executes.
};

/// Compares running a loop's statements with squaring its matrix. A statement costs as much as
/// several additions for each clock in a row.
bool unrolling_is_cheaper(Count count, const Uses& uses, int clocks, int width) {
  constexpr double kStatementCost = 4;
  constexpr int kStatementOverhead = 12;  // As so many more clocks.
  const double squarings = std::bit_width(static_cast<std::size_t>(count));
  return real(count - 1) * uses.statements * kStatementCost * (width + kStatementOverhead) <=
         squarings * clocks * clocks * clocks;
}

/// The clocks: when each unit is free, and when each set flag was set.
struct State {
  int width = kLanes;
  std::array<Row, kMostUnits> units;
  std::array<std::array<Row, kMostIds>, kMostFlags> tokens;
  std::array<int, kMostFlags> oldest{};
  std::array<int, kMostFlags> set{};

  Row& token(int flag, int age) { return tokens[flag][(oldest[flag] + age) % kMostIds]; }
  void copy(Row& to, const Row& from) const { std::copy_n(from.begin(), width, to.begin()); }
};

class Folder {
 public:
  Folder(const ChipLayout& machine, const std::vector<Flag>& flags, Waived waived)
      : machine_(machine),
        flags_(flags),
        waived_(waived),
        dispatcher_(static_cast<int>(machine.units.size())) {
    if (dispatcher_ >= kMostUnits || flags.size() > kMostFlags ||
        std::ranges::any_of(flags, [](const Flag& flag) { return flag.ids > kMostIds; })) {
      throw ProgramError("more units or flags than the engine can fold");
    }
  }

  double finish(const Block& body) const {
    State state;
    for (int flag = 0; flag < std::ssize(flags_); ++flag) {
      state.set[flag] = flags_[flag].primed ? flags_[flag].ids : 0;
    }
    const auto started = state.set;
    const auto clocks = clocks_of(state, {~0U, ~0U});
    for (Row* clock : clocks) std::fill_n(clock->begin(), state.width, 0);
    run(body, state);
    expect_balance(state, started);
    double end = 0;
    for (int unit = 0; unit < dispatcher_; ++unit) end = std::max(end, state.units[unit][0]);
    return end;
  }

 private:
  struct Clocks {
    std::array<Row*, kMostClocks> rows;
    int size = 0;
    [[nodiscard]] Row* const* begin() const { return rows.data(); }
    [[nodiscard]] Row* const* end() const { return rows.data() + size; }
  };

  Clocks clocks_of(State& state, Uses uses) const {
    Clocks clocks;
    const auto add = [&](Row& row) {
      if (clocks.size == kMostClocks) throw ProgramError("more clocks than the engine can fold");
      clocks.rows[clocks.size++] = &row;
    };
    for (int unit = 0; unit <= dispatcher_; ++unit) {
      if (unit == dispatcher_ || has(uses.units, unit)) add(state.units[unit]);
    }
    for (int flag = 0; flag < std::ssize(flags_); ++flag) {
      for (int age = 0; has(uses.flags, flag) && age < state.set[flag]; ++age)
        add(state.token(flag, age));
    }
    return clocks;
  }

  void find_uses(const Block& body, Uses& uses, double times = 1) const {
    uses.statements += times * real(std::ssize(body));
    const auto use_flag = [&](int flag, int unit) {
      uses.flags |= only(flag);
      uses.units |= only(unit);
    };
    for (const Statement& statement : body) {
      std::visit(
          Overloaded{
              [&](const Instruction& instruction) { uses.units |= only(instruction.unit); },
              [&](SetFlag set) { use_flag(set.flag, flags_[set.flag].from); },
              [&](WaitFlag wait) { use_flag(wait.flag, flags_[wait.flag].to); },
              [&](const Loop& loop) { find_uses(loop.body, uses, times * real(loop.span.count)); },
          },
          statement);
    }
  }

  [[nodiscard]] std::string describe(int flag) const {
    return concat("the flag from ", machine_.units[flags_[flag].from], " to ",
                  machine_.units[flags_[flag].to]);
  }

  void expect_balance(const State& state, const std::array<int, kMostFlags>& before) const {
    for (int flag = 0; flag < std::ssize(flags_); ++flag) {
      if (state.set[flag] != before[flag]) {
        throw ProgramError(concat(describe(flag), " is not set as often as it is awaited"));
      }
    }
  }

  void run(const Block& body, State& state) const {
    for (const Statement& statement : body) {
      std::visit([&](const auto& kind) { run(kind, state); }, statement);
    }
  }

  void run(const Instruction& instruction, State& state) const {
    const double ticks =
        has(waived_.causes, static_cast<int>(instruction.cause)) ? 0 : real(instruction.ticks);
    const double dispatch = waived_.latencies ? 0 : real(machine_.dispatch);
    Row& dealt = state.units[dispatcher_];
    Row& unit = state.units[instruction.unit];
    for (int j = 0; j < state.width; ++j) {
      dealt[j] += dispatch;
      unit[j] = std::max(unit[j], dealt[j]) + ticks;
    }
  }

  void run(SetFlag set, State& state) const {
    const Flag& flag = flags_[set.flag];
    if (state.set[set.flag] == flag.ids)
      throw ProgramError(describe(set.flag) + " is set while it is set");
    Row& token = state.token(set.flag, state.set[set.flag]++);
    const double latency = waived_.latencies ? 0 : real(flag.latency);
    for (int j = 0; j < state.width; ++j) token[j] = state.units[flag.from][j] + latency;
  }

  void run(WaitFlag wait, State& state) const {
    if (state.set[wait.flag] == 0)
      throw ProgramError(concat("deadlock: ", describe(wait.flag), " is never set"));
    const Row& token = state.token(wait.flag, 0);
    Row& unit = state.units[flags_[wait.flag].to];
    for (int j = 0; j < state.width; ++j) unit[j] = std::max(unit[j], token[j]);
    ++state.oldest[wait.flag];
    --state.set[wait.flag];
  }

  /// Builds the body's max-plus matrix by running it once on symbolic clocks.
  int map_of(const Block& body, const State& outer, Uses uses, Matrix& map) const {
    State inner;
    inner.set = outer.set;
    const Clocks start = clocks_of(inner, uses);
    inner.width = static_cast<int>(round_up(start.size, kLanes));
    for (int i = 0; i < start.size; ++i) {
      std::fill_n(start.rows[i]->begin(), inner.width, kNever);
      (*start.rows[i])[i] = 0;
    }
    run(body, inner);
    expect_balance(inner, outer.set);
    const Clocks end = clocks_of(inner, uses);
    for (int i = 0; i < end.size; ++i) inner.copy(map[i], *end.rows[i]);
    return inner.width;
  }

  void run(const Loop& loop, State& state) const {
    if (loop.span.count == 1) return run(loop.body, state);
    Uses uses;
    find_uses(loop.body, uses);
    const Clocks clocks = clocks_of(state, uses);
    if (unrolling_is_cheaper(loop.span.count, uses, clocks.size, state.width)) {
      const auto before = state.set;
      for (Count i = 0; i < loop.span.count; ++i) run(loop.body, state);
      return expect_balance(state, before);
    }
    std::array<Matrix, 3> storage;
    auto [map, rows, spare] = std::array{&storage[0], &storage[1], &storage[2]};
    const int map_width = map_of(loop.body, state, uses, *map);
    for (int i = 0; i < clocks.size; ++i) state.copy((*rows)[i], *clocks.rows[i]);
    for (Count count = loop.span.count; count > 0;) {
      // Squaring the matrix halves the remaining count, but pays only if that count is large.
      if (count % 2 == 1 || count * state.width <= Count{2} * map_width) {
        apply(*map, *rows, clocks.size, state.width, *spare);
        std::swap(rows, spare);
        --count;
      } else {
        apply(*map, *map, clocks.size, map_width, *spare);
        std::swap(map, spare);
        count /= 2;
      }
    }
    for (int i = 0; i < clocks.size; ++i) state.copy(*clocks.rows[i], (*rows)[i]);
  }

  const ChipLayout& machine_;
  const std::vector<Flag>& flags_;
  Waived waived_;
  int dispatcher_;
};

}  // namespace

double fold(const ChipLayout& machine, const std::vector<Flag>& flags, const Block& body,
            Waived waived) {
  return Folder(machine, flags, waived).finish(body);
}

double fold(const ChipLayout& machine, const CoreKernel& kernel) {
  double end = real(kernel.shared_floor);
  for (const CoreGroup& group : kernel.groups)
    end = std::max(end, fold(machine, kernel.flags, group.body));
  return real(kernel.launch) + end;
}

double fold(const ChipLayout& machine, const Program& program) {
  double total = 0;
  for (const auto& [steps, kernels] : program) {
    for (const CoreKernel& kernel : kernels) total += real(steps.count) * fold(machine, kernel);
  }
  return total;
}

void Tally::add(const Block& body, double times) {
  for (const Statement& statement : body) {
    if (const auto* loop = std::get_if<Loop>(&statement)) {
      add(loop->body, times * real(loop->span.count));
    } else if (const auto* instruction = std::get_if<Instruction>(&statement)) {
      busy[instruction->unit] += times * real(instruction->ticks);
      instructions += times;
      work.add(instruction->work, times);
    }
  }
}

void Tally::add(const Program& program) {
  for (const auto& [steps, kernels] : program) {
    for (const CoreKernel& kernel : kernels) {
      const std::vector<double> before = busy;
      for (const CoreGroup& group : kernel.groups)
        add(group.body, real(steps.count) * group.cores());
      for (int unit = 0; unit < std::ssize(busy); ++unit) {
        if (has(kernel.lockstep.units, unit))
          busy[unit] += (busy[unit] - before[unit]) * real(kernel.lockstep.copies - 1);
      }
    }
  }
}

}  // namespace ridgebench::emulation
