#include "backends/cuda/host/tuning.hpp"

#include <fstream>

#include "backends/cache_folder.hpp"

namespace ridgebench::cuda {
namespace {

std::filesystem::path file_for(const Gpu& gpu) {
  const auto folder = cache_folder();
  if (folder.empty()) return {};
  const std::string identity =
      concat(gpu.name, ';', gpu.sms, ';', gpu.driver_version, ';', gpu.runtime_version);
  return folder / concat("cuda-plans-", std::hex, std::hash<std::string>{}(identity), ".txt");
}

/// A line of the file is this and the winner's name.
std::string key_for(const Job& job) {
  const Request& request = job.request();
  std::string key = concat(to_text(job.problem().layer()), ' ', job.dtype(), ' ',
                           to_text(request.cache), ' ', request.impl);
  for (const Plan& plan : job.plans) key += ' ' + plan.name;
  return key + " = ";
}

}  // namespace

std::optional<int> recall_plan(const Job& job) {
  const std::string key = key_for(job);
  std::ifstream file(file_for(job.gpu()));
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    for (int plan = 0; plan < std::ssize(job.plans); ++plan) {
      if (line == key + job.plans[plan].name) return plan;
    }
  }
  return std::nullopt;
}

void remember_plan(const Job& job, int plan) {
  const auto path = file_for(job.gpu());
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  // One write, so that the lines of processes that tune at once do not mix.
  std::ofstream(path, std::ios::app) << key_for(job) + job.plans[plan].name + '\n';
}

}  // namespace ridgebench::cuda
