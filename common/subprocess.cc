#include "common/subprocess.h"

#include <fcntl.h>

namespace mpitune {

Subprocess::Subprocess(Command command, std::string_view request, const Json& argument) {
  auto [ours, theirs] = socket_pair();
  channel_ = Channel(std::move(ours));
  channel_.send(request, argument);
  command.descriptors.emplace_back(kParentChannel, theirs.get());
  process_.emplace(command);
}

Subprocess::Outcome Subprocess::finish(double seconds) {
  Outcome outcome;
  try {
    auto message = channel_.receive(std::max(0.0, started_ + seconds - now_seconds()));
    if (!message) {
      outcome.problem = "no answer within " + format_seconds(seconds);
      outcome.hung = true;
    } else if (message->type == "answer") {
      outcome.answer.emplace(parse_json(message->body));
    } else {
      outcome.problem = decode<std::string>(message->body);
    }
  } catch (const ChannelClosed&) {
    process_->kill();
    outcome.problem = "it ended with " + describe_status(process_->wait(0).value_or(0));
  }
  process_->kill();
  return outcome;
}

int answer_request(Channel caller, const RequestHandlers& handlers) {
  constexpr double kLongestWait = 20;
  // A program that a handler starts must not keep the channel open, or a crash would look like a hang.
  fcntl(caller.fd(), F_SETFD, FD_CLOEXEC);
  const auto request = caller.receive(kLongestWait);
  if (!request) return 1;
  try {
    const auto handler = handlers.find(request->type);
    if (handler == handlers.end()) throw Error("unknown request " + request->type);
    caller.send("answer", handler->second(parse_json(request->body)));
    return 0;
  } catch (const std::exception& error) {
    caller.send("error", error.what());
    return 1;
  }
}

}  // namespace mpitune
