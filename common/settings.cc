#include "common/settings.h"

#include <charconv>
#include <cmath>

#include "common/error.h"
#include "common/files.h"
#include "common/placeholders.h"
#include "common/ports.h"

namespace mpitune {
namespace {

template <auto Member>
std::string assign_choice(Settings& settings, std::string_view text) {
  using Enum = std::remove_reference_t<decltype(settings.*Member)>;
  const auto names = enum_names(Enum{});
  std::string word = lower(text);
  if (has(names, "off")) {
    if (has(Strings{"1", "yes", "true", "on"}, word)) word = names[0];
    if (has(Strings{"0", "no", "false"}, word)) word = "off";
  }
  const auto value = enum_named<Enum>(word);
  if (!value) {
    const Strings known(names.begin(), names.end());
    throw Error(fmt::format("it must be one of {}{}", join(known, ", "), did_you_mean(word, known)));
  }
  settings.*Member = *value;
  return word;
}

template <auto Member>
std::string assign_time(Settings& settings, std::string_view text) {
  const double seconds = parse_duration(text);
  settings.*Member = seconds;
  return fmt::format("{:g} s", seconds);
}

template <auto Member>
std::string assign_path(Settings& settings, std::string_view text) {
  return settings.*Member = absolute_path(std::string(text));
}

template <auto Member>
std::string assign_list(Settings& settings, std::string_view text) {
  return join(settings.*Member = split(text));
}

std::string assign_dir(Settings& settings, std::string_view text) {
  check_placeholders(text);
  return assign_path<&Settings::dir>(settings, text);
}

std::string assign_log(Settings& settings, std::string_view text) {
  const std::string word = lower(text);
  if (has(Strings{"1", "yes", "true", "on"}, word)) throw Error("it must be a folder, syslog or none");
  if (has(Strings{"", "none", "0", "no", "false", "off"}, word)) return settings.log = "";
  return settings.log = word == kSyslog ? word : absolute_path(std::string(text));
}

std::string assign_forbid(Settings& settings, std::string_view text) {
  const Strings known = {"tcp",  "udp", "sockets", "ucx", "ofi", "ob1", "cm",  "psm",   "psm2",
                         "psm3", "efa", "verbs",   "cxi", "opx", "mlx", "uct", "usnic", "openib"};
  const Strings words = split(lower(text), ", ");
  for (const auto& word : words) {
    if (!has(known, word)) throw Error("it must list some of " + join(known, ", ") + did_you_mean(word, known));
  }
  return join(settings.forbid = words);
}

// Its default is off, so a plain yes cannot mean the default.
std::string assign_debug(Settings& settings, std::string_view text) {
  return assign_choice<&Settings::debug>(settings, has(Strings{"1", "yes", "true", "on"}, lower(text)) ? "info" : text);
}

std::string assign_ports(Settings& settings, std::string_view text) {
  try {
    settings.ports = lower(text) == "any" ? "" : normalise_ports(text);
  } catch (const Error&) {
    throw Error("it must be any, or ports from 1 to 65535 such as 20200-20299");
  }
  return settings.ports.empty() ? "any" : settings.ports;
}

// A plain yes means the level that changes no result.
std::string assign_collectives(Settings& settings, std::string_view text) {
  const bool is_yes = has(Strings{"1", "yes", "true", "on"}, lower(text));
  return assign_choice<&Settings::collectives>(settings, is_yes ? "exact" : text);
}

constexpr std::array kRows = {
    SettingRow{"mode", "on, observe, off", "on",
               "`observe` is meant for all jobs of a site: it changes no setting, sends no MPI message, never ends a "
               "job, and makes an output folder only if it has a finding.",
               assign_choice<&Settings::mode>},
    SettingRow{"dir", "a folder", "./mpitune-PROGRAM-JOB",
               "The output folder, for `report.json`, `traces.otf2` and the journals. An earlier run's results are "
               "moved to `earlier-N` inside it. `{user}`, `{job}` and `{program}` in it are replaced.",
               assign_dir},
    SettingRow{"log", "none, a folder, syslog", "",
               "Gets one small record of each job, in every mode but `off`, for `mpitune jobs`. The folder must exist.",
               assign_log},
    SettingRow{"tune", "auto, force, off", "auto",
               "`auto` uses a cached verdict, and runs trials if there is none. `force` always runs them.",
               assign_choice<&Settings::tune>},
    SettingRow{"collectives", "off, exact, all", "off",
               "Tunes the algorithms of collective calls while the job runs. `exact` changes no bit of any result. "
               "`all` also tunes floating-point reductions.",
               assign_collectives},
    SettingRow{"cache", "a folder", "$XDG_CACHE_HOME/mpitune", "Holds the tuning verdicts.",
               assign_path<&Settings::cache>},
    SettingRow{"site_cache", "a folder", "PREFIX/share/mpitune/cache",
               "Verdicts that the site ships. It is read after the user's cache, and never written.",
               assign_path<&Settings::site_cache>},
    SettingRow{"trial_timeout", "a time", "5 s, growing with the job",
               "A trial counts as hung if one of its steps takes this long. The trial of your own settings gets four "
               "times as long for `MPI_Init`, and a second run before it is given up.",
               assign_time<&Settings::trial_timeout>},
    SettingRow{"forbid", "transports, such as tcp", "",
               "End the job with a finding rather than use one of these between hosts.", assign_forbid},
    SettingRow{
        "check", "basic, strict, off", "basic",
        "`basic` checks arguments, adds no message to the hot path, and compares ranks when the job stalls or ends. "
        "`strict` compares them before each collective and at each message, and stops at the first error.",
        assign_choice<&Settings::check>},
    SettingRow{"init_timeout", "a time", "60 s, growing with the job",
               "The time after which start-up is reported as hung. It applies to the roll call, to the MPI's own "
               "`MPI_Init`, and to a launcher under `mpitune run`.",
               assign_time<&Settings::init_timeout>},
    SettingRow{"stall_timeout", "a time", "300 s",
               "The time after which a later blocking call, or polling without success, is reported.",
               assign_time<&Settings::stall_timeout>},
    SettingRow{
        "on_hang", "auto, report, abort", "auto",
        "`auto` reports at the timeout. It ends the job on a proven deadlock, or after five timeouts of a "
        "start-up hang, unless a rank may just be late. `report` never ends it. `abort` ends it at the first timeout.",
        assign_choice<&Settings::on_hang>},
    SettingRow{"trace", "flight, full, off", "flight",
               "`flight` is a flight recorder of bounded size: it keeps the start-up, totals for every function and "
               "each thread's latest events. `full` keeps every event. `off` writes only the report.",
               assign_choice<&Settings::trace>},
    SettingRow{"keep", "all, findings", "all",
               "`findings` leaves no output unless there is a warning or an error, or the job did not complete.",
               assign_choice<&Settings::keep>},
    SettingRow{"pcontrol", "pause, phases", "pause",
               "`MPI_Pcontrol(0)` pauses the recording, and a level above 0 resumes it. `phases` also reads "
               "`MPI_Pcontrol(1, \"name\")` and `(-1, \"name\")` as the start and the end of a phase, as IPM does.",
               assign_choice<&Settings::pcontrol>},
    SettingRow{"papi", "PAPI event names", "",
               "Recorded in the trace at each call's entry and exit. An event that is not available gives a note.",
               assign_list<&Settings::papi>},
    SettingRow{"ports", "any, or a range such as 20200-20299", "any",
               "The TCP ports that mpitune itself may listen on, for the overlay, its probes and the doctor. It never "
               "takes one from "
               "a range that the MPI was given for its ranks.",
               assign_ports},
    SettingRow{
        "debug", "off, info, debug", "off",
        "Every process of mpitune logs to stderr, with time, host, role and rank. `info` gives its decisions, and "
        "`debug` also its steps and messages.",
        assign_debug},
    SettingRow{"trust", "files and folders", "",
               "Settings files and caches to use although other users can write them. Only the site's file may set "
               "this.",
               assign_list<&Settings::trust>},
};

// 1 up to 64 ranks, 2 at 1,024 and 3 at 16,384.
double growth(int ranks) { return 1 + std::max(0.0, std::log2(std::max(ranks, 1) / 64.0)) / 4; }

}  // namespace

std::span<const SettingRow> setting_rows() { return kRows; }

double parse_duration(std::string_view text) {
  const std::vector<std::pair<double, Strings>> units = {{1e-3, {"ms"}},
                                                         {1, {"", "s", "sec", "second", "seconds"}},
                                                         {60, {"m", "min", "minute", "minutes"}},
                                                         {3600, {"h", "hour", "hours"}}};
  text = trim(text);
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  const std::string unit = lower(trim({end, text.end()}));
  for (const auto& [seconds, names] : units) {
    if (error == std::errc() && has(names, unit) && amount > 0 && amount * seconds < 1e9) return amount * seconds;
  }
  throw Error("it must be a time above zero, such as 30, 1.5s, 200ms, 5m or 2h");
}

double Settings::trial_limit(int ranks) const { return trial_timeout.value_or(5 * growth(ranks)); }
double Settings::init_limit(int ranks) const { return init_timeout.value_or(60 * growth(ranks)); }

// A lost SYN is sent again after a second.
double Settings::connect_limit(int ranks) { return 1.5 * growth(ranks); }

bool Settings::trusts(const std::string& path) const {
  if (!others_can_write(path)) return true;
  const std::string whole = real_path(path) + "/";
  return any(trust, [&](const std::string& named) { return whole.starts_with(real_path(named) + "/"); });
}

std::string Settings::shared_part() const {
  return fmt::format("MPITUNE_TUNE={} MPITUNE_CHECK={} MPITUNE_FORBID={} MPITUNE_COLLECTIVES={}", name_of(tune),
                     name_of(check), join(forbid), name_of(collectives));
}

}  // namespace mpitune
