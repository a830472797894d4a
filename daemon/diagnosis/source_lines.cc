#include "daemon/diagnosis/source_lines.h"

namespace mpitune {

Finding with_source_lines(const Announcement& announcement, Symbols& symbols) {
  Finding finding = announcement.finding;
  for (const auto& site : announcement.sites) {
    const std::string mention = "<" + site.text() + ">";
    const Frame frame = symbols.call_before(site);
    // Where a sentence names several calls, it ends with the one at fault.
    finding.places.insert(finding.message.ends_with(mention) ? finding.places.begin() : finding.places.end(),
                          {frame.file, frame.line, frame.function, site.is_python() ? frame.file : site.module});
    const auto put_in = [&](std::string& text) {
      if (const size_t place = text.find(mention); place != std::string::npos)
        text.replace(place, mention.size(), frame.text());
    };
    put_in(finding.message);
    std::for_each(finding.evidence.begin(), finding.evidence.end(), put_in);
  }
  return finding;
}

}  // namespace mpitune
