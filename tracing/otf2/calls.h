// Wrappers for calls to OTF2's writer. Each turns a failure into an Error.
#pragma once

#include <otf2/otf2.h>

#include <string>

#include "common/error.h"

namespace mpitune {

inline void check_otf2(OTF2_ErrorCode code) {
  if (code != OTF2_SUCCESS) [[unlikely]]
    throw Error(std::string("OTF2: ") + OTF2_Error_GetDescription(code));
}

template <class Handle>
Handle* checked_otf2(Handle* handle) {
  if (handle == nullptr) throw Error("OTF2 cannot write the trace");
  return handle;
}

// A record must fit in one of OTF2's chunks, and readers expect whole UTF-8 characters.
inline std::string fit_for_otf2(const std::string& text) {
  size_t length = 16384;
  if (text.size() <= length) return text;
  while (length != 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return text.substr(0, length) + "...";
}

// Writes one thread's events, and remembers the time of the latest.
struct LocationWriter {
  OTF2_EvtWriter* writer;
  int64_t now = 0;

  template <class... Parameters, class... Arguments>
  void put(OTF2_ErrorCode (*event)(OTF2_EvtWriter*, OTF2_AttributeList*, OTF2_TimeStamp, Parameters...), int64_t time,
           Arguments... arguments) {
    check_otf2(event(writer, nullptr, now = time, static_cast<Parameters>(arguments)...));
  }
};

}  // namespace mpitune
