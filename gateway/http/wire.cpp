#include "gateway/http/wire.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/url/parse.hpp>
#include <cstring>

#include "datasource/text.hpp"

namespace deltagate::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using Text = beast::string_view;

/// A connection starts with the small buffer, so that idle ones take little memory.
constexpr std::size_t smallBufferBytes = 4 * kibibyte;
constexpr std::size_t largeBufferBytes = 128 * kibibyte;

[[noreturn]] void malformed(std::string_view why) {
  throw Error(ErrorName::MalformedMessage, fmt::format("{}. Nothing was posted.", why));
}

void readTarget(std::string target, Request& request) {
  // People type conditions into a URL with signs that should have been escaped.
  for (std::size_t at = 0; (at = target.find_first_of("<>\"{}|^[]", at)) != std::string::npos;) {
    target.replace(at, 1, fmt::format("%{:02X}", target[at]));
  }
  const auto url = target.starts_with('/') ? boost::urls::parse_origin_form(target)
                                           : boost::urls::parse_absolute_uri(target);
  if (!url) {
    malformed("The request's URL is not valid");
  }
  for (std::string segment : url->segments()) {
    if (!segment.empty()) {
      request.path.push_back(std::move(segment));
    }
  }
  for (const auto& parameter : url->encoded_params()) {
    const boost::urls::encoding_opts plusIsBlank(true);
    request.query.emplace_back(parameter.key.decode(plusIsBlank),
                               parameter.value.decode(plusIsBlank));
  }
}

}  // namespace

/// Notes what Beast finds. Pieces of the body are not copied.
class Wire::Parser final : public beast::http::basic_parser<true> {
 public:
  explicit Parser(Request& request) : request_(request) {
    header_limit(headBytes);
    body_limit(UINT64_MAX);
  }

  std::string target;
  bool http11 = true;
  std::uint64_t announcedBytes = 0;
  std::string_view piece;

 private:
  void on_request_impl(beast::http::verb /*verb*/, Text method, Text spelt, int version,
                       error_code& /*error*/) override {
    request_.method = method;
    target = spelt;
    http11 = version >= 11;
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value,
                     error_code& /*error*/) override {
    if (!is_header_done()) {  // a trailer comes too late to count
      request_.headers.emplace_back(name, value);
    }
  }
  void on_header_impl(error_code& /*error*/) override {
    announcedBytes = content_length().value_or(0);
  }
  std::size_t on_body_impl(Text body, error_code& /*error*/) override {
    piece = body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, error_code& error) override {
    return on_body_impl(body, error);
  }
  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/,
                        error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  Request& request_;
};

Wire::Wire(Socket& socket, const Settings& settings)
    : socket_(socket), settings_(settings), buffer_(smallBufferBytes) {}

Wire::~Wire() = default;

/// Lets the parser take one step, and reads if it needs more. False if the client has gone.
bool Wire::parseSome(Clock::time_point deadline) {
  if (begin_ != end_) {
    error_code error;
    begin_ += parser_->put(boost::asio::const_buffer(&buffer_[begin_], end_ - begin_), error);
    if (!error) {
      return true;
    }
    if (error != beast::http::error::need_more || end_ - begin_ > headBytes) {
      broken_ = true;
      malformed("This is not valid HTTP: " + error.message());
    }
  }
  const bool filled = end_ == buffer_.size();
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (filled) {
    buffer_.resize(std::min(buffer_.size() * 8, largeBufferBytes));
  }
  const std::size_t size = socket_.read(std::span(buffer_).subspan(end_), deadline);
  end_ += size;
  broken_ = size == 0;
  return !broken_;
}

bool Wire::readHead(Request& request) {
  const bool first = !parser_;
  parser_ = std::make_unique<Parser>(request);
  bodyBytes_ = 0;
  waited_ = {};
  if (begin_ == end_) {
    begin_ = end_ = 0;
    socket_.beginIdling();
    if (!parseSome(Clock::now() + (first ? settings_.timeout : settings_.idleTimeout)) ||
        !socket_.beginRequest()) {
      return false;
    }
  }
  for (const auto deadline = Clock::now() + settings_.timeout; !parser_->is_header_done();) {
    // Some clients send a line break after a body.
    while (!parser_->got_some() && begin_ != end_ && isSpace(buffer_[begin_])) {
      ++begin_;
    }
    if (!parseSome(deadline)) {
      return false;
    }
  }
  awaitsContinue_ = parser_->http11 && !parser_->is_done() && begin_ == end_ &&
                    equalIgnoringCase(request.header("Expect").value_or(""), "100-continue");
  if (const auto coding = request.header("Transfer-Encoding");
      coding && !equalIgnoringCase(*coding, "chunked")) {
    broken_ = true;
    malformed("The only Transfer-Encoding that is understood is chunked");
  }
  readTarget(std::move(parser_->target), request);
  return true;
}

