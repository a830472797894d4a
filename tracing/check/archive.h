// An OTF2 archive that is open for reading. Any failure of the OTF2 library is thrown as an Error.
#pragma once

#include <otf2/otf2.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace mpitune::trace_check {

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const { kRelease(handle); }
};

template <class Handle, auto kRelease>
using Owned = std::unique_ptr<Handle, Releaser<kRelease>>;

// For OTF2's callbacks that take the user's pointer first: calls a method of it with the other arguments.
template <class Object, auto kMethod, class... Arguments>
OTF2_CallbackCode call_method(void* object, Arguments... arguments) {
  (static_cast<Object*>(object)->*kMethod)(arguments...);
  return OTF2_CALLBACK_SUCCESS;
}

void require(OTF2_ErrorCode code, std::string_view reading);

template <class Handle>
Handle* required(Handle* handle, std::string_view reading) {
  if (handle == nullptr) require(OTF2_ERROR_INVALID_DATA, reading);
  return handle;
}

// OTF2 can read a file that was cut short round and round. No file has more records than bytes.
template <class Reader>
uint64_t read_records(OTF2_ErrorCode (*read)(Reader*, uint64_t, uint64_t*), Reader* reader, uint64_t bytes,
                      std::string_view reading) {
  uint64_t records = 0;
  require(read(reader, bytes + 1, &records), reading);
  if (records > bytes) require(OTF2_ERROR_INTEGRITY_FAULT, reading);
  return records;
}

class Archive {
 public:
  explicit Archive(const std::string& anchor);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() { OTF2_Reader_Close(reader_); }

  [[nodiscard]] OTF2_Reader* reader() const { return reader_; }
  [[nodiscard]] std::optional<std::string> property(const char* name) const;
  [[nodiscard]] std::string creator() const;
  // Of the file whose path is the anchor's with this in place of ".otf2". 0 if there is none.
  [[nodiscard]] uint64_t file_size(const std::string& ending) const;

 private:
  std::string stem_;
  OTF2_Reader* reader_ = nullptr;
};

}  // namespace mpitune::trace_check
