#include <gtest/gtest.h>

#include <array>
#include <fstream>
#include <random>
#include <string>

#include "tests/fuzz/layer_text_fuzzer.hpp"

namespace ridgebench {
namespace {

TEST(LayerText, WithExtremeNumbersIsRefusedOrUsable) {
  constexpr std::array kNumbers{"0",
                                "1",
                                "-1",
                                "3",
                                "2147483648",
                                "3037000500",
                                "1152921504606846975",
                                "4611686018427387904",
                                "9223372036854775807",
                                "-9223372036854775808",
                                "1x1",
                                ""};
  constexpr auto kDigits = "0123456789";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases each time.
  std::ifstream seeds(RIDGEBENCH_SEED_LAYERS);
  int accepted = 0;
  for (std::string seed; std::getline(seeds, seed);) {
    ASSERT_TRUE(read_and_use(seed)) << seed;
    for (int trial = 0; trial < 500; ++trial) {
      std::string text = seed;
      for (int edit = 0; edit <= trial % 3; ++edit) {
        const auto first = text.find_first_of(kDigits, random() % text.size());
        if (first == std::string::npos) continue;
        text.replace(first, text.find_first_not_of(kDigits, first) - first,
                     kNumbers[random() % kNumbers.size()]);
      }
      accepted += read_and_use(text) ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace ridgebench
