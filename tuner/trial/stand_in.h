// A private launcher for one rank of a trial. The real launcher never learns of the trial, so killing it harms nothing.
#pragma once

#include <functional>
#include <memory>

#include "common/error.h"
#include "common/exchange/exchange.h"
#include "common/process.h"
#include "tuner/protocol/trial_order.h"

namespace mpitune {

struct TrialContext {
  Exchange& exchange;
  std::string name;  // unique to this trial of this job; also a prefix for keys
  TrialOrder order;
  Strings hosts;
  std::string folder;  // private, and removed after the trial
  KeepWaiting keep_waiting;
  std::function<void()> check_job;  // it throws if the real job no longer wants the trial
  Variables locality;               // of the rank that this one stands for: Launcher::locality
};

// A wait for the trial's other ranks ended because `keep_waiting` said so.
class GaveUp : public Error {
 public:
  GaveUp() : Error("a rank did not answer in time") {}
};

// Both throw GaveUp. Keys are the trial's own.
std::string await_in_trial(const TrialContext& context, const std::string& key);
// Each of `members` gives its value under a key that is used once, and gets those of all. A trial is small.
Strings all_gather_in_trial(const TrialContext& context, const std::string& key, int member, int members,
                            const std::string& value);

// The trial program has asked its launcher to end the job.
class TrialAborted : public Error {
 public:
  TrialAborted() : Error("the trial aborted") {}
};

class StandIn {
 public:
  StandIn() = default;
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  virtual ~StandIn() = default;

  // Adds what the trial program needs to find this launcher.
  virtual void prepare(Command& command) = 0;
  // Has input when there is a request to serve; -1 if there never is.
  [[nodiscard]] virtual int descriptor() const = 0;
  // It throws GaveUp if it waited for other ranks in vain.
  virtual void serve() = 0;
};

// Of the kind that the MPI speaks to.
std::unique_ptr<StandIn> make_stand_in(const TrialContext& context);
std::unique_ptr<StandIn> make_pmi1_stand_in(const TrialContext& context);
std::unique_ptr<StandIn> make_pmix_stand_in(const TrialContext& context);

// The body of the process that the PMIx stand-in starts on each host.
int run_pmix_server();

}  // namespace mpitune
