// A queue of communicators' definitions in shared memory, from a rank to its daemon. It spares the rank a system call
// for each. It begins as zero bytes, and has one writer and one reader at a time.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace mpitune {

struct CommunicatorMetadata;

class NewCommunicators {
 public:
  static constexpr size_t kCapacity = 1024;

  // False if the queue is full, or the definition is not of the short kind that fits. It must then be sent.
  bool push(const CommunicatorMetadata& communicator);
  // Sets all but the rank. False if the queue is empty.
  bool pop(CommunicatorMetadata& communicator);

 private:
  struct Entry {
    uint64_t id;
    uint64_t parent;
    uint32_t number;
    uint8_t length;
    std::array<char, 43> members;
  };

  alignas(64) std::atomic<uint64_t> pushed_;
  alignas(64) std::atomic<uint64_t> popped_;
  alignas(64) std::array<Entry, kCapacity> entries_;
};

}  // namespace mpitune
