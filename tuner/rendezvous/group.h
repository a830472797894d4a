// Collective steps on a board, over a binomial tree, so that no member's requests grow faster than log(size).
#pragma once

#include <functional>
#include <string>

#include "common/error.h"
#include "common/text.h"
#include "tuner/rendezvous/board.h"

namespace mpitune {

// A wait ended because `keep_waiting` said so.
class GaveUp : public Error {
 public:
  GaveUp() : Error("a rank did not answer in time") {}
};

class Group {
 public:
  Group(Board& board, std::string name, int index, int size, std::function<bool()> keep_waiting)
      : board_(board), name_(std::move(name)), index_(index), size_(size), keep_waiting_(std::move(keep_waiting)) {}

  // Member 0 gets everybody's value, in order; the others get a part. All members must make the same calls.
  Strings gather(const std::string& value);
  // Everybody gets member 0's value.
  std::string broadcast(const std::string& value);
  // Everybody gets all values, joined.
  std::string all_gather(const std::string& value) { return broadcast(join(gather(value), "")); }

  [[nodiscard]] int index() const { return index_; }

 private:
  std::string await(const std::string& key);

  Board& board_;
  std::string name_;
  int index_;
  int size_;
  std::function<bool()> keep_waiting_;
  int step_ = 0;
};

}  // namespace mpitune
