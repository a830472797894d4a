// Collective steps on a key-value store, over a binomial tree, so that no member's requests grow faster than log(size).
#pragma once

#include <functional>
#include <string>

#include "common/error.h"
#include "common/text.h"
#include "tuner/rendezvous/key_value_store.h"

namespace mpitune {

// A wait ended because `keep_waiting` said so.
class GaveUp : public Error {
 public:
  GaveUp() : Error("a rank did not answer in time") {}
};

class Group {
 public:
  Group(KeyValueStore& store, std::string name, int index, int size, std::function<bool()> keep_waiting)
      : store_(store), name_(std::move(name)), index_(index), size_(size), keep_waiting_(std::move(keep_waiting)) {}

  // Member 0 gets everybody's value, in order; the others get a part. All members must make the same calls.
  Strings gather(const std::string& value);
  // Everybody gets member 0's value.
  std::string broadcast(const std::string& value);
  // Everybody gets all values, joined.
  std::string all_gather(const std::string& value) { return broadcast(join(gather(value), "")); }

  [[nodiscard]] int index() const { return index_; }

 private:
  std::string await(const std::string& key);

  KeyValueStore& store_;
  std::string name_;
  int index_;
  int size_;
  std::function<bool()> keep_waiting_;
  int step_ = 0;
};

}  // namespace mpitune
