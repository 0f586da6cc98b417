// Text in and out for the tools: formatting, splitting, numbers and command lines.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tilewright::tools {

// The user's mistake, as opposed to a failed check or device.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// There is no GPU to run on.
struct NoDevice : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum ExitStatus { kDone = 0, kFailed = 1, kBadInput = 2, kSkipped = 77 };

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

// The parts between separators, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::int64_t>& numbers, const char* separator);

// `what` names the text's place in the UsageError that a bad one raises.
std::int64_t parse_integer(const std::string& text, const std::string& what);
std::vector<std::int64_t> parse_integers(const std::string& text, char separator,
                                         const std::string& what);
double parse_real(const std::string& text, const std::string& what);

// Whether `name` fits a glob of `*`, `?` and `[...]`.
bool matches(const std::string& glob, const char* name);

// "name=value", split at its first `mark`; the value is empty where there is none.
struct Setting {
  Setting(std::string_view text, char mark);
  std::string name, value;
};

// A command line of `--flag`, `--flag value` and `--flag=value`, with one dash or two.
class Arguments {
 public:
  // Both lists hold the known flags, separated by spaces.
  Arguments(int argc, char** argv, const char* switches, const char* valued);

  bool has(const char* flag) const { return !all(flag).empty(); }
  std::vector<std::string> all(const char* flag) const;
  std::string get(const char* flag, const char* fallback) const;  // the last one given
  std::int64_t integer(const char* flag, std::int64_t fallback, std::int64_t least,
                       std::int64_t most) const;

 private:
  std::vector<std::pair<std::string, std::string>> given_;  // each flag with its value
};

// Runs a tool's main function, and turns what it throws into a message and an exit status.
int run_tool(int (*tool)(int, char**), int argc, char** argv);

}  // namespace tilewright::tools
