// Times each layer of a workload on some devices: layer_times WORKLOAD DEVICE...
#include <iostream>
#include <ridgebench/ridgebench.hpp>

namespace {

void print_times(const ridgebench::Workload& workload, const std::string& device) {
  const ridgebench::Runner runner(ridgebench::open_device(device), {});
  for (std::size_t index = 0; index < workload.nodes.size(); ++index) {
    for (const ridgebench::Record& record : runner.run(workload, index)) {
      std::cout << record.device << '\t' << record.layer << '\t';
      if (record.time_s) {
        std::cout << *record.time_s << " s\t" << record.impl.value_or("") << '\n';
      } else {
        std::cout << record.reason.value_or("") << '\n';
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw ridgebench::InputError("give a workload and one or more devices");
  for (const ridgebench::Workload& workload : ridgebench::find_workloads(argv[1])) {
    for (int device = 2; device < argc; ++device) print_times(workload, argv[device]);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
