#include "gateway/cli/signals.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdlib>

namespace deltagate::cli {

StopSignal::StopSignal(std::function<void()> stop) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::jthread([signals, stop = std::move(stop)](const std::stop_token& destroyed) {
    int signal = 0;
    for (bool first = true; sigwait(&signals, &signal) == 0 && !destroyed.stop_requested();
         first = false) {
      if (!first) {
        std::_Exit(EXIT_FAILURE);
      }
      stop();
    }
  });
}

StopSignal::~StopSignal() {
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), SIGINT);
}

}  // namespace deltagate::cli
