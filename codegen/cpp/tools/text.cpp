// Text in and out for the tools.
#include "tools/text.hpp"

#include <fnmatch.h>
#include <getopt.h>

#include <cerrno>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace tilewright::tools {

std::string format(const char* pattern, ...) {
  std::va_list values;
  va_start(values, pattern);
  std::string text(std::vsnprintf(nullptr, 0, pattern, values), '\0');
  va_end(values);
  va_start(values, pattern);
  std::vsnprintf(text.data(), text.size() + 1, pattern, values);
  va_end(values);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    if (!part.empty()) parts.emplace_back(part);
    text.remove_prefix(part.size() + (part.size() < text.size()));
  }
  return parts;
}

std::string join(const std::vector<std::int64_t>& numbers, const char* separator) {
  std::string text;
  for (const std::int64_t number : numbers) {
    text += format("%s%" PRId64, text.empty() ? "" : separator, number);
  }
  return text;
}

std::int64_t parse_integer(const std::string& text, const std::string& what) {
  char* end = nullptr;
  errno = 0;
  const std::int64_t number = std::strtoll(text.c_str(), &end, 10);
  if (text.empty() || *end || errno) {
    throw UsageError(format("%s: '%s' is not a 64-bit whole number", what.c_str(), text.c_str()));
  }
  return number;
}

std::vector<std::int64_t> parse_integers(const std::string& text, char separator,
                                         const std::string& what) {
  std::vector<std::int64_t> numbers;
  for (const std::string& part : split(text, separator)) {
    numbers.push_back(parse_integer(part, what));
  }
  return numbers;
}

double parse_real(const std::string& text, const std::string& what) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end) {
    throw UsageError(format("%s: '%s' is not a number", what.c_str(), text.c_str()));
  }
  return number;
}

bool matches(const std::string& glob, const char* name) {
  return glob == name || fnmatch(glob.c_str(), name, 0) == 0;
}

Setting::Setting(std::string_view text, char mark) : name(text.substr(0, text.find(mark))) {
  if (name.size() < text.size()) value = text.substr(name.size() + 1);
}

Arguments::Arguments(int argc, char** argv, const char* switches, const char* valued) {
  constexpr int kKnown = 1;  // what getopt gives for a flag of either list
  const std::vector<std::string> flags = split(format("%s %s", switches, valued), ' ');
  const std::size_t switch_count = split(switches, ' ').size();
  std::vector<option> known(flags.size() + 1);  // an empty one ends the list
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const char* name = &flags[i][flags[i].find_first_not_of('-')];
    known[i] = {name, i < switch_count ? no_argument : required_argument, nullptr, kKnown};
  }
  // With "+:", getopt stops at the first word that is no flag, and prints nothing itself.
  for (int index = 0; optind < argc;) {
    const std::string word = Setting(argv[optind], '=').name;
    const int found = getopt_long_only(argc, argv, "+:", known.data(), &index);
    if (found == ':') throw UsageError(word + " needs a value");
    if (found == '?' && optopt == kKnown) throw UsageError(word + " takes no value");
    if (found != kKnown)
      throw UsageError("unknown argument '" + word + "'; --help lists the flags");
    given_.emplace_back(flags[index], optarg ? optarg : "");
  }
}

std::vector<std::string> Arguments::all(const char* flag) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : given_) {
    if (name == flag) values.push_back(value);
  }
  return values;
}

std::string Arguments::get(const char* flag, const char* fallback) const {
  return has(flag) ? all(flag).back() : fallback;
}

std::int64_t Arguments::integer(const char* flag, std::int64_t fallback, std::int64_t least,
                                std::int64_t most) const {
  const std::int64_t number = has(flag) ? parse_integer(get(flag, ""), flag) : fallback;
  if (number < least || number > most) {
    throw UsageError(format("%s must lie between %" PRId64 " and %" PRId64, flag, least, most));
  }
  return number;
}

int run_tool(int (*tool)(int, char**), int argc, char** argv) {
  const auto stop = [](const char* kind, const char* message, ExitStatus status) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", kind, message);
    return status;
  };
  try {
    return tool(argc, argv);
  } catch (const UsageError& error) {
    return stop("error", error.what(), kBadInput);
  } catch (const NoDevice& error) {
    return stop("skipped", error.what(), kSkipped);
  } catch (const std::bad_alloc&) {
    return stop("error", "out of host memory; try a smaller shape", kFailed);
  } catch (const std::exception& error) {
    return stop("error", error.what(), kFailed);
  }
}

}  // namespace tilewright::tools
