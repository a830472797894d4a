// A finding on its way to being printed.
#pragma once

#include "common/finding.h"
#include "platform/modules.h"

namespace mpitune {

struct Announcement {
  Finding finding;
  // Return addresses that its text names by module and offset. A rank does not read debug information.
  std::vector<CodeAddress> sites;
  MPITUNE_FIELDS(finding, sites)

  // The text to stand for the site.
  std::string mention(const CodeAddress& site) {
    sites.push_back(site);
    return "<" + site.text() + ">";
  }
};

}  // namespace mpitune
