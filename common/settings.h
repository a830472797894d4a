// The table of settings. Parsing, help, "did you mean" and the reference page all follow from it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/debug_log.h"
#include "common/fields.h"
#include "common/site_rule.h"
#include "common/suppression.h"

namespace mpitune {

enum class Mode { kOn, kObserve, kOff };
MPITUNE_ENUM_NAMES(Mode, "on", "observe", "off")
enum class Tune { kAuto, kForce, kOff };
MPITUNE_ENUM_NAMES(Tune, "auto", "force", "off")
enum class Check { kBasic, kStrict, kOff };
MPITUNE_ENUM_NAMES(Check, "basic", "strict", "off")
enum class OnHang { kAuto, kReport, kAbort };
MPITUNE_ENUM_NAMES(OnHang, "auto", "report", "abort")
enum class Trace { kFlight, kFull, kOff };
MPITUNE_ENUM_NAMES(Trace, "flight", "full", "off")

enum class Keep { kAll, kFindings };
MPITUNE_ENUM_NAMES(Keep, "all", "findings")
enum class Pcontrol { kPause, kPhases };
MPITUNE_ENUM_NAMES(Pcontrol, "pause", "phases")
enum class Collectives { kOff, kExact, kAll };
MPITUNE_ENUM_NAMES(Collectives, "off", "exact", "all")

// The value of `log` that is no folder.
constexpr std::string_view kSyslog = "syslog";

struct Settings {
  Mode mode = Mode::kOn;
  std::string dir;  // it may hold placeholders
  std::string log;  // a folder, kSyslog, or empty for none
  Tune tune = Tune::kAuto;
  std::string cache;
  std::string site_cache;
  std::optional<double> trial_timeout;
  Strings forbid;
  Check check = Check::kBasic;
  std::optional<double> init_timeout;
  double stall_timeout = 300;
  OnHang on_hang = OnHang::kAuto;
  Trace trace = Trace::kFlight;
  Strings papi;
  Strings trust;
  std::string ports;  // ranges; empty for any
  DebugLevel debug = DebugLevel::kOff;
  Collectives collectives = Collectives::kOff;
  Pcontrol pcontrol = Pcontrol::kPause;
  Keep keep = Keep::kAll;
  std::vector<Suppression> suppressions;
  std::vector<SiteRule> rules;
  MPITUNE_FIELDS(mode, dir, log, tune, cache, site_cache, trial_timeout, forbid, check, init_timeout, stall_timeout,
                 on_hang, trace, papi, trust, ports, debug, collectives, pcontrol, keep, suppressions, rules)

  // `observe` overrides both settings.
  [[nodiscard]] bool traces_in_full() const { return trace == Trace::kFull && mode == Mode::kOn; }
  [[nodiscard]] bool is_strict() const { return check == Check::kStrict && mode == Mode::kOn; }
  // The limits in seconds for a job of this size.
  [[nodiscard]] double trial_limit(int ranks) const;
  [[nodiscard]] double init_limit(int ranks) const;
  // For a TCP connection between two daemons.
  [[nodiscard]] static double connect_limit(int ranks);
  // An upper bound on the tuning: an agent that takes longer is stuck.
  [[nodiscard]] double tuning_limit(int ranks) const { return 120 + 60 * trial_limit(ranks); }
  // Whether the file or folder may configure a job: only its user and root can write it, or the site has named it.
  [[nodiscard]] bool trusts(const std::string& path) const;
  // The settings that must be the same on all ranks before they act together, as text.
  [[nodiscard]] std::string shared_part() const;
};

struct SettingRow {
  std::string_view key;  // in a file; the variable is MPITUNE_ and the key in capitals
  std::string_view values;
  std::string_view default_text;
  std::string_view meaning;
  // Stores the value and returns its usual spelling, or throws an Error that says what is allowed.
  std::string (*assign)(Settings&, std::string_view text);

  [[nodiscard]] std::string variable() const { return "MPITUNE_" + upper(key); }
};
std::span<const SettingRow> setting_rows();

// Reads "30", "1.5 s", "200ms", "5m" or "2h". Throws unless it is above zero.
double parse_duration(std::string_view text);

}  // namespace mpitune
