#include "common/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <array>
#include <filesystem>

#include "common/error.h"
#include "common/fd.h"
#include "common/hash.h"

namespace mpitune {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  // O_NONBLOCK, or opening a FIFO would wait for a writer.
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) throw_errno("cannot read " + path);
  if (!S_ISREG(status.st_mode) && path != "/dev/null") throw Error(path + " is not a regular file");
  std::string content;
  std::array<char, 8192> block;
  while (std::max(content.size(), static_cast<size_t>(status.st_size)) <= limit) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) throw_errno("cannot read " + path);
    if (count > 0) content.append(block.data(), static_cast<size_t>(count));
  }
  throw Error(fmt::format("{} is larger than {}", path, format_bytes(limit)));
}

std::string read_fact(const std::string& path) {
  try {
    return std::string(trim(read_file(path).value_or("")));
  } catch (const Error&) {
    return "";
  }
}

void replace_file(const std::string& path, std::string_view content, unsigned mode) {
  const std::string draft = fmt::format("{}/.draft-{}", folder_of(path), random_token());
  Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw_errno("cannot write " + path);
  try {
    write_all(file.get(), content);
    // NFS reports a full disk only at the close.
    if (close(file.release()) != 0 || rename(draft.c_str(), path.c_str()) != 0) throw_errno("cannot write");
  } catch (const Error& error) {
    unlink(draft.c_str());
    throw Error(path + ": " + error.what());
  }
}

bool claim_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file && errno != EEXIST) throw_errno("cannot write " + path);
  return static_cast<bool>(file);
}

void make_folders(const std::string& path, unsigned mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  if (errno != ENOENT || folder_of(path) == path) throw_errno("cannot create " + path);
  make_folders(folder_of(path), mode);
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) throw_errno("cannot create " + path);
}

void remove_tree(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Strings list_folder(const std::string& path) {
  Strings names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_regular_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return error ? path : resolved.string();
}

std::string link_target(const std::string& path) {
  std::error_code ignored;
  return fs::read_symlink(path, ignored);
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  return error ? path : whole.string();
}

std::string file_name_for(std::string_view name) {
  std::string result = printable(name.substr(0, 100));
  std::replace_if(
      result.begin(), result.end(),
      [](char letter) {
        return contains("/ ?*'\"\\", {&letter, 1});
      },
      '_');
  return result;
}

bool others_can_write(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || S_ISCHR(status.st_mode)) return false;
  // With a group of one's own, as most distributions set up, a umask of 002 lets nobody else in. But with an
  // access list, the group's bits stand for every user that the list names.
  const bool own_group = status.st_gid == getegid() && status.st_gid == status.st_uid &&
                         getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) < 0;
  return (status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & S_IWOTH) != 0 ||
         ((status.st_mode & S_IWGRP) != 0 && !own_group);
}

bool everybody_can_write(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0;
}

bool same_owner(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 && first.st_uid == second.st_uid;
}

bool is_on_local_file_system(const std::string& path) {
  struct statfs facts {};
  return statfs(path.c_str(), &facts) == 0 &&
         has(std::array<uint32_t, 6>{TMPFS_MAGIC, RAMFS_MAGIC, EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     OVERLAYFS_SUPER_MAGIC},
             static_cast<uint32_t>(facts.f_type));
}

TemporaryFolder::TemporaryFolder(const std::string& parent) : path_(parent + "/mpitune.XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot create a folder in " + parent);
}

}  // namespace mpitune
