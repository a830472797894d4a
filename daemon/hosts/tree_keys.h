// What the daemons of a running job say to each other on the overlay.
#pragma once

#include <fmt/format.h>

#include "common/fields.h"

namespace mpitune {

// The root posts it once. A host that finds the token in that folder shares it.
constexpr const char* kFolderKey = "folder";
constexpr const char* kFolderTokenFile = "root";
struct RootFolder {
  std::string path;  // "" if the root has none
  std::string token;
  std::string host;
  MPITUNE_FIELDS(path, token, host)
};

// The root replaces it for each look at the job. Hosts answer on view_topic, and the root passes the merged answers on
// under merged_view_key. A host asks for the next look by an answer on wish_topic, and the lowest rank wins.
constexpr const char* kViewRequestKey = "view-request";
struct ViewRequest {
  int number = 0;
  int for_rank = -1;  // whose daemon diagnoses; -1 for `mpitune status`
  MPITUNE_FIELDS(number, for_rank)
};
inline std::string view_prefix(int number) { return fmt::format("view/{}/", number); }
inline std::string view_topic(int number) { return view_prefix(number) + "answers"; }
inline std::string merged_view_key(int number) { return view_prefix(number) + "merged"; }
inline std::string wish_topic(int number) { return view_prefix(number) + "wishes"; }

// Likewise, with a number alone. An answer is a journal_answer, or empty if nothing has changed.
constexpr const char* kCheckpointRequestKey = "checkpoint-request";
inline std::string checkpoint_prefix(int number) { return fmt::format("checkpoint/{}/", number); }

// Each host's last answer: its journal, or nothing if it has written that into the root's folder itself.
constexpr const char* kJournalsTopic = "journals";
inline std::string journal_answer(const std::string& name, const std::string& packed) { return name + "/" + packed; }

constexpr const char* kContactsTopic = "contacts";  // each host's HostContact
constexpr const char* kEndingKey = "ending";        // an ExitState for all ranks
constexpr const char* kConvertedKey = "converted";

}  // namespace mpitune
