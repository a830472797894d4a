// Files, folders and paths. Reads have a size limit, and files are replaced atomically.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/text.h"

namespace mpitune {

// The content of a regular file. Nothing if it does not exist; throws if it cannot be read or is over `limit` bytes.
std::optional<std::string> read_file(const std::string& path, size_t limit = size_t{64} << 20U);
// For /proc and /sys: the trimmed content, or "" if it cannot be read.
std::string read_fact(const std::string& path);
// Readers see the old content or the new, never a part, on NFS too. Other users may write the folder: no file that is
// there already is opened, and the draft's name cannot be guessed.
void replace_file(const std::string& path, std::string_view content, unsigned mode = 0644);
// True for exactly one of the processes that try the same path.
bool claim_file(const std::string& path);
void make_folders(const std::string& path, unsigned mode = 0755);
void remove_tree(const std::string& path);
// The names in a folder, sorted; none if it cannot be read. Opening the folder also refreshes an NFS client's view.
Strings list_folder(const std::string& path);
bool exists(const std::string& path);
bool is_regular_file(const std::string& path);
std::string folder_of(const std::string& path);
std::string base_name(const std::string& path);
// With links resolved; unchanged if it does not exist.
std::string real_path(const std::string& path);
// What a symbolic link holds, or "".
std::string link_target(const std::string& path);
std::string absolute_path(const std::string& path);
// A name from a job, made fit to be one part of a path.
std::string file_name_for(std::string_view name);
// Whether someone other than this user and root could have written the file or folder.
bool others_can_write(const std::string& path);
bool everybody_can_write(const std::string& path);
bool same_owner(const std::string& one, const std::string& other);

// Whether it lies on a kind of file system that other hosts cannot mount, such as tmpfs or ext4.
bool is_on_local_file_system(const std::string& path);

// A private folder, removed with all its content.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove_tree(path_); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace mpitune