std::uint64_t Wire::announcedBytes() const { return parser_->announcedBytes; }

std::string_view Wire::next() {
  if (std::exchange(awaitsContinue_, false)) {
    socket_.write("HTTP/1.1 100 Continue\r\n\r\n", settings_.timeout);
  }
  parser_->piece = {};
  while (parser_->piece.empty() && !parser_->is_done()) {
    const auto earned = std::chrono::seconds(bodyBytes_ / slowestBytesPerSecond);
    const Clock::time_point start = Clock::now();
    if (broken_ ||
        !parseSome(start + settings_.timeout + std::min<Clock::duration>(earned - waited_, {}))) {
      malformed("The body ends before its announced end, or came too slowly");
    }
    waited_ += Clock::now() - start;
  }
  bodyBytes_ += parser_->piece.size();
  // Twice the limit leaves room for the worst compression, and bounds what is read to no purpose.
  if (bodyBytes_ > 2 * settings_.messageBytes + largeBufferBytes) {
    broken_ = true;
    malformed("The body is far over the limit for a message");
  }
  return parser_->piece;
}

void Wire::skipBody() {
  try {
    while (!awaitsContinue_ && announcedBytes() <= settings_.messageBytes && !next().empty()) {
    }
  } catch (const Error&) {
    broken_ = true;
  }
}

void Wire::writeHead(const Response& response, bool keepAlive, bool chunked) {
  const Text reason =
      obsolete_reason(beast::http::int_to_status(static_cast<unsigned>(response.status)));
  out_.assign("HTTP/1.1 ").append(std::to_string(response.status)).append(" ").append(reason);
  const auto add = [&](std::string_view name, std::string_view value) {
    out_.append("\r\n").append(name).append(": ").append(
        value.substr(0, value.find_first_of("\r\n")));
  };
  if (!response.contentType.empty()) {
    add("Content-Type", response.contentType);
  }
  if (chunked) {
    add("Transfer-Encoding", "chunked");
  } else if (!response.stream && response.status != 204) {
    add("Content-Length", std::to_string(response.body.size()));
  }
  if (!keepAlive || !parser_->http11) {
    add("Connection", keepAlive ? "keep-alive" : "close");
  }
  for (const auto& [name, value] : response.headers) {
    add(name, value);
  }
  out_ += "\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n\r\n";
}

bool Wire::flush() {
  const bool written = socket_.write(out_, settings_.timeout);
  out_.clear();
  return written;
}

bool Wire::stream(const Response& response, bool chunked) {
  const Response::Write write = [&](std::string_view piece) {
    if (chunked && !piece.empty()) {
      out_.append(fmt::format("{:x}\r\n", piece.size())).append(piece).append("\r\n");
    } else {
      out_ += piece;
    }
    if (out_.size() >= largeBufferBytes && !flush()) {
      throw Error(ErrorName::Failed, "The client has gone.");
    }
  };
  try {
    write(response.body);
    response.stream(write);
  } catch (const std::exception&) {
    spdlog::warn("a response to {} was cut short: {}", socket_.peer(), currentError().what());
    return false;
  }
  out_ += chunked ? "0\r\n\r\n" : "";
  return true;
}

bool Wire::respond(const Request& request, const Response& response, bool last) {
  const bool chunked = response.stream && parser_->http11;
  const bool complete = !broken_ && parser_->is_done();
  const bool keepAlive =
      complete && !last && parser_->keep_alive() && (chunked || !response.stream);
  writeHead(response, keepAlive, chunked);
  if (request.method != "HEAD" && !response.stream) {
    out_ += response.body;
  } else if (request.method != "HEAD" && !stream(response, chunked)) {
    return false;
  }
  const bool written = flush();
  if (out_.capacity() > smallBufferBytes) {
    out_.shrink_to_fit();
  }
  if (written && !keepAlive) {
    socket_.finishWriting();
    if (!complete) {
      linger();
    }
  }
  return written && keepAlive;
}

/// Closing with input unread would reset the connection, and take the response with it.
void Wire::linger() {
  const Clock::time_point deadline =
      Clock::now() + std::min(settings_.timeout, std::chrono::seconds(5));
  buffer_.resize(largeBufferBytes);
  while (Clock::now() < deadline && socket_.read(buffer_, deadline) != 0) {
  }
}

}  // namespace deltagate::http
