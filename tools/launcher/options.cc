#include "tools/launcher/options.h"

#include <map>

namespace mpitune {
namespace {

// Most options take one value, so the lists are of those that take none. They are from the sources of Slurm 26.05, Open
// MPI 4.1 and MPICH 5, with the common ones of Open MPI 5 and Intel MPI.

// With those whose value is optional, and so must be in the same word.
constexpr std::string_view kSlurmFlags =
    "async bcast bell compress consolidate-segments contiguous debugger-test disable-status exact exclusive "
    "external-launcher help hold immediate interactive kill-command kill-on-bad-exit label multi-prog nice no-allocate "
    "no-bell no-kill no-shell oom-kill-step overcommit overlap oversubscribe parsable preserve-env propagate pty quiet "
    "quit-on-interrupt reboot resv-ports send-libs spread-job spread-segments stepmgr test-only unbuffered usage "
    "use-min-nodes verbose version wait-for-children whole x11";
constexpr std::string_view kSlurmFlagLetters = "EHOQVXZhlsuv";
constexpr std::string_view kSlurmOptionalLetters = "IKk";

constexpr std::string_view kOpenMpiFlags =
    "V allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d debug debug-daemons "
    "debug-daemons-file debug-devel disable-recovery display-allocation display-devel-allocation display-devel-map "
    "display-diffable-map display-map display-topo do-not-launch do-not-resolve enable-recovery fwd-mpirun-port "
    "get-stack-traces index-argv-by-rank leave-session-attached merge-stderr-to-stdout nolocal nooversubscribe "
    "noprefix novm output-proctable oversubscribe pernode preload-binary q quiet report-bindings "
    "report-child-jobs-separately report-state-on-timeout s set-cwd-to-session-dir show-progress tag-output "
    "timestamp-output tv use-hwthread-cpus use-regexp v verbose version xml";

constexpr std::string_view kHydraFlags =
    "check_mpi debug disable-auto-cleanup disable-hostname-propagation disable-x enable-auto-cleanup "
    "enable-hostname-propagation enable-x envall envnone genvall genvnone hybrid-hosts info l nolocal order-nodes "
    "ordered-output pmi-port prepend-rank print-all-exitcodes print-rank-map report-bindings rr skip-launch-node v "
    "verbose version";

// Their value is often the name of the job's own program.
constexpr std::string_view kNamingOptions =
    "account comment constraint job-name partition qos reservation wckey path wd wdir";

bool is_listed(std::string_view list, std::string_view name) { return has(split(list, " "), name); }

// Slurm reads them with getopt_long: letters may be run together, and a name may be cut short.
OptionValues values_of_slurm_option(const std::string& option) {
  if (option.starts_with("--")) {
    const std::string name = option.substr(2);
    const auto begins = [&](const std::string& whole) { return whole.starts_with(name); };
    // It takes a value, and is also the beginning of a flag.
    if (name == "wait") return {1};
    if (contains(name, "=") || any(split(kSlurmFlags, " "), begins)) return {};
    return {1, !any(split(kNamingOptions, " "), begins)};  // plug-ins add options of their own
  }
  const size_t last = option.find_first_not_of(kSlurmFlagLetters, 1);
  const bool value_follows = last == option.size() - 1 && !contains(kSlurmOptionalLetters, option.substr(last));
  return {value_follows ? 1U : 0U};
}

}  // namespace

OptionValues values_of_launcher_option(Dialect dialect, const std::string& option) {
  if (dialect == Dialect::kSrun) return values_of_slurm_option(option);
  const std::string name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  if (name.empty() || contains(name, "=") || is_listed(kOpenMpiFlags, name) || is_listed(kHydraFlags, name)) return {};
  if (is_listed("mca gmca omca prtemca pmixmca gpmixmca env genv", name)) return {2};
  return {1, !is_listed(kNamingOptions, name)};
}

size_t values_of_wrapper_option(const std::string& wrapper, const std::string& option) {
  if (wrapper == "salloc") return values_of_slurm_option(option).count;
  // The others' values are numbers.
  const std::map<std::string, std::string_view> with_a_name = {{"env", "-u --unset -C --chdir"},
                                                               {"time", "-o --output -f --format"},
                                                               {"strace", "-o -e -u -P -E"},
                                                               {"perf", "-o --output -e --event"},
                                                               {"timeout", "-s --signal"}};
  return with_a_name.contains(wrapper) && is_listed(with_a_name.at(wrapper), option) ? 1 : 0;
}

}  // namespace mpitune
