// Makes each element's value from the seed and its place alone.
#include "verifier/data.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>

namespace tilewright::verifier {
namespace {

double unit(Bits random) { return static_cast<std::int64_t>(random >> 11) * 0x1p-53; }

Bits nearest(double value, const Format& format) {
  if (format.is_float())
    return format.encode(format.kind == Format::kPowers ? std::fabs(value) : value);
  return format.saturate(format.kind == Format::kSigned  ? value
                         : format.kind == Format::kTruth ? value >= 1
                                                         : std::fabs(value));
}

Bits special(Bits random, const Format& format) {
  const double sign = random & 1 ? -1 : 1;
  random >>= 1;
  if (!format.is_float()) {
    const std::int64_t limits[] = {
        format.lowest(), format.lowest() + 1, format.highest(), format.highest() - 1, 0, 1, -1};
    return limits[random % std::size(limits)];
  }
  const double normal = format.smallest_normal();
  const double values[] = {NAN, NAN, HUGE_VAL, HUGE_VAL, 0,   0,      format.largest(),     1,
                           0.5, 2.5, 12,       100,      1e9, normal, normal * format.ulp()};
  return format.encode(sign * values[random % std::size(values)]);
}

// The values of one row of one tensor.
class Row {
 public:
  Row(const Format& format, Data data, std::int64_t length, Bits seed)
      : format_(format), data_(data), length_(length), seed_(seed) {}

  Bits at(std::int64_t column) const {
    const Bits random = scramble(seed_ + column);
    const double sign = random & 1 ? -1 : 1;
    const double scale = format_.is_float() ? 1 : format_.highest() > 15 ? 30 : 3;
    switch (data_) {
      case Data::kIntegers:
        return nearest(sign * (random & 2 ? 1 : 2), format_);
      case Data::kSpikes:
        return nearest(is_spike(column, random) ? spike(random) : 0, format_);
      case Data::kNegative:
        return nearest(-1.0 - (random & 7), format_);
      case Data::kPositive:
        return nearest(scale * (0.0625 + 2 * unit(random)), format_);
      case Data::kOffset:
        return nearest(offset() + (random & 3), format_);
      case Data::kWide:
        return wide(random, sign);
      case Data::kSpecial:
        if (is_special(column, random)) return special(seed_ & 1 ? seed_ >> 8 : random, format_);
        [[fallthrough]];
      default:
        return nearest(scale * 4 * (unit(random) - unit(random << 32)), format_);
    }
  }

  // A long product of the values above would overflow or vanish, and then show nothing.
  Bits factor_at(std::int64_t column) const {
    const Bits random = scramble(~seed_ + column);
    if (data_ == Data::kSpecial && is_special(column, scramble(seed_ + column))) return at(column);
    const double sign = random & 1 ? -1 : 1;
    if (!format_.is_float()) return nearest(sign * (random & 2 ? 1 : 3), format_);
    if (!is_spike(column, random)) return nearest(sign, format_);
    return nearest(data_ == Data::kRandom ? 0.5 + unit(random) : random & 2 ? 2 : 0.5, format_);
  }

  // A factor `a` of scan(a, b). Factors of 1 and -1 keep the arithmetic exact and let no term
  // decay, so a step that is lost or out of order changes every later result. Some kinds of data
  // instead have factors a little below 1 in magnitude, or a few zeros, which restart the
  // recurrence.
  Bits decay_at(std::int64_t column) const {
    const Bits random = scramble(~seed_ + column);
    if (data_ == Data::kSpecial || data_ == Data::kWide) return at(column);
    const double sign = random & 1 && data_ != Data::kPositive ? -1 : 1;
    if (data_ == Data::kRandom || data_ == Data::kPositive)
      return nearest(sign * (1 - unit(random) / 4), format_);
    return nearest(data_ == Data::kSpikes && one_of(2, random) ? 0 : sign, format_);
  }

 private:
  bool one_of(int wanted, Bits random) const {
    return static_cast<std::int64_t>((random >> 16) % length_) < wanted;
  }

