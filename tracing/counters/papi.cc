#include "tracing/counters/papi.h"

#include "common/shared_library.h"

#if MPITUNE_HAVE_PAPI
#include <papi.h>
#include <pthread.h>
#endif

namespace mpitune {

#if MPITUNE_HAVE_PAPI

namespace {

// It is loaded only if counters are asked for. A thread can run one event set, so a program that uses PAPI keeps it.
const SharedLibrary& papi() {
  static const SharedLibrary library = [] {
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init") != nullptr) throw Error("the program uses PAPI itself");
    const SharedLibrary loaded(
        fmt::format("libpapi.so.{}.{}", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION)));
    if (MPITUNE_SYMBOL(loaded, PAPI_library_init)(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
      throw Error("PAPI could not be initialised");
    MPITUNE_SYMBOL(loaded, PAPI_thread_init)(pthread_self);
    return loaded;
  }();
  return library;
}

std::string papi_error(int code) {
  const char* const text = MPITUNE_SYMBOL(papi(), PAPI_strerror)(code);
  return text != nullptr ? text : fmt::format("error {}", code);
}

// On a processor that PAPI does not know, or may not read, adding an event only says that it does not exist.
void explain_missing_events(Strings& problems) {
  const PAPI_component_info_t* const cpu = MPITUNE_SYMBOL(papi(), PAPI_get_component_info)(0);
  if (cpu != nullptr && cpu->disabled != 0)
    problems.push_back(fmt::format("PAPI has disabled its component {}: {}", cpu->name, cpu->disabled_reason));
}

}  // namespace

ThreadCounters::ThreadCounters(const Strings& events, Strings& problems) {
  if (const int code = MPITUNE_SYMBOL(papi(), PAPI_create_eventset)(&set_); code != PAPI_OK)
    throw Error(papi_error(code));
  for (const auto& event : events) {
    const int code = MPITUNE_SYMBOL(papi(), PAPI_add_named_event)(set_, event.c_str());
    code == PAPI_OK ? names_.push_back(event) : problems.push_back(fmt::format("{}: {}", event, papi_error(code)));
  }
  if (names_.size() < events.size()) explain_missing_events(problems);
  if (const int code = names_.empty() ? PAPI_OK : MPITUNE_SYMBOL(papi(), PAPI_start)(set_); code != PAPI_OK) {
    problems.push_back(fmt::format("{}: {}", join(std::exchange(names_, {})), papi_error(code)));
  }
  values_.resize(names_.size());
}

ThreadCounters::~ThreadCounters() {
  try {
    if (!names_.empty()) MPITUNE_SYMBOL(papi(), PAPI_stop)(set_, values_.data());
    MPITUNE_SYMBOL(papi(), PAPI_cleanup_eventset)(set_);
    MPITUNE_SYMBOL(papi(), PAPI_destroy_eventset)(&set_);
    MPITUNE_SYMBOL(papi(), PAPI_unregister_thread)();
  } catch (const Error&) {
    // The set stays until the process ends.
  }
}

std::span<const long long> ThreadCounters::read() {
  static auto* const read_set = MPITUNE_SYMBOL(papi(), PAPI_read);
  read_set(set_, values_.data());
  return values_;
}

#else

ThreadCounters::ThreadCounters(const Strings& /*events*/, Strings& /*problems*/) {
  throw Error("mpitune was built without PAPI");
}
ThreadCounters::~ThreadCounters() = default;
std::span<const long long> ThreadCounters::read() { return values_; }

#endif

}  // namespace mpitune
