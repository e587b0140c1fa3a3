#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "models/layer.hpp"

namespace ridgebench {
namespace {

TEST(Routing, GivesEveryChoiceAnExpertAndNoExpertATokenTwice) {
  std::mt19937 random(1);
  const auto up_to = [&](double most) {
    return static_cast<Count>(std::pow(most, std::uniform_real_distribution()(random)));
  };
  for (int trial = 0; trial < 5000; ++trial) {
    Moe moe{.tokens = up_to(trial % 2 == 0 ? 40 : 1e9),
            .experts = up_to(trial % 3 == 0 ? 1e6 : 300)};
    moe.top_k = trial % 7 == 0 ? moe.experts : up_to(real(moe.experts));
    SCOPED_TRACE(to_text(moe));
    Count experts = 0;
    Count choices = 0;
    for (const Moe::Group& group : moe.groups()) {
      ASSERT_EQ(group.first, experts);
      ASSERT_EQ(group.first_choice, choices);
      ASSERT_GE(group.rows, 1);
      ASSERT_LE(group.rows, moe.tokens);
      experts += group.experts;
      choices += group.experts * group.rows;
    }
    ASSERT_EQ(choices, moe.tokens * moe.top_k);
    ASSERT_EQ(experts, moe.experts_used());
    ASSERT_LE(experts, moe.experts);
    ASSERT_LE(moe.groups().size(), 5U);
  }
}

// Of loads whose logarithms are even from 1 to 4096, the top quarter holds 1 - 1/8 of the sum.
TEST(Routing, FollowsAPowerLaw) {
  const Moe moe{.tokens = 4096, .experts = 16, .top_k = 2};
  const Moe::Group busiest = moe.groups().front();
  EXPECT_EQ(busiest.experts, 4);
  EXPECT_NEAR(real(busiest.experts * busiest.rows) / (4096 * 2), 0.875, 0.02);
}

}  // namespace
}  // namespace ridgebench
