// Using the MPI's own libpmix, whatever its version: the types are fixed by the PMIx standard, the helper macros not.
#pragma once

#include <pmix_common.h>

#include <cstring>
#include <string>

#include "platform/mpi_identity.h"

namespace mpitune {

// A path whose dlopen gives the PMIx functions that the MPI uses; "" if the MPI has them built in.
std::string own_pmix_library(const MpiIdentity& mpi);

template <size_t Size>
void copy_name(char (&to)[Size], const std::string& name) {
  to[name.copy(to, Size - 1)] = '\0';
}

// It owns nothing: a string or array must outlive it.
template <class Value>
pmix_info_t pmix_item(const std::string& key, pmix_data_type_t type, Value value) {
  pmix_info_t item{};
  copy_name(item.key, key);
  item.value.type = type;
  std::memcpy(&item.value.data, &value, sizeof(Value));  // NOLINT(bugprone-sizeof-expression): pointers are meant
  return item;
}

}  // namespace mpitune
