#pragma once
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "backends/cache_folder.hpp"

namespace ridgebench {

/// While it lives, the cache folder is a new and empty one.
class OwnCache {
 public:
  OwnCache() {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
    setenv("RIDGEBENCH_CACHE", folder_.c_str(), 1);
  }
  OwnCache(const OwnCache&) = delete;
  OwnCache& operator=(const OwnCache&) = delete;
  ~OwnCache() {
    setenv("RIDGEBENCH_CACHE", outer_.c_str(), 1);
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

 private:
  std::filesystem::path outer_ = cache_folder();
  std::string folder_ = ::testing::TempDir() + "ridgebench-XXXXXX";
};

}  // namespace ridgebench
