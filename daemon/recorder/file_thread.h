// The daemon's work on the output folder, on a thread of its own, so that a file system that hangs costs the results
// and not the watchdog.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>

#include "common/error.h"

namespace mpitune {

class FileThread {
 public:
  // Less than a rank waits for its daemon.
  explicit FileThread(double limit = 10) : limit_(limit) {}
  FileThread(const FileThread&) = delete;
  FileThread& operator=(const FileThread&) = delete;
  ~FileThread();

  // Returns what `work` returns, or throws what it throws. If it does not end within the limit, this call and all later
  // ones throw. It may then go on at any time, so it must own all that it uses.
  template <class Work>
  std::invoke_result_t<Work> run(Work work) {
    using Result = std::invoke_result_t<Work>;
    if constexpr (std::is_void_v<Result>) {
      await(std::move(work));
    } else {
      const auto result = std::make_shared<Result>();
      await([result, work = std::move(work)] { *result = work(); });
      return std::move(*result);
    }
  }
  [[nodiscard]] bool has_hung() const { return has_hung_; }

 private:
  struct Queue {
    std::mutex lock;
    std::condition_variable has_work;
    std::deque<std::function<void()>> work;  // an empty one ends the thread
  };

  void await(std::function<void()> work);
  void submit(std::function<void()> work);

  double limit_;
  bool has_hung_ = false;
  std::shared_ptr<Queue> queue_;
};

}  // namespace mpitune
