// For code that builds or inspects JSON by hand. Where encode and decode are enough, common/encoding.h compiles sooner.
#pragma once

#include <nlohmann/json.hpp>

#include "common/encoding.h"

namespace mpitune {

// Names from a job need not be UTF-8; bytes that are not get replaced.
std::string dump(const Json& json, int indent = -1);
Json parse_json(std::string_view text);

template <class T>
concept UnknownToJson = HasFields<T> || NamedEnum<T> || StoredAsText<T> || encoding::Optional<T>;

}  // namespace mpitune

template <mpitune::UnknownToJson T>
struct nlohmann::adl_serializer<T, void> {
  static void to_json(json& out, const T& value) { mpitune::encoding::write(out, value); }
  static void from_json(const json& in, T& value) { mpitune::encoding::read(in, value); }
};
