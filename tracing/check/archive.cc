#include "tracing/check/archive.h"

#include <sys/stat.h>

#include <array>
#include <utility>

#include "common/error.h"
#include "common/process.h"
#include "common/text.h"

namespace mpitune::trace_check {
namespace {

// OTF2 reports an error at every level on its way up. The first names the cause.
std::string& first_error() {
  static std::string complaint;
  return complaint;
}

OTF2_ErrorCode record_error(void* /*user*/, const char* /*file*/, uint64_t /*line*/, const char* /*function*/,
                            OTF2_ErrorCode code, const char* format, va_list arguments) {
  if (!first_error().empty() || code <= OTF2_SUCCESS) return code;
  std::array<char, 512> text{};
  if (format != nullptr) vsnprintf(text.data(), text.size(), format, arguments);
  first_error() = fmt::format("{} ({})", OTF2_Error_GetDescription(code), trim(text.data()));
  return code;
}

}  // namespace

void require(OTF2_ErrorCode code, std::string_view reading) {
  const std::string cause = std::exchange(first_error(), "");
  if (code == OTF2_SUCCESS) return;
  throw Error(fmt::format("cannot read {}: {}", reading, cause.empty() ? OTF2_Error_GetDescription(code) : cause));
}

Archive::Archive(const std::string& anchor) : stem_(anchor.substr(0, anchor.rfind(".otf2"))) {
  OTF2_Error_RegisterCallback(record_error, nullptr);
  first_error().clear();
  allow_many_descriptors();  // OTF2 keeps a file open for each location
  reader_ = required(OTF2_Reader_Open(anchor.c_str()), "the anchor file");
  OTF2_Reader_SetSerialCollectiveCallbacks(reader_);
}

std::optional<std::string> Archive::property(const char* name) const {
  char* value = nullptr;
  const OTF2_ErrorCode code = OTF2_Reader_GetProperty(reader_, name, &value);
  const Owned<char, free> owned(value);
  first_error().clear();
  return code == OTF2_SUCCESS ? std::optional<std::string>(value) : std::nullopt;
}

std::string Archive::creator() const {
  char* value = nullptr;
  OTF2_Reader_GetCreator(reader_, &value);
  const Owned<char, free> owned(value);
  return value != nullptr ? value : "";
}

uint64_t Archive::file_size(const std::string& ending) const {
  struct stat status {};
  return stat((stem_ + ending).c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

}  // namespace mpitune::trace_check
