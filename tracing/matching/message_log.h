// The part of a rank's records that is needed to match messages and align clocks. Only one page of each log is in
// memory; the others are in a scratch file that all ranks share.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "common/fd.h"

namespace mpitune {

// Each kSend, kReceivePosted and kReceive record has exactly one entry, in the order of the records.
struct LogEntry {
  enum class Kind : uint8_t {
    kSend,
    kPost,       // of a receive request, with the message that it got in the end
    kArrival,    // the end of that request
    kReceive,    // a blocking one
    kSyncPoint,  // a collective call that no member can leave before all have entered it
    kLossBegins,
    kLossEnds
  };
  enum class State : uint8_t { kKept, kDropped, kCancelled, kNeverDone };

  uint64_t time = 0;
  // kPost: when the message arrived. kSyncPoint: when it began. kArrival and kReceive, once matched: the
  // corrected time of the send.
  uint64_t other_time = 0;
  uint64_t bytes = 0;
  // kSyncPoint: the call's number on its communicator. kPost with wildcards: the sender. kArrival: the index of its
  // kPost. kArrival and kReceive, once matched: the index of the send in the sender's log.
  uint64_t number = 0;
  uint32_t communicator = 0;
  int32_t peer = -1;  // in the world; -1 if it is not known
  int32_t tag = 0;
  Kind kind = Kind::kSend;
  State state = State::kKept;
  bool is_ambiguous = false;    // a receive with wildcards before it, whose end is unknown, may have taken its message
  bool may_be_shorter = false;  // `bytes` is only the size of the buffer

  [[nodiscard]] bool takes_a_message() const { return kind == Kind::kPost || kind == Kind::kReceive; }
  [[nodiscard]] bool is_to_match() const {
    return (kind == Kind::kSend || takes_a_message()) && peer >= 0 &&
           (state == State::kKept || state == State::kNeverDone);
  }
};

// An unlinked file, created on first use. Any thread may use it.
class ScratchFile {
 public:
  explicit ScratchFile(std::string folder) : folder_(std::move(folder)) {}

  uint64_t reserve(size_t bytes);
  void write(uint64_t offset, const void* data, size_t bytes) const;
  void read(uint64_t offset, void* data, size_t bytes) const;

 private:
  std::string folder_;
  std::mutex mutex_;
  Fd file_;
  uint64_t size_ = 0;
};

class MessageLog {
 public:
  // A page has 2 to the power of `page_bits` entries.
  MessageLog(ScratchFile& file, unsigned page_bits) : file_(&file), page_bits_(page_bits) {}

  [[nodiscard]] uint64_t size() const { return size_; }
  uint64_t add(const LogEntry& entry);
  // Loads the entry's page, so the reference lasts only until the next call.
  const LogEntry& at(uint64_t index) {
    if (index >> page_bits_ != page_number_) turn_to(index >> page_bits_);
    return page_[place_of(index)];
  }
  // Edits the entry without loading its page.
  template <class Edit>
  void change(uint64_t index, Edit edit) {
    if (index >> page_bits_ == page_number_) {
      is_changed_ = true;
      return edit(page_[place_of(index)]);
    }
    const uint64_t offset = offsets_[index >> page_bits_] + place_of(index) * sizeof(LogEntry);
    LogEntry entry;
    file_->read(offset, &entry, sizeof entry);
    edit(entry);
    file_->write(offset, &entry, sizeof entry);
  }
  void drop(uint64_t index) {
    change(index, [](LogEntry& entry) { entry.state = LogEntry::State::kDropped; });
  }

 private:
  [[nodiscard]] size_t place_of(uint64_t index) const { return index & ((uint64_t{1} << page_bits_) - 1); }
  void turn_to(uint64_t page_number);

  ScratchFile* file_;
  unsigned page_bits_;
  uint64_t size_ = 0;
  std::vector<LogEntry> page_;
  uint64_t page_number_ = 0;
  bool is_changed_ = false;
  std::vector<uint64_t> offsets_;
};

}  // namespace mpitune
