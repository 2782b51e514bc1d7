#include "replay/oracle/suspects.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace warpsmith {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// A few samples underestimate the extremes of noise.
constexpr double noise_margin = 4;
/// In roundings. Beyond it a noisy variant has lost precision, and not just summed in another order.
constexpr double variant_noise_limit = 512;
/// Of a piece, the others are nearer to the original than these.
constexpr std::size_t most_suspects = 32768;

/// Narrow types are computed in f32 and rounded once, so they differ by far fewer of their own roundings.
bool is_narrow(const ValueType& type) { return type.bytes < 4; }

double relative_tolerance(const ValueType& type) { return (is_narrow(type) ? 4 : 24) * type.rounding(); }
double update_tolerance(const ValueType& type) { return (is_narrow(type) ? 2 : 6) * type.rounding(); }

double spacing_at(const ValueType& type, double value) {
  return std::ldexp(2 * type.rounding(), std::ilogb(std::max(std::abs(value), type.least_normal())));
}

double severity(const Suspect& suspect) { return suspect.error() / suspect.allowed(); }

}  // namespace

double Suspect::error() const {
  if (!std::isfinite(actual)) return infinity;
  // Integers past 2^53 can differ and yet decode alike.
  return std::max(std::abs(actual - expected), std::numeric_limits<double>::denorm_min());
}

double Suspect::allowed() const { return tolerance + noise_margin * noise + variant_noise; }

Suspects::Suspects(const OutputScale& scale, std::string_view expected, std::string_view actual,
                   std::string_view before)
    : scale_(scale) {
  const ValueType& type = *scale.type;
  const auto bytes = static_cast<std::size_t>(type.bytes);
  const double rtol = relative_tolerance(type);
  // Many devices flush subnormal f32 results to zero.
  const double underflow = !type.is_float() ? 0 : type.least_normal() * (is_narrow(type) ? rtol : 1);
  for (std::size_t at = 0; at + bytes <= expected.size(); at += bytes) {
    if (std::memcmp(&expected[at], &actual[at], bytes) == 0) continue;
    Suspect one{static_cast<std::uint32_t>(at / bytes), type.decode(&expected[at]), type.decode(&actual[at])};
    if (!std::isfinite(one.expected)) continue;
    const double size = std::abs(one.expected);
    const double update = before.empty() ? infinity : std::abs(one.expected - type.decode(&before[at]));
    one.is_small_update = 64 * update < size;
    one.tolerance =
        underflow + (one.is_small_update ? update_tolerance(type) * size + rtol * update : rtol * size);
    one.tolerance = std::max(one.tolerance, scale.absolute + scale.relative * size);
    if (one.error() > one.tolerance) {
      suspects_.push_back(one);
    } else {
      accepted_error_ = std::max(accepted_error_, one.error());
    }
  }
  is_partial_ = suspects_.size() > most_suspects;
  if (!is_partial_) return;
  const auto end = suspects_.begin() + most_suspects;
  std::ranges::nth_element(suspects_, end, std::greater(), severity);
  for (auto rest = end; rest != suspects_.end(); ++rest)
    accepted_error_ = std::max(accepted_error_, rest->error());
  suspects_ = {suspects_.begin(), end};
}

double Suspects::value_at(std::string_view data, const Suspect& suspect) const {
  return scale_.type->decode(
      &data[std::size_t{suspect.index} * static_cast<std::size_t>(scale_.type->bytes)]);
}

/// What cancellation among values of the buffer's typical size can lose, as 1 + tanh(x) does.
double Suspects::rounding_floor(const ValueType& input_type) const {
  constexpr double f32_rounding = 0x1p-24;
  return 8 * std::min(f32_rounding, std::max(input_type.rounding(), scale_.type->rounding())) *
         scale_.typical;
}

/// Whether the outputs for opposite nudges show a discontinuity, which says nothing about rounding.
bool Suspects::is_jump(double centre, double one, double other, double floor) const {
  if (!std::isfinite(one) || !std::isfinite(other)) return true;
  if (!scale_.type->is_float()) return true;
  const double bend = std::abs(one + other - 2 * centre);
  const double size = std::max({std::abs(centre), std::abs(one), std::abs(other)});
  return bend >
         std::max({floor, std::abs(one - other) / 2, std::max(0.01, 16 * scale_.type->rounding()) * size});
}

