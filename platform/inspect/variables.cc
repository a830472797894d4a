#include "platform/inspect/variables.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <memory>
#include <span>

#include "common/containers.h"
#include "common/text.h"

namespace mpitune {
namespace {

std::string attribute_text(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* const text = dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
  return text != nullptr ? text : "";
}

// Null unless the attribute is an expression of one operation.
const Dwarf_Op* only_operation(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  const bool is_read =
      dwarf_attr(entry, name, &attribute) != nullptr && dwarf_getlocation(&attribute, &operations, &count) == 0;
  return is_read && count == 1 ? operations : nullptr;
}

// Without typedefs and qualifiers.
bool find_type(Dwarf_Die* entry, Dwarf_Die& type) {
  Dwarf_Attribute attribute;
  return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type) != nullptr &&
         dwarf_peel_type(&type, &type) == 0;
}

Variable::Kind kind_of_type(Dwarf_Die* type) {
  using enum Variable::Kind;
  Dwarf_Attribute attribute;
  Dwarf_Word encoding = 0;
  if (dwarf_tag(type) != DW_TAG_base_type) return kOther;
  dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
  if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char) return kCharacter;
  return encoding == DW_ATE_signed     ? kSigned
         : encoding == DW_ATE_unsigned ? kUnsigned
         : encoding == DW_ATE_float    ? kFloating
                                       : kOther;
}

std::optional<Variable> variable_if_at(Dwarf_Die* entry, bool is_on_stack, int64_t offset) {
  const Dwarf_Op* const place = only_operation(entry, DW_AT_location);
  Dwarf_Die type;
  Dwarf_Word size = 0;
  if (place == nullptr || place->atom != (is_on_stack ? DW_OP_fbreg : DW_OP_addr) || !find_type(entry, type) ||
      dwarf_aggregate_size(&type, &size) != 0)
    return std::nullopt;
  const uint64_t inside = static_cast<uint64_t>(offset) - place->number;
  if (inside >= size) return std::nullopt;
  for (int depth = 0; dwarf_tag(&type) == DW_TAG_array_type; ++depth) {
    if (depth == 16 || !find_type(&type, type)) return std::nullopt;
  }
  if (dwarf_tag(&type) != DW_TAG_base_type || dwarf_bytesize(&type) <= 0) return std::nullopt;
  return Variable{attribute_text(entry, DW_AT_name), attribute_text(&type, DW_AT_name), kind_of_type(&type),
                  static_cast<uint64_t>(dwarf_bytesize(&type)), size - inside};
}

// An optimiser lets variables share a place on the stack. GCC records its options, and the last -O counts.
bool has_plain_frames(Dwarf_Die* unit) {
  const Strings words = split(attribute_text(unit, DW_AT_producer), " ");
  const auto level =
      std::find_if(words.rbegin(), words.rend(), [](const std::string& word) { return word.starts_with("-O"); });
  const bool has_options = any(words, [](const std::string& word) { return word == "-g" || word.starts_with("-m"); });
  return has_options && words[0] == "GNU" && (level == words.rend() || *level == "-O0");
}

bool counts_from_frame_address(std::span<Dwarf_Die> scopes) {
  for (Dwarf_Die& scope : scopes) {
    if (const Dwarf_Op* const base = only_operation(&scope, DW_AT_frame_base))
      return base->atom == DW_OP_call_frame_cfa;
  }
  return false;
}

}  // namespace

std::optional<Variable> find_variable(Dwfl* file, uint64_t code, bool is_on_stack, int64_t offset) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* const unit = dwfl_addrdie(file, code, &bias);
  // Fortran may pass an element for the array, or a variable for its whole common block.
  if (unit == nullptr || contains(lower(attribute_text(unit, DW_AT_producer)), "fortran") ||
      contains(attribute_text(unit, DW_AT_producer), "flang"))
    return std::nullopt;
  Dwarf_Die* found = nullptr;
  const int count = dwarf_getscopes(unit, code - bias, &found);
  const std::unique_ptr<Dwarf_Die, void (*)(void*)> owner(found, free);
  const std::span scopes(found, std::max(count, 0));
  if (is_on_stack && !(has_plain_frames(unit) && counts_from_frame_address(scopes))) return std::nullopt;
  for (Dwarf_Die& scope : scopes) {
    Dwarf_Die entry;
    for (int status = dwarf_child(&scope, &entry); status == 0; status = dwarf_siblingof(&entry, &entry)) {
      if (dwarf_tag(&entry) != DW_TAG_variable && dwarf_tag(&entry) != DW_TAG_formal_parameter) continue;
      if (auto variable = variable_if_at(&entry, is_on_stack, offset)) return variable;
    }
  }
  return std::nullopt;
}

}  // namespace mpitune
