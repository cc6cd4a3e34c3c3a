// The limit for any server on libxml2: parses a file again and again on every core, with callbacks
// that do nothing, and prints the documents a second. Usage: parse_only FILE

#include <libxml/parser.h>

#include <atomic>
#include <chrono>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

int readSome(void* context, char* buffer, int room) {
  auto& rest = *static_cast<std::string_view*>(context);
  const std::size_t size = rest.copy(buffer, static_cast<std::size_t>(room));
  rest.remove_prefix(size);
  return static_cast<int>(size);
}

/// 0 if the document is not well-formed.
double documentsPerSecond(const std::string& document) {
  xmlParserCtxt* const context = xmlNewParserCtxt();
  *context->sax = {};
  context->sax->initialized = XML_SAX2_MAGIC;
  context->sax->startElementNs = [](auto...) {};
  context->sax->endElementNs = [](auto...) {};
  context->sax->characters = context->sax->ignorableWhitespace = [](auto...) {};
  const Clock::time_point start = Clock::now();
  double documents = 0;
  while (Clock::now() - start < std::chrono::seconds(1)) {
    std::string_view rest = document;
    xmlCtxtReadIO(context, readSome, nullptr, &rest, nullptr, nullptr, 0);
    documents += context->wellFormed;
  }
  xmlFreeParserCtxt(context);
  return documents / std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    return 2;
  }
  const std::string document = (std::ostringstream() << std::ifstream(argv[1]).rdbuf()).str();
  xmlInitParser();
  std::atomic<double> total = 0;
  {
    std::vector<std::jthread> threads(std::thread::hardware_concurrency());
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { total += documentsPerSecond(document); });
    }
  }
  std::cout << total << '\n';
}
