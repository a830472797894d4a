// A finding is one diagnosis: what happened, the evidence and a remedy. One type serves stderr, report.json and the
// trace.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/fields.h"
#include "common/text.h"

namespace mpitune {

constexpr int kExitError = 86;
constexpr int kExitHang = 87;

enum class Severity { kNote, kWarning, kError };
MPITUNE_ENUM_NAMES(Severity, "note", "warning", "error")

// A call that a finding is about. What debug information does not tell is empty.
struct SourcePlace {
  std::string file;
  int line = 0;
  std::string function;  // the one that makes the call
  std::string module;
  MPITUNE_FIELDS(file, line, function, module)
};

struct Finding {
  std::string id;
  Severity severity = Severity::kWarning;
  std::string message;
  Strings evidence;
  std::string remedy;
  std::vector<int> ranks;  // those at fault, not those that wait for them
  Strings hosts;
  // Findings with the same id and subject are one: they are printed once, and their ranks are merged.
  std::string subject;
  std::vector<SourcePlace> places;  // the one at fault comes first
  MPITUNE_FIELDS(id, severity, message, evidence, remedy, ranks, hosts, subject, places)
};
using Findings = std::vector<Finding>;

std::string format_finding(const Finding& finding);
void print_finding(const Finding& finding);
// Adds the finding, or its ranks and hosts to the one that is there.
void merge_finding(Findings& findings, const Finding& finding);
// The note that a part of mpitune has failed and is off.
Finding feature_off(const std::string& feature, const std::string& cause);

struct CatalogueEntry {
  std::string_view id;
  std::string_view summary;
  std::string_view explanation;
  std::string_view advice;
};
std::span<const CatalogueEntry> catalogue();

}  // namespace mpitune
