#include "daemon/recorder/file_thread.h"

#include <future>

#include "common/clock.h"
#include "common/process.h"

namespace mpitune {

FileThread::~FileThread() {
  if (queue_) submit(nullptr);
}

void FileThread::await(std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  auto result = task->get_future();
  if (!has_hung_) submit([task] { (*task)(); });
  for (Stopwatch waited; !has_hung_; has_hung_ = waited.seconds() > limit_) {
    if (result.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready) return result.get();
  }
  throw Error("the output folder's file system does not answer");
}

void FileThread::submit(std::function<void()> work) {
  if (!queue_) {
    const auto queue = std::make_shared<Queue>();
    try {
      start_quiet_thread([queue] {
        for (;;) {
          std::unique_lock held(queue->lock);
          queue->has_work.wait(held, [&] { return !queue->work.empty(); });
          const auto next = std::move(queue->work.front());
          queue->work.pop_front();
          held.unlock();
          if (!next) return;
          next();
        }
      }).detach();
    } catch (const std::system_error& error) {
      throw Error(std::string("no thread for the output folder: ") + error.what());
    }
    queue_ = queue;
  }
  const std::lock_guard held(queue_->lock);
  queue_->work.push_back(std::move(work));
  queue_->has_work.notify_one();
}

}  // namespace mpitune
