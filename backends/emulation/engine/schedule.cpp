#include "backends/emulation/engine/schedule.hpp"

#include <algorithm>
#include <deque>
#include <optional>

namespace ridgebench::emulation {
namespace {

/// One unit's position in the loop nest. It skips the other units' statements.
class Queue {
 public:
  Queue(const ChipLayout& machine, const std::vector<Flag>& flags, int unit, const Block& body,
        const Position& start)
      : position(start), dispatch_(machine.dispatch), flags_(flags), unit_(unit), frames_{{&body}} {
    find_next();
  }

  [[nodiscard]] const Statement* next() const {
    return frames_.empty() ? nullptr : &(*frames_.back().block)[frames_.back().at];
  }

  void advance() {
    ++frames_.back().at;
    find_next();
  }

  Position position;
  Ticks free_at = 0;
  Ticks dealt_at = 0;  ///< When the dispatcher has issued the next instruction.

 private:
  struct Frame {
    const Block* block;
    const Span* span = nullptr;
    std::size_t at = 0;
    Count iteration = 0;
  };

  void find_next() {
    while (!frames_.empty()) {
      Frame& frame = frames_.back();
      if (frame.at == frame.block->size()) {
        end_iteration();
      } else if (const auto* loop = std::get_if<Loop>(next())) {
        position[loop->span.axis] += loop->span.first;
        frames_.push_back({&loop->body, &loop->span});
      } else if (unit_of(*next()) == unit_) {
        return;
      } else {
        ++frame.at;
      }
    }
  }

  void end_iteration() {
    Frame& frame = frames_.back();
    if (const Span* span = frame.span) {
      frame.at = 0;
      position[span->axis] += span->step;
      if (++frame.iteration < span->count) return;
      position[span->axis] -= span->first + span->count * span->step;
    }
    frames_.pop_back();
    if (!frames_.empty()) ++frames_.back().at;
  }

  int unit_of(const Statement& statement) {
    if (const auto* set = std::get_if<SetFlag>(&statement)) return flags_[set->flag].from;
    if (const auto* wait = std::get_if<WaitFlag>(&statement)) return flags_[wait->flag].to;
    dealt_at += dispatch_;
    return std::get<Instruction>(statement).unit;
  }

  Ticks dispatch_;
  const std::vector<Flag>& flags_;
  int unit_;
  std::vector<Frame> frames_;
};

class Core {
 public:
  Core(const ChipLayout& machine, const std::vector<Flag>& flags, const Block& body,
       const Position& start)
      : machine_(machine), flags_(flags), tokens_(flags.size()), latches_(flags.size()) {
    for (int unit = 0; unit < std::ssize(machine.units); ++unit) {
      queues_.emplace_back(machine, flags, unit, body, start);
    }
    for (std::size_t flag = 0; flag < flags.size(); ++flag) {
      tokens_[flag].assign(flags[flag].primed ? flags[flag].ids : 0, 0);
      latches_[flag].slot = flags[flag].ids - 1;
    }
  }

  /// Absent if `visit` stopped the run.
  std::optional<Ticks> run(Count core, Ticks origin,
                           const std::function<bool(const Issue&)>& visit) {
    while (Queue* queue = earliest()) {
      const Ticks start = *ready_at(*queue);
      queue->free_at = start;
      if (const auto* set = std::get_if<SetFlag>(queue->next())) {
        const Flag& flag = flags_[set->flag];
        if (std::ssize(tokens_[set->flag]) == flag.ids) {
          throw ProgramError(concat(machine_.units[flag.from], " sets a flag that is set"));
        }
        tokens_[set->flag].push_back(start + flag.latency);
      } else if (const auto* wait = std::get_if<WaitFlag>(queue->next())) {
        tokens_[wait->flag].pop_front();
        Latch& latch = latches_[wait->flag];
        latch = {(latch.slot + 1) % flags_[wait->flag].ids, queue->position};
      } else {
        const auto& instruction = std::get<Instruction>(*queue->next());
        if (!visit({instruction, queue->position, latches_, core, origin + start}))
          return std::nullopt;
        queue->free_at += instruction.ticks;
      }
      queue->advance();
    }
    for (std::size_t unit = 0; unit < queues_.size(); ++unit) {
      if (queues_[unit].next() != nullptr) {
        throw ProgramError(
            concat("deadlock: ", machine_.units[unit], " waits for a flag that is never set"));
      }
    }
    return std::ranges::max_element(queues_, {}, &Queue::free_at)->free_at;
  }

 private:
  [[nodiscard]] std::optional<Ticks> ready_at(const Queue& queue) const {
    const Statement* next = queue.next();
    if (next == nullptr) return std::nullopt;
    if (const auto* wait = std::get_if<WaitFlag>(next)) {
      if (tokens_[wait->flag].empty()) return std::nullopt;
      return std::max(queue.free_at, tokens_[wait->flag].front());
    }
    return std::holds_alternative<SetFlag>(*next) ? queue.free_at
                                                  : std::max(queue.free_at, queue.dealt_at);
  }

  Queue* earliest() {
    Queue* first = nullptr;
    Ticks least = 0;
    for (Queue& queue : queues_) {
      if (const auto ready = ready_at(queue); ready && (first == nullptr || *ready < least)) {
        first = &queue;
        least = *ready;
      }
    }
    return first;
  }

  const ChipLayout& machine_;
  const std::vector<Flag>& flags_;
  std::vector<Queue> queues_;
  std::vector<std::deque<Ticks>> tokens_;
  std::vector<Latch> latches_;
};

std::optional<Ticks> run_kernel(const ChipLayout& machine, const CoreKernel& kernel, Count step,
                                Ticks origin, const std::function<bool(const Issue&)>& visit) {
  Ticks longest = kernel.shared_floor;
  Count core = 0;
  for (const CoreGroup& group : kernel.groups) {
    for (Count member = 0; real(member) < group.cores(); ++member) {
      Position position{step};
      Count rest = member;
      for (const Span& span : group.spread) {
        position[span.axis] += span.first + rest % span.count * span.step;
        rest /= span.count;
      }
      const auto end = Core(machine, kernel.flags, group.body, position)
                           .run(core++, origin + kernel.launch, visit);
      if (!end) return std::nullopt;
      longest = std::max(longest, *end);
    }
  }
  return kernel.launch + longest;
}

}  // namespace

Ticks schedule(const ChipLayout& machine, const Program& program,
               const std::function<bool(const Issue&)>& visit) {
  Ticks now = 0;
  for (const auto& [steps, kernels] : program) {
    for (Count i = 0; i < steps.count; ++i) {
      for (const CoreKernel& kernel : kernels) {
        const auto ticks = run_kernel(machine, kernel, steps.first + i * steps.step, now, visit);
        if (!ticks) return now;
        now += *ticks;
      }
    }
  }
  return now;
}

}  // namespace ridgebench::emulation
