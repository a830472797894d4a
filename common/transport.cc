#include "common/transport.h"

namespace mpitune {
namespace {

constexpr std::string_view kBeforeDevices = " on ";
constexpr std::string_view kInferredSuffix = " (inferred)";
constexpr std::string_view kFromTrialSuffix = " (inferred from its trial)";

// Unlike split, it keeps blanks and empty pieces, so that joining them gives the text back.
Strings split_exactly(std::string_view text, char separator) {
  Strings pieces(1);
  for (const char letter : text) {
    if (letter == separator) {
      pieces.emplace_back();
    } else {
      pieces.back() += letter;
    }
  }
  return pieces;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

}  // namespace

TransportLayer TransportLayer::named(std::string_view name) {
  const bool is_stacked = contains(name, ";");
  return {split_exactly(name, is_stacked ? ';' : '+'), is_stacked};
}

TransportPath TransportPath::through(const Strings& names, Strings on_devices) {
  TransportPath path{.devices = std::move(on_devices)};
  for (const auto& name : names) path.layers.push_back(TransportLayer::named(name));
  return path;
}

std::string TransportPath::text() const {
  Strings names;
  for (const auto& layer : layers) names.push_back(join(layer.components, layer.stacked ? ";" : "+"));
  return fmt::format("{}{}{}{}{}", join(names, "/"), devices.empty() ? "" : kBeforeDevices, join(devices),
                     inferred ? kInferredSuffix : "", from_trial ? kFromTrialSuffix : "");
}

TransportPath TransportPath::parse(std::string_view text) {
  TransportPath path;
  path.from_trial = take_suffix(text, kFromTrialSuffix);
  path.inferred = take_suffix(text, kInferredSuffix);
  if (const size_t on = text.find(kBeforeDevices); on != std::string_view::npos) {
    path.devices = split_exactly(text.substr(on + kBeforeDevices.size()), ',');
    text = text.substr(0, on);
  }
  if (!text.empty()) path.layers = through(split_exactly(text, '/')).layers;
  return path;
}

bool TransportPath::uses(std::string_view component) const {
  return any(layers, [&](const TransportLayer& layer) { return has(layer.components, component); });
}

bool TransportPath::runs_over_ip() const { return uses("tcp") || uses("udp") || uses("sockets") || uses("net"); }

void Transport::fill_gaps_from(const Transport& other) {
  if (intra_node.empty()) intra_node = other.intra_node;
  if (inter_node.empty()) inter_node = other.inter_node;
}

void Transport::fill_gaps_from_trial(Transport trial) {
  for (TransportPath* path : {&trial.intra_node, &trial.inter_node}) path->from_trial = !path->empty();
  fill_gaps_from(trial);
}

}  // namespace mpitune
