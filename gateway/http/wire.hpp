#pragma once

#include "gateway/http/request.hpp"
#include "gateway/http/socket.hpp"

namespace deltagate::http {

/// HTTP/1.1 on one socket: requests in, and responses out. As a source it gives the body of the
/// current request, still compressed.
class Wire final : public ByteSource {
 public:
  Wire(Socket& socket, const Settings& settings);
  ~Wire() override;

  /// Fills in the method, path, query and headers. False if the client has gone. Throws
  /// MALFORMED_MESSAGE.
  bool readHead(Request& request);

  /// The body's Content-Length; 0 if it has none.
  [[nodiscard]] std::uint64_t announcedBytes() const;
  std::string_view next() override;

  /// Reads and drops the rest of the body, since many clients look at no response before they have
  /// sent it all.
  void skipBody();

  /// Returns whether the connection can take another request, which it does not if `last`.
  bool respond(const Request& request, const Response& response, bool last);

 private:
  class Parser;

  bool parseSome(Clock::time_point deadline);
  void writeHead(const Response& response, bool keepAlive, bool chunked);
  bool stream(const Response& response, bool chunked);
  bool flush();
  void linger();

  Socket& socket_;
  const Settings& settings_;
  std::unique_ptr<Parser> parser_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::string out_;

  bool broken_ = false;
  bool awaitsContinue_ = false;
  std::uint64_t bodyBytes_ = 0;
  Clock::duration waited_{};
};

}  // namespace deltagate::http
