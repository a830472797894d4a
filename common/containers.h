// Whole-container forms of the standard algorithms. They are used in hundreds of places, so they avoid those that are
// slow to compile: libstdc++ unrolls each search four times, and a sort is some thirty functions for each type.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace mpitune {

template <class Items, class Predicate>
bool any(const Items& items, Predicate holds) {
  for (const auto& item : items) {  // NOLINT(readability-use-anyofallof): see above
    if (holds(item)) return true;
  }
  return false;
}

template <class Items, class Predicate>
bool all(const Items& items, Predicate holds) {
  return !any(items, [&](const auto& item) { return !holds(item); });
}

template <class Items, class Item>
bool has(const Items& items, const Item& wanted) {
  return any(items, [&](const auto& item) { return item == wanted; });
}

template <class Items, class Item>
void add_once(Items& items, const Item& item) {
  if (!has(items, item)) items.emplace_back(item);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// The indexes below `count`, sorted.
std::vector<size_t> stable_order(size_t count, const void* context, bool (*is_before)(const void*, size_t, size_t));

// Equal items keep their order.
template <class Item, class Less>
void sort_stably(std::vector<Item>& items, Less less) {
  const auto is_before = [&](size_t one, size_t other) { return less(items[one], items[other]); };
  const auto order = stable_order(items.size(), &is_before, [](const void* same, size_t one, size_t other) {
    return (*static_cast<decltype(&is_before)>(same))(one, other);
  });
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const size_t index : order) sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

// `key` is a function of an item, or a pointer to its member.
template <class Item, class Key>
void sort_smallest_first(std::vector<Item>& items, Key key) {
  sort_stably(items,
              [&](const Item& one, const Item& other) { return std::invoke(key, one) < std::invoke(key, other); });
}

template <class Item, class Key>
void sort_largest_first(std::vector<Item>& items, Key key) {
  sort_stably(items,
              [&](const Item& one, const Item& other) { return std::invoke(key, other) < std::invoke(key, one); });
}

}  // namespace mpitune
