#include "tracing/matching/message_log.h"

#include <algorithm>
#include <cstdlib>

#include "common/error.h"

namespace mpitune {

uint64_t ScratchFile::reserve(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!file_) {
    std::string path = folder_ + "/.messages-XXXXXX";
    file_.reset(mkstemp(path.data()));
    if (!file_) throw_errno("cannot write in " + folder_);
    unlink(path.c_str());
  }
  return std::exchange(size_, size_ + bytes);
}

void ScratchFile::write(uint64_t offset, const void* data, size_t bytes) const {
  const ssize_t written = pwrite(file_.get(), data, bytes, static_cast<off_t>(offset));
  if (written != static_cast<ssize_t>(bytes)) throw_errno("cannot write in " + folder_, written < 0 ? errno : ENOSPC);
}

void ScratchFile::read(uint64_t offset, void* data, size_t bytes) const {
  const ssize_t got = pread(file_.get(), data, bytes, static_cast<off_t>(offset));
  if (got != static_cast<ssize_t>(bytes)) throw_errno("cannot read in " + folder_, got < 0 ? errno : EIO);
}

uint64_t MessageLog::add(const LogEntry& entry) {
  if (size_ >> page_bits_ != page_number_) turn_to(size_ >> page_bits_);
  page_.push_back(entry);
  is_changed_ = true;
  return size_++;
}

void MessageLog::turn_to(uint64_t page_number) {
  if (page_number_ == offsets_.size()) offsets_.push_back(file_->reserve(sizeof(LogEntry) << page_bits_));
  if (std::exchange(is_changed_, false))
    file_->write(offsets_[page_number_], page_.data(), page_.size() * sizeof(LogEntry));
  page_number_ = page_number;
  page_.resize(std::min(size_ - (page_number << page_bits_), uint64_t{1} << page_bits_));
  if (!page_.empty()) file_->read(offsets_[page_number], page_.data(), page_.size() * sizeof(LogEntry));
}

}  // namespace mpitune
