// Whole-container forms of the standard algorithms.
#pragma once

#include <algorithm>
#include <vector>

namespace mpitune {

template <class Items, class Item>
bool has(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

template <class Items, class Item>
void add_once(Items& items, const Item& item) {
  if (!has(items, item)) items.emplace_back(item);
}

template <class Items, class Predicate>
bool any(const Items& items, Predicate holds) {
  return std::any_of(std::begin(items), std::end(items), holds);
}

template <class Items, class Predicate>
bool all(const Items& items, Predicate holds) {
  return std::all_of(std::begin(items), std::end(items), holds);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace mpitune
