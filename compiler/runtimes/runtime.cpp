#include "compiler/runtime.hpp"

#include <toml++/toml.h>

#include <runtime_texts.hpp>

namespace ridgebench {
namespace {

template <NamedEnum Choice>
std::set<Choice> choices_in(const toml::table& file, std::string_view key) {
  const toml::array* words = file[key].as_array();
  if (words == nullptr) throw InputError(concat("'", key, "' must be a list"));
  std::set<Choice> chosen;
  for (const toml::node& word : *words)
    chosen.insert(parse_name<Choice>(concat("entry of '", key, "'"), word.value_or("")));
  return chosen;
}

std::vector<Runtime> built_in_runtimes() {
  std::vector<Runtime> runtimes;
  for (const auto& [name, text] : kRuntimeTexts) {
    const toml::table file = toml::parse(text, name);
    runtimes.push_back({std::string(name), choices_in<Pattern>(file, "patterns"),
                        choices_in<Epilogue>(file, "epilogues")});
  }
  return runtimes;
}

}  // namespace

const Runtime& find_runtime(std::string_view name) {
  static const std::vector<Runtime> runtimes = built_in_runtimes();
  std::vector<std::string> known;
  for (const Runtime& runtime : runtimes) {
    if (runtime.name == name) return runtime;
    known.push_back(runtime.name);
  }
  throw unknown_name("runtime", name, known);
}

}  // namespace ridgebench
