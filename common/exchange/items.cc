#include "common/exchange/items.h"

#include "common/error.h"

namespace mpitune {
namespace {

constexpr char kFrameVersion = 1;

void put_number(std::string& frame, uint64_t number) {
  for (; number >= 0x80; number >>= 7U) frame += static_cast<char>((number & 0x7FU) | 0x80U);
  frame += static_cast<char>(number);
}

void put_item(std::string& frame, ItemKind kind, const std::string& key, const std::string& value,
              const RankSet& ranks) {
  if (key.size() > kLongestKey || value.size() > kLargestValue) throw Error("a message is too large for the overlay");
  put_number(frame, static_cast<uint64_t>(kind));
  for (const std::string* text : {&key, &value}) {
    put_number(frame, text->size());
    frame += *text;
  }
  put_number(frame, ranks.ranges().size());
  int end = 0;
  for (const RankSet::Range range : ranks.ranges()) {
    put_number(frame, static_cast<uint64_t>(range.first - end));
    put_number(frame, static_cast<uint64_t>(range.end - range.first));
    end = range.end;
  }
}

class FrameReader {
 public:
  explicit FrameReader(std::string_view frame) : rest_(frame) { require(number(kFrameVersion) == kFrameVersion); }

  [[nodiscard]] bool has_more() const { return !rest_.empty(); }

  Item item() {
    Item item{static_cast<ItemKind>(number(static_cast<uint64_t>(ItemKind::kGoodbye)))};
    item.key = text(kLongestKey);
    item.value = text(kLargestValue);
    int end = 0;
    for (uint64_t left = number(rest_.size() / 2); left > 0; --left) {
      const int first = end + static_cast<int>(number(kMostRanksInJob - end));
      require(first > end || item.ranks.empty());
      end = first + static_cast<int>(number(kMostRanksInJob - first));
      require(end > first);
      item.ranks.append({first, end});
    }
    return item;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error("a message on the overlay is malformed");
  }

  uint64_t number(uint64_t highest) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(has_more() && shift < 35);
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      require(value <= highest && (byte != 0 || shift == 0));
      if (byte < 0x80) return value;
    }
  }

  std::string text(size_t longest) {
    const uint64_t size = number(longest);
    require(size <= rest_.size());
    std::string bytes(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace

RankSet ranks_in(const Answers& answers) {
  std::vector<RankSet::Range> ranges;
  for (const auto& [answer, ranks] : answers) ranges.insert(ranges.end(), ranks.ranges().begin(), ranks.ranges().end());
  std::sort(ranges.begin(), ranges.end(), [](auto one, auto other) { return one.first < other.first; });
  RankSet whole;
  for (const RankSet::Range range : ranges) whole.append(range);
  return whole;
}

std::vector<std::string> pack_frames(const Items& items) {
  constexpr size_t kFullFrame = size_t{4} << 20U;  // any one item fits beside this much
  std::vector<std::string> frames;
  for (const Item& item : items) {
    if (frames.empty() || frames.back().size() > kFullFrame) frames.emplace_back(1, kFrameVersion);
    put_item(frames.back(), item.kind, item.key, item.value, item.ranks);
  }
  return frames;
}

Items unpack_frame(std::string_view frame) {
  if (frame.size() > kLargestFrame) throw Error("a message on the overlay is too large");
  Items items;
  for (FrameReader reader(frame); reader.has_more();) items.push_back(reader.item());
  return items;
}

std::string pack_answers(const Answers& answers) {
  std::string bytes(1, kFrameVersion);
  for (const auto& [answer, ranks] : answers) put_item(bytes, ItemKind::kAnswer, "", answer, ranks);
  return bytes;
}

Answers unpack_answers(std::string_view bytes) {
  Answers answers;
  for (FrameReader reader(bytes); reader.has_more();) {
    Item item = reader.item();
    answers[std::move(item.value)].add(item.ranks);
  }
  return answers;
}

}  // namespace mpitune