  bool is_spike(std::int64_t column, Bits random) const {
    return column == 0 || column == length_ - 1 || one_of(4, random);
  }

  static double spike(Bits random) {
    return (random & 12 ? 1 : -1) * (10.0 + 2 * (random >> 4 & 3));
  }

  // Rows with a few special values, with only such values, or with only such up to some place.
  bool is_special(std::int64_t column, Bits random) const {
    switch (seed_ >> 1 & 3) {
      case 0:
        return true;
      case 1:
        return column <= static_cast<std::int64_t>((seed_ >> 16) % length_);
      default:
        return one_of(2, random);
    }
  }

  // As large as leaves the format room for steps of 1.
  double offset() const {
    if (!format_.is_float()) return format_.width <= 8 ? 120 : 10000;
    return std::min(10000.0, 1 / format_.ulp());
  }

  Bits wide(Bits random, double sign) const {
    if (random & 2) return random >> 8 | random << 56;  // any bit pattern
    const int exponent = static_cast<int>(random >> 2 & 31) - (format_.is_float() ? 22 : 0);
    return nearest(sign * std::ldexp(1 + unit(random), exponent), format_);
  }

  const Format& format_;
  Data data_;
  std::int64_t length_;
  Bits seed_;
};

// An integer that stands for a row is most often a label or a length: a column, or one past the
// end.
Bits label(Bits random, std::int64_t columns, const Format& format) {
  const std::int64_t edges[] = {0, std::max<std::int64_t>(columns - 1, 0), columns};
  const std::int64_t value = random % 8 < 3 ? edges[random % 8] : (random >> 8) % (columns + 1);
  return std::min(value, format.highest());
}

// The lengths that a key is likely to count along: of each picked axis, and of each table's
// together.
Lengths key_ranges(const tools::Workload& workload) {
  Lengths ranges;
  for (int operand = 0; operand < workload.num_operands(); ++operand) {
    const Lengths lengths = workload.picked(operand, workload.lined_up(operand).shape);
    ranges.insert(ranges.end(), lengths.begin(), lengths.end());
    if (lengths.size() > 1) ranges.push_back(tools::product(lengths));
  }
  return ranges;
}

// Most are in range, or with spikes one of a few. The others lie just outside, or so far that a
// product or a narrower type would bring them back.
Bits key(Bits random, const Lengths& ranges, Data data, const Format& format) {
  const std::int64_t length = ranges[(random >> 40) % ranges.size()];
  const std::int64_t inside =
      (random >> 8) % std::max<std::int64_t>(data == Data::kSpikes ? 3 : length, 1);
  const std::int64_t edges[] = {-1,
                                -1 - inside,
                                0,
                                length - 1,
                                length,
                                length + inside,
                                INT64_MIN + inside,
                                INT64_MAX - inside,
                                (std::int64_t{1} << 32) + inside,
                                (std::int64_t{1} << 62) + inside};
  const bool at_edge = random % 16 < (data == Data::kSpecial ? 10 : 3);
  return std::clamp(at_edge ? edges[(random >> 52) % std::size(edges)] : inside, format.lowest(),
                    format.highest());
}

// Fills the keys of an update in place with consecutive numbers, shuffled. With more than two keys
// they start from -1, so that one is padding.
void fill_distinct(tools::Bytes& memory, Lengths offsets, const Format& format, Bits seed) {
  // A broadcast key shows each of its elements many times.
  std::sort(offsets.begin(), offsets.end());
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  std::shuffle(offsets.begin(), offsets.end(), std::mt19937_64(seed));
  std::int64_t next = offsets.size() > 2 ? -1 : 0;
  for (const std::int64_t offset : offsets)
    format.store(memory.data(), offset, std::clamp(next++, format.lowest(), format.highest()));
}

}  // namespace

void fill(tools::Bytes& memory, const Program& program, const tools::Workload& workload,
          const Views& views, Data data, std::uint64_t seed) {
  const bool multiplies = program.uses(Kind::kProd) || program.uses(Kind::kCumprod);
  const Lengths ranges = key_ranges(workload);
  for (int operand = 0; operand < workload.num_operands(); ++operand) {
    const View& view = views.operands[operand];
    const Format& format = *view.format;
    const bool is_key = program.is_key(operand) && !format.is_float();
    if (const auto& number = workload.operands[operand].number) {
      format.store(memory.data(), view.origin, nearest(number->real, format));
      continue;
    }
    if (is_key && workload.updates_in_place()) {
      fill_distinct(memory, all_offsets(workload.operands[operand], view.origin), format, seed);
      continue;
    }
    if (workload.is_table(operand)) {
      const Lengths offsets = all_offsets(workload.operands[operand], view.origin);
      const Row values(format, data == Data::kSpikes ? Data::kIntegers : data, 64,
                       scramble(seed + operand));
      for (std::size_t n = 0; n < offsets.size(); ++n) {
        format.store(memory.data(), offsets[n],
                     is_key       ? key(scramble(seed + n), ranges, data, format)
                     : multiplies ? values.factor_at(n)
                                  : values.at(n));
      }
      continue;
    }
    if (!workload.is_input(operand) && !workload.reads_output()) continue;
    const bool per_row = operand < workload.num_inputs() && workload.has_one_value_a_row(operand);
    // Temperatures and scales are positive, and zeros in a weight would hide what it multiplies.
    const Data own = per_row && data != Data::kSpecial  ? Data::kPositive
                     : operand && data == Data::kSpikes ? Data::kIntegers
                                                        : data;
    for (std::int64_t row = 0; row < view.rows(); ++row) {
      const Bits row_seed =
          scramble(scramble(seed + operand) + (workload.batch_invariant ? 0 : row));
      const Row values(format, own, view.columns(), row_seed);
      for (std::int64_t column = 0; column < view.columns(); ++column) {
        const Bits bits = is_key ? key(scramble(row_seed + column), ranges, data, format)
                          : per_row && !format.is_float()  ? label(row_seed, views.columns, format)
                          : program.factors >> operand & 1 ? values.decay_at(column)
                          : multiplies                     ? values.factor_at(column)
                                                           : values.at(column);
        format.store(memory.data(), view.offset(row, column), bits);
      }
    }
  }
}

tools::Bytes memory_for_timing(const Program& program, const tools::Workload& workload) {
  constexpr std::int64_t kPeriod = 65537;  // elements, after which the values repeat
  const tools::Placement placement(workload);
  tools::Bytes memory(placement.size);
  // A single key counts through a whole table; several each count along an axis.
  const Lengths ranges = key_ranges(workload);
  const auto [least, most] = std::minmax_element(ranges.begin(), ranges.end());
  const std::int64_t range =
      ranges.empty()
          ? 1
          : std::max<std::int64_t>(program.keys & (program.keys - 1) ? *least : *most, 1);
  for (int input = 0; input < workload.num_inputs(); ++input) {
    const tools::Operand& tensor = workload.operands[input];
    const Format& format = Format::named(TW_C(dtype_name)(tensor.dtype));
    const bool per_row = workload.has_one_value_a_row(input);
    const Row values(format, per_row ? Data::kPositive : Data::kRandom, kPeriod, scramble(input));
    unsigned char* start = memory.data() + placement.origins[input] - tensor.origin();
    const std::int64_t size = tensor.end(), period = kPeriod * format.step();
    for (std::int64_t at = 0; at < format.offset_of(std::min(size, period)); at += format.step()) {
      const bool is_key = program.is_key(input) && !format.is_float();
      format.store(start, at,
                   is_key ? scramble(at) % std::min(range, format.highest()) : values.at(at));
    }
    for (std::int64_t byte = period; byte < size; byte += period) {
      std::memcpy(start + byte, start, std::min(period, size - byte));
    }
  }
  return memory;
}

}  // namespace tilewright::verifier
