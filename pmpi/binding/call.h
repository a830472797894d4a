// One wrapped call: its checks, its records and its bookkeeping.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/communicators.h"
#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {

// Calls are watched only between these two.
void start_watching(Lifecycle& lifecycle);
void stop_watching();
bool is_watching();

class Call {
 public:
  explicit Call(const Arguments& arguments) noexcept;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  // Also runs if a C++ error handler throws through the MPI.
  ~Call();

  void succeeded() noexcept;

 private:
  void record_entry();

  const Arguments& arguments_;
  bool watched_ = false;
  Lane* lane_ = nullptr;
  Communicator* communicator_ = nullptr;
  std::optional<Window> freed_;
  uint64_t entered_ = 0;
  Record leave_;
};

template <class Next>
int intercept(const Arguments& arguments, Next next) {
  Call call(arguments);
  const int status = next();
  if (status == MPI_SUCCESS) call.succeeded();
  return status;
}

}  // namespace mpitune
