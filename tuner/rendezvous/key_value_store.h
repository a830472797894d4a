// How ranks talk before MPI is up: a key-value store on which anyone can post a value under a key, once, and anyone can
// look. No call waits for another rank, so an absent rank can be named and a timeout never upsets the launcher.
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

  // For a key that several ranks may post: only its presence counts.
  void raise(const std::string& key, const std::string& value = "1");
  // Polls for the key for as long as `keep_waiting` says so.
  std::optional<std::string> await(const std::string& key, const std::function<bool()>& keep_waiting,
                                   double longest_pause = 0.02);
};

// For a job of one rank.
class MemoryStore : public KeyValueStore {
 public:
  void post(const std::string& key, const std::string& value) override { values_.emplace(key, value); }
  std::optional<std::string> peek(const std::string& key) override;

 private:
  std::map<std::string, std::string> values_;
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
