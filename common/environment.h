// Environment variables as values that can be copied, compared and printed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/text.h"

namespace mpitune {

// Variables by name. The code works on copies of the environment, so decisions can be tested without one.
using Variables = std::map<std::string, std::string>;

Variables current_environment();
// From "NAME=value" strings, ended by a null pointer.
Variables parse_environment(char** entries);
std::string value_of(const Variables& variables, const std::string& name, const std::string& otherwise = "");
std::optional<int> integer_of(const Variables& variables, const std::string& name);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);
void erase_prefixed(Variables& variables, std::initializer_list<std::string_view> prefixes);
// "NAME=value" for each.
Strings assignments(const Variables& variables);
// "export NAME=value ...", ready to paste.
std::string export_line(const Variables& variables);
std::string temporary_folder(const Variables& environment);

}  // namespace mpitune
