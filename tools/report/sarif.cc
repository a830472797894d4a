#include "tools/report/sarif.h"

#include <filesystem>

#include "common/containers.h"
#include "common/json.h"

namespace mpitune::report {
namespace {

std::string uri_for(const std::string& file, const std::string& root) {
  const std::string path = std::filesystem::path(file).lexically_normal();
  const bool is_below_root = path.starts_with(root + "/");
  std::string uri = !is_below_root && path.starts_with('/') ? "file://" : "";
  for (const unsigned char letter : std::string_view(path).substr(is_below_root ? root.size() + 1 : 0)) {
    const bool is_plain =
        (letter < 128 && std::isalnum(letter) != 0) || contains("/-._~", std::string(1, static_cast<char>(letter)));
    uri += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return uri;
}

Json sarif_location(const SourcePlace& place, const std::string& root) {
  Json location = {{"properties", {{"module", place.module}}}};
  if (!place.function.empty()) location["logicalLocations"] = {{{"name", place.function}, {"kind", "function"}}};
  if (place.line > 0) {
    location["physicalLocation"] = {{"artifactLocation", {{"uri", uri_for(place.file, root)}}},
                                    {"region", {{"startLine", place.line}}}};
  }
  return location;
}

Json sarif_result(const FindingEntry& finding, const std::string& root) {
  Strings lines = {finding.message};
  append(lines, finding.evidence);
  if (!finding.remedy.empty()) lines.push_back("Remedy: " + finding.remedy);
  std::string text;
  for (const char letter : join(lines, "\n")) {  // brackets would make links
    if (letter == '[' || letter == ']') text += '\\';
    text += letter;
  }
  Json result = {{"ruleId", finding.id}, {"level", finding.severity}, {"message", {{"text", text}}}};
  for (size_t number = 0; const SourcePlace& place : finding.places) {
    Json location = sarif_location(place, root);
    location["id"] = number;
    result[number++ == 0 ? "locations" : "relatedLocations"].push_back(std::move(location));
  }
  return result;
}

}  // namespace

std::string format_sarif(const Report& report, const std::string& root) {
  Json rules = Json::array();
  for (const CatalogueEntry& entry : catalogue()) {
    if (!any(report.findings, [&](const FindingEntry& finding) { return finding.id == entry.id; })) continue;
    rules.push_back({{"id", entry.id},
                     {"shortDescription", {{"text", entry.summary}}},
                     {"fullDescription", {{"text", entry.explanation}}},
                     {"help", {{"text", entry.advice}}}});
  }
  Json results = Json::array();
  for (const FindingEntry& finding : report.findings) results.push_back(sarif_result(finding, root));
  const Json run = {{"tool", {{"driver", {{"name", "mpitune"}, {"version", MPITUNE_VERSION}, {"rules", rules}}}}},
                    {"results", results}};
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}},
              2) +
         "\n";
}

}  // namespace mpitune::report
