// libFuzzer's entry point for the layers' text form; docs/limits.md has the command.
#include "tests/fuzz/layer_text_fuzzer.hpp"

#include <stdexcept>

#include "models/problem.hpp"
#include "models/training.hpp"

namespace ridgebench {

bool read_and_use(std::string_view text) {
  Layer layer;
  try {
    layer = parse_layer(text);
  } catch (const InputError&) {
    return false;
  }
  if (parse_layer(to_text(layer)) != layer) {
    throw std::logic_error(concat(text, " prints as another layer, ", to_text(layer)));
  }
  try {
    (void)Problem(layer, DType::f32).footprint();
    const Workload doubled = single_layer(with_batch_times(layer, 2));
    (void)lower(doubled, Pass::training);
    (void)share_of_batch(doubled, 2);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a derived count may overflow.
  }
  return true;
}

}  // namespace ridgebench

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  ridgebench::read_and_use({data, size});
  return 0;
}
