#include <fmt/core.h>
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "gateway/access/sign_ins.hpp"
#include "gateway/api/routes.hpp"
#include "gateway/cli/command.hpp"
#include "gateway/cli/log.hpp"
#include "gateway/cli/output.hpp"
#include "gateway/cli/signals.hpp"
#include "gateway/extract/scheduler.hpp"
#include "gateway/http/server.hpp"
#include "gateway/monitor/monitor.hpp"
#include "gateway/queue/housekeeper.hpp"
#include "gateway/soap/queue_service.hpp"
#include "gateway/soap/rfc_service.hpp"

namespace deltagate::cli {
namespace {

struct ServeArguments {
  http::Settings http;
  bool allowPlainHttp = false;
  std::string group = "default";
  std::uint64_t messageMib = http.messageBytes / mebibyte;
  std::uint64_t inFlightMib = http.inFlightBytes / mebibyte;
  std::uint64_t nestingLevels = Limits().nestingLevels;
  std::uint64_t failedSignIns = 10;
  std::uint64_t timeout = static_cast<std::uint64_t>(http.timeout.count());
  std::uint64_t idleTimeout = static_cast<std::uint64_t>(http.idleTimeout.count());
  std::string logFormat = "text";
  std::string logLevel = "info";
};

std::uint64_t within(std::string_view option, std::uint64_t value, std::uint64_t least,
                     std::uint64_t most) {
  if (value < least || value > most) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("{} is {}, and must be from {} to {}.", option, value, least, most));
  }
  return value;
}

http::Settings settingsFrom(const ServeArguments& in) {
  constexpr std::uint64_t day = 86400;
  http::Settings settings = in.http;
  settings.messageBytes = within("--max-message-mib", in.messageMib, 1, 4096) * mebibyte;
  settings.inFlightBytes = within("--max-in-flight-mib", in.inFlightMib, 1, mebibyte) * mebibyte;
  settings.timeout = std::chrono::seconds(within("--timeout", in.timeout, 1, day));
  settings.idleTimeout = std::chrono::seconds(within("--idle-timeout", in.idleTimeout, 1, day));
  within("--max-connections", settings.connections, 1, 100'000);
  within("--max-nesting", in.nestingLevels, 8, 256);
  within("--max-failed-sign-ins", in.failedSignIns, 1, 100'000);
  std::string& url = settings.publicUrl;
  url.erase(url.find_last_not_of('/') + 1);
  if (!url.empty() && !url.starts_with("http://") && !url.starts_with("https://")) {
    throw Error(ErrorName::InvalidRequest, "--public-url must start with http:// or https://.");
  }
  const http::TlsFiles& tls = settings.tls;
  if (tls.certificate.empty() ? !tls.key.empty() || !tls.clientAuthorities.empty()
                              : tls.key.empty()) {
    throw Error(ErrorName::InvalidRequest, "TLS needs both --tls-cert and --tls-key.");
  }
  return settings;
}

void checkExposure(const ServeArguments& in, const http::Directory& directory) {
  if (!directory.hasUsers()) {
    throw Error(ErrorName::InvalidRequest,
                fmt::format("A gateway with no users listens on loopback only, not on {}. Add one "
                            "first: deltagate user add NAME --role admin --password-stdin",
                            in.http.listen));
  }
  if (in.http.tls.certificate.empty() && !in.allowPlainHttp) {
    throw Error(
        ErrorName::InvalidRequest,
        fmt::format("On {}, passwords and records would cross the network in the clear. Give "
                    "--tls-cert and --tls-key, or --allow-plain-http behind a proxy that does TLS.",
                    in.http.listen));
  }
}

void prepareProcess() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // A thread for each connection would otherwise spread freed memory over dozens of arenas.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  mallopt(M_ARENA_MAX, static_cast<int>(2 * std::thread::hardware_concurrency()));
  // Buffers of a message's size are kept for the next one: fresh pages cost as much as parsing.
  mallopt(M_MMAP_THRESHOLD, 1 * mebibyte);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 8 * mebibyte);  // NOLINT(concurrency-mt-unsafe)
}

/// The one table of routes.
http::Routes allRoutes(const soap::Context& context, monitor::Monitor& monitor) {
  http::Routes all;
  for (const http::Routes& some : {soap::rfcRoutes(context), soap::queueRoutes(context),
                                   api::routes(context.queues), monitor.routes()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void serve(Session& session, const ServeArguments& in) {
  startLog(in.logFormat, in.logLevel);
  prepareProcess();
  http::Server server(settingsFrom(in));
  Queues& queues = session.queues(IfMissing::Create);
  SignIns signIns(queues.store, in.failedSignIns);
  if (!server.listensOnLoopback()) {
    checkExposure(in, signIns.directory());
  }
  const http::Gate gate(signIns.directory(), server.listensOnLoopback(), in.http.publicUrl);
  monitor::Monitor monitor(queues);
  const http::Router router(allRoutes({queues, gate, in.nestingLevels}, monitor), gate,
                            monitor.observer());

  std::atomic<bool> stopping = false;
  const StopSignal signal([&] {
    spdlog::info("stopping once the requests in flight are answered");
    stopping = true;
    queues.poster.stopWaiting();
  });
  const std::jthread housekeeper = startHousekeeper(queues.store);
  const extract::Scheduler scheduler(queues, in.group);
  printLine("listening on " + server.url());
  server.run(router, stopping);
}

}  // namespace

Commands serveCommands() {
  const auto in = std::make_shared<ServeArguments>();
  const auto run = [in](Session& session) {
    serve(session, *in);
    return 0;
  };
  return {
      {.name = "serve",
       .summary = "Run the gateway",
       .example = "deltagate serve --listen 127.0.0.1:8000",
       .options =
           {
               {"--listen", "HOST:PORT; port 0 picks a free one", &in->http.listen},
               {"--public-url", "Where clients reach the gateway, for the WSDL",
                &in->http.publicUrl},
               {"--group", "The server group whose jobs this gateway runs", &in->group},
               {"--tls-cert", "The certificate and its chain, in PEM", &in->http.tls.certificate},
               {"--tls-key", "The certificate's key, in PEM", &in->http.tls.key},
               {"--tls-client-ca", "The authorities whose client certificates sign in",
                &in->http.tls.clientAuthorities},
               {"--allow-plain-http", "Serve a network without TLS", &in->allowPlainHttp},
               {"--max-message-mib", "A message's size, after decompression", &in->messageMib},
               {"--max-in-flight-mib", "The size of all messages being read", &in->inFlightMib},
               {"--max-nesting", "Levels of XML elements", &in->nestingLevels},
               {"--max-connections", "Open connections", &in->http.connections},
               {"--max-failed-sign-ins", "Wrong passwords a minute, for a user and address",
                &in->failedSignIns},
               {"--timeout", "Seconds for which a request may stall", &in->timeout},
               {"--idle-timeout", "Seconds between the requests of a connection", &in->idleTimeout},
               {"--log-format",
                "The form of the log's lines",
                &in->logFormat,
                false,
                {"text", "json"}},
               {"--log-level",
                "debug logs every request",
                &in->logLevel,
                false,
                {"debug", "info", "warning", "error"}},
           },
       .run = run,
       .configurable = true}};
}

}  // namespace deltagate::cli
