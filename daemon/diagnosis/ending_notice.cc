#include "daemon/diagnosis/ending_notice.h"

#include "common/files.h"
#include "daemon/diagnosis/ending.h"
#include "platform/host.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {
namespace {

std::string notice_path(const std::string& folder) { return OutputFolder::exchange_path_in(folder, "for-run"); }

}  // namespace

bool run_will_read(const std::string& folder) {
  const std::string run_host = value_of(current_environment(), kRunHostVariable);
  return !run_host.empty() && (run_host == host_name({}) || !is_on_local_file_system(folder));
}

void print_or_leave_for_run(const Findings& examined, const std::string& folder) {
  for (const Finding& finding : examined) {
    if (finding.subject == kEndingSubject && run_will_read(folder)) {
      replace_file(notice_path(folder), encode(finding));
    } else if (finding.subject != kEndingSubject || finding.severity != Severity::kNote) {
      print_finding(finding);  // whoever has cancelled or aborted a job knows it
    }
  }
}

Findings left_for_run(const std::string& folder) {
  const std::string path = notice_path(folder);
  const auto text = others_can_write(path) ? std::nullopt : read_file(path);
  return text ? Findings{decode<Finding>(*text)} : Findings();
}

}  // namespace mpitune
