#include "daemon/diagnosis/source_lines.h"

namespace mpitune {

Finding with_source_lines(const Announcement& announcement, Symbols& symbols) {
  Finding finding = announcement.finding;
  for (const auto& site : announcement.sites) {
    const std::string mention = "<" + site.text() + ">";
    const auto put_in = [&](std::string& text) {
      if (const size_t place = text.find(mention); place != std::string::npos)
        text.replace(place, mention.size(), symbols.call_before(site).text());
    };
    put_in(finding.message);
    std::for_each(finding.evidence.begin(), finding.evidence.end(), put_in);
  }
  return finding;
}

}  // namespace mpitune
