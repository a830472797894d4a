// Where ranks can leave a few values for each other before their daemons have met: the launcher's name service, or a
// stand-in for it. One process serves it for the whole job, so it is asked as seldom as can be. No call waits for
// another rank, and a value that has been posted is seen by every later look.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace mpitune {

class KeyValueStore {
 public:
  KeyValueStore() = default;
  KeyValueStore(const KeyValueStore&) = delete;
  KeyValueStore& operator=(const KeyValueStore&) = delete;
  virtual ~KeyValueStore() = default;

  // Throws if it is refused, as a second post under one key may be.
  virtual void post(const std::string& key, const std::string& value) = 0;
  virtual std::optional<std::string> peek(const std::string& key) = 0;

  // Whether other hosts may well see another store, so that waiting long for them is in vain.
  [[nodiscard]] virtual bool may_be_unshared() const { return false; }

  // For a key that several ranks may post: only its presence counts.
  void raise(const std::string& key, const std::string& value = "1");
};

// For launchers without a name service. It reaches only the hosts that share the folder.
class FolderStore : public KeyValueStore {
 public:
  explicit FolderStore(std::string folder);
  void post(const std::string& key, const std::string& value) override;
  std::optional<std::string> peek(const std::string& key) override;

 private:
  std::string folder_;
};

// On a launcher's name service, which holds short printable strings and may be shared with other jobs.
class NameServiceStore : public KeyValueStore {
 public:
  void post(const std::string& key, const std::string& value) override;
  std::optional<std::string> peek(const std::string& key) override;

 protected:
  NameServiceStore(std::string run, size_t longest_value) : run_(std::move(run)), longest_value_(longest_value) {}
  virtual void publish(const std::string& name, const std::string& text) = 0;
  virtual std::optional<std::string> look_up(const std::string& name) = 0;

 private:
  [[nodiscard]] std::string name_of_piece(const std::string& key, size_t piece) const;

  std::string run_;
  size_t longest_value_;
};

}  // namespace mpitune
