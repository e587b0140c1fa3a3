#include "backends/cuda/plugins.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace ridgebench::cuda {
namespace {

std::filesystem::path own_folder() {
  static const char marker = 0;
  Dl_info info{};
  link_map* holder = nullptr;
  dladdr1(&marker, &info, reinterpret_cast<void**>(&holder), RTLD_DL_LINKMAP);
  // An executable has no name here, and argv[0] may be just a word from the PATH.
  const bool library = holder != nullptr && *holder->l_name != '\0';
  return (library ? std::filesystem::path(holder->l_name)
                  : std::filesystem::read_symlink("/proc/self/exe"))
      .parent_path();
}

}  // namespace

const void* load_plugin(const std::string& file, const char* symbol) {
  void* library = dlopen((own_folder() / file).c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address == nullptr) throw std::runtime_error(concat("cannot load ", file, ": ", dlerror()));
  return address;
}

}  // namespace ridgebench::cuda