void Suspects::weigh(Suspect& suspect, double second, const NudgePair& pair) const {
  using enum NudgePair::Purpose;
  const ValueType& type = *scale_.type;
  const double first = suspect.first_of_pair;
  const double centre = pair.purpose == variant_noise ? suspect.actual : suspect.expected;
  const double floor = rounding_floor(*pair.input_type);
  const double bend = std::abs(first + second - 2 * centre);
  if (pair.purpose == find_steps) {
    const bool is_flat = first == centre && second == centre;
    if (!suspect.is_small_update)
      suspect.tolerance =
          std::max(suspect.tolerance, is_flat ? floor : std::fmin(noise_margin * bend, floor));
    return;
  }
  if (is_jump(centre, first, second, floor)) {
    for (const double moved : {first, second}) {
      if (pair.purpose == find_jumps && 100 * std::abs(moved - suspect.actual) < std::abs(moved - centre))
        suspect.is_at_jump = true;
    }
    return;
  }
  if (pair.purpose == variant_noise) {
    const double limit =
        variant_noise_limit * type.rounding() * std::max(std::abs(centre), suspect.sensitivity);
    suspect.variant_noise = std::max(suspect.variant_noise, std::min(noise_margin * bend, limit));
    return;
  }
  // The last rounding of a narrow output would otherwise drown what the nudge did.
  const double spacing = is_narrow(type) ? spacing_at(type, std::max(std::abs(first), std::abs(second))) : 0;
  const double nudge = std::ldexp(2 * pair.input_type->rounding(), pair.shift);
  suspect.sensitivity = std::max(suspect.sensitivity, (std::abs(first - second) - spacing) / (2 * nudge));
  // One step of an 8-bit input is so large that the second difference is curvature.
  if (pair.input_type->bytes > 1) suspect.noise = std::max(suspect.noise, bend - 2 * spacing);
  if (suspect.is_small_update && suspect.sensitivity < 4 * std::abs(centre)) return;
  const double f32_tolerance = pair.input_type->bytes == 8 ? 0 : relative_tolerance(*find_value_type("f32"));
  suspect.tolerance =
      std::max(suspect.tolerance, std::max(relative_tolerance(type), f32_tolerance) * suspect.sensitivity);
}

bool Suspects::take_repeat(std::string_view output) {
  for (Suspect& suspect : suspects_) {
    const double again = value_at(output, suspect);
    if (again == suspect.expected) continue;
    const double change = std::abs(again - suspect.expected);
    if (!scale_.type->is_float() || !(change < 0.05 * std::max(std::abs(again), scale_.typical)))
      return false;
    suspect.noise = std::max(suspect.noise, change);
  }
  clear_those_within_tolerance();
  return true;
}

void Suspects::take_first(std::string_view output) {
  for (Suspect& suspect : suspects_) suspect.first_of_pair = value_at(output, suspect);
}

void Suspects::take_second(std::string_view output, const NudgePair& pair) {
  if (!scale_.type->is_float() && pair.purpose != NudgePair::Purpose::find_jumps) return;
  for (Suspect& suspect : suspects_) weigh(suspect, value_at(output, suspect), pair);
  clear_those_within_tolerance();
}

void Suspects::allow(double absolute, double relative) {
  for (Suspect& suspect : suspects_)
    suspect.tolerance = std::max(suspect.tolerance, absolute + relative * std::abs(suspect.expected));
  clear_those_within_tolerance();
}

void Suspects::clear_those_within_tolerance() {
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    if (suspect.error() > suspect.allowed()) return false;
    accepted_error_ = std::max(accepted_error_, suspect.error());
    return true;
  });
}

bool Suspects::are_within_noise_limit() const {
  return std::ranges::all_of(suspects_, [&](const Suspect& suspect) {
    const double size = std::max(std::abs(suspect.expected), suspect.sensitivity);
    const double limit = is_narrow(*scale_.type) ? 0 : variant_noise_limit * scale_.type->rounding() * size;
    return suspect.is_at_jump || suspect.error() <= suspect.allowed() + limit;
  });
}

bool Suspects::is_hopeless(const Suspect& suspect) const {
  return !suspect.is_at_jump && severity(suspect) > 1000 && suspect.error() > 1e-4 * scale_.typical;
}

std::int64_t Suspects::count_hopeless() const {
  return std::ranges::count_if(suspects_, [&](const Suspect& suspect) { return is_hopeless(suspect); });
}

void Suspects::keep_only_hopeless() {
  const auto dropped =
      std::erase_if(suspects_, [&](const Suspect& suspect) { return !is_hopeless(suspect); });
  is_partial_ = is_partial_ || dropped > 0;
}

double typical_magnitude(const ValueType& type, const std::vector<std::string_view>& pieces) {
  constexpr std::size_t samples_per_piece = 1021;
  const auto bytes = static_cast<std::size_t>(type.bytes);
  std::vector<double> magnitudes;
  for (const std::string_view piece : pieces) {
    const std::size_t count = piece.size() / bytes, samples = std::min(count, samples_per_piece);
    for (std::size_t i = 0; i < samples; ++i) {
      const double value = type.decode(&piece[i * count / samples * bytes]);
      if (value != 0 && std::isfinite(value)) magnitudes.push_back(std::abs(value));
    }
  }
  if (magnitudes.empty()) return 0;
  const auto place = magnitudes.begin() + std::ssize(magnitudes) * 9 / 10;
  std::ranges::nth_element(magnitudes, place);
  return *place;
}

}  // namespace warpsmith
