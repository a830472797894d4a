#include "tracing/otf2/archive_writer.h"

#include <otf2/OTF2_Pthread_Locks.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace mpitune {
namespace {

// OTF2 does not return every error that it meets, but it tells this callback of each.
std::atomic<OTF2_ErrorCode> first_otf2_error = OTF2_SUCCESS;

OTF2_ErrorCode record_otf2_error(void* /*user*/, const char* /*file*/, uint64_t /*line*/, const char* /*function*/,
                                 OTF2_ErrorCode code, const char* /*format*/, va_list /*arguments*/) {
  OTF2_ErrorCode none = OTF2_SUCCESS;
  if (code > OTF2_SUCCESS) first_otf2_error.compare_exchange_strong(none, code);
  return code;
}

// By itself, OTF2 would fill 128 MiB for each location before it writes. Refusing a second chunk makes it write.
void* give_one_chunk(void* /*user*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** chunk,
                     uint64_t size) {
  return *chunk == nullptr ? *chunk = std::malloc(size) : nullptr;
}

void take_chunk_back(void* /*user*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** chunk,
                     bool /*last*/) {
  std::free(*chunk);
  *chunk = nullptr;
}

}  // namespace

OwnedArchive open_archive(const std::string& folder, int ranks) {
  static const OTF2_FlushCallbacks always = {
      [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType { return OTF2_FLUSH; }, nullptr};
  static const OTF2_MemoryCallbacks one_chunk = {give_one_chunk, take_chunk_back};
  first_otf2_error = OTF2_SUCCESS;
  OTF2_Error_RegisterCallback(record_otf2_error, nullptr);
  // It must hold the group of all ranks, each of which takes up to four bytes.
  const uint64_t definition_chunk =
      std::clamp<uint64_t>(uint64_t{10} * ranks, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
  OwnedArchive archive(
      checked_otf2(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                     definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)),
      OTF2_Archive_Close);
  check_otf2(OTF2_Archive_SetFlushCallbacks(archive.get(), &always, nullptr));
  check_otf2(OTF2_Archive_SetMemoryCallbacks(archive.get(), &one_chunk, nullptr));
  check_otf2(OTF2_Pthread_Archive_SetLockingCallbacks(archive.get(), nullptr));
  check_otf2(OTF2_Archive_SetSerialCollectiveCallbacks(archive.get()));
  // The check is lenient with the first layout, whose creator has no such suffix.
  check_otf2(OTF2_Archive_SetCreator(archive.get(), "mpitune " MPITUNE_VERSION ", trace layout 2"));
  return archive;
}

void close_archive(OwnedArchive archive) {
  check_otf2(OTF2_Archive_Close(archive.release()));
  check_otf2(first_otf2_error);
}

}  // namespace mpitune
