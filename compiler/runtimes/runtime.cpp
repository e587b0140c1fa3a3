#include "compiler/runtime.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <runtime_texts.hpp>

#include "compiler/runtime_costs.hpp"

namespace ridgebench {
namespace {

constexpr double kLargestNumber = 1e6;

void allow_only(const toml::table& table, const std::string& what,
                const std::vector<std::string>& keys) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(keys, key.str()) == keys.end()) throw unknown_name(what, key.str(), keys);
  }
}

const toml::table& table_in(const toml::node& node, const std::string& path) {
  if (!node.is_table()) throw InputError(concat("'", path, "' must be a table"));
  return *node.as_table();
}

template <class T>
void read_value(const toml::table& table, const char* key, const char* expected, T& value) {
  const toml::node* node = table.get(key);
  if (node == nullptr) return;
  if (!node->is<T>()) throw InputError(concat("'", key, "' must be ", expected));
  value = node->ref<T>();
}

template <NamedEnum Choice>
std::optional<std::set<Choice>> choices_in(const toml::table& table, std::string_view key) {
  if (!table.contains(key)) return std::nullopt;
  const toml::array* words = table[key].as_array();
  if (words == nullptr) throw InputError(concat("'", key, "' must be a list"));
  std::set<Choice> chosen;
  for (const toml::node& word : *words)
    chosen.insert(parse_name<Choice>(concat("entry of '", key, "'"), word.value_or("")));
  return chosen;
}

void read_numbers(const toml::table& section, const std::string& path, const char* key,
                  std::map<std::string, double>& numbers) {
  if (!section.contains(key)) return;
  for (const auto& [name, value] : table_in(*section.get(key), path + '.' + key)) {
    const double number = value.is_number() ? value.value_or(-1.0) : -1;
    if (!(number >= 0 && number <= kLargestNumber))
      throw InputError(concat("'", path, '.', key, '.', name.str(), "' must be a number from 0 to ",
                              kLargestNumber));
    numbers[std::string(name.str())] = number;
  }
}

void read_section(const toml::table& table, const std::string& path, RuntimeSection& section) {
  allow_only(table, "key of [" + path + ']', {"fusions", "costs", "set", "scale", "errors"});
  if (auto fusions = choices_in<Fusion>(table, "fusions")) section.fusions = fusions;
  read_numbers(table, path, "costs", section.costs);
  read_numbers(table, path, "set", section.set);
  read_numbers(table, path, "scale", section.scale);
  read_numbers(table, path, "errors", section.errors);
  std::vector<std::string> known;
  known.reserve(kRuntimeCosts.size());
  for (const auto& cost : kRuntimeCosts) known.emplace_back(cost.first);
  if (const toml::table* costs = table["costs"].as_table())
    allow_only(*costs, "key of [" + path + ".costs]", known);
}

/// What the file gives replaces what `runtime` has.
Runtime read_runtime(const toml::table& file, std::string_view text, Runtime runtime,
                     std::map<std::string, RuntimeSection> Runtime::* sections) {
  allow_only(
      file, "key",
      {"name", "base", "patterns", "epilogues", "fusions", "splits_epilogues", "autocast", "on"});
  read_value(file, "name", "text", runtime.name);
  read_value(file, "splits_epilogues", "true or false", runtime.splits_epilogues);
  read_value(file, "autocast", "true or false", runtime.autocast);
  runtime.patterns = choices_in<Pattern>(file, "patterns").value_or(runtime.patterns);
  runtime.epilogues = choices_in<Epilogue>(file, "epilogues").value_or(runtime.epilogues);
  if (const auto fusions = choices_in<Fusion>(file, "fusions")) {
    runtime.fusions = *fusions;
    for (auto& [name, section] : runtime.sections) section.fusions.reset();
  }
  if (file.contains("on")) {
    for (const auto& [chip, section] : table_in(*file.get("on"), "on")) {
      const std::string path = concat("on.", chip.str());
      read_section(table_in(section, path), path, (runtime.*sections)[std::string(chip.str())]);
    }
  }
  runtime.text += text;
  return runtime;
}

}  // namespace

const std::vector<Runtime>& built_in_runtimes() {
  static const auto runtimes = [] {
    const auto read = [](const auto& file, Runtime base) {
      base.name = file.first;
      return read_runtime(toml::parse(file.second, file.first), file.second, std::move(base),
                          &Runtime::sections);
    };
    // The others start from the default one's patterns and epilogues.
    std::vector<Runtime> all(1);
    for (const auto& [name, text] : kRuntimeTexts) {
      if (name == kDefaultRuntime) all.front() = read(std::pair(name, text), {});
    }
    for (const auto& [name, text] : kRuntimeTexts) {
      if (name != kDefaultRuntime) all.push_back(read(std::pair(name, text), all.front()));
    }
    return all;
  }();
  return runtimes;
}

const Runtime& find_runtime(std::string_view name) {
  std::vector<std::string> known;
  for (const Runtime& runtime : built_in_runtimes()) {
    if (runtime.name == name) return runtime;
    known.push_back(runtime.name);
  }
  throw unknown_name("runtime", name, known);
}

Runtime parse_runtime(std::string_view toml, std::string name) {
  toml::table file;
  try {
    file = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    throw InputError(concat("line ", error.source().begin.line, ": ", error.description()));
  }
  std::string base(kDefaultRuntime);
  read_value(file, "base", "the name of a built-in runtime", base);
  Runtime runtime = find_runtime(base);
  runtime.name = std::move(name);
  runtime.built_in = false;
  return read_runtime(file, toml, std::move(runtime), &Runtime::own_sections);
}

}  // namespace ridgebench
