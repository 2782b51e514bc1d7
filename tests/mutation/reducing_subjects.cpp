// Subjects that sum, or whose threads work together.
#include "mutation/subjects.hpp"

namespace warpsmith::test {

std::vector<Subject> reducing_subjects() {
  using enum Domain;
  return {
      {"gemv",
       2,
       {{"const float", "a", 25000, centred},
        {"const float", "x", 200, centred},
        {"const float", "scale", 125, decades, 5},
        {"float", "y", 125, output}},
       {{"int", "n", 200}},
       R"(
  if (i >= 125) return;
  float sum = 0.0f;
  for (int j = 0; j < n; ++j) sum += a[i * n + j] * x[j];
  y[i] = scale[i] * sum;
)",
       {{{"int j = 0; j < n; ++j", "int j = n - 1; j >= 0; --j"}},
        {{"float sum", "double sum"}, {"a[i * n + j] *", "(double)a[i * n + j] *"}},
        {{"* x[j]", "* (scale[i] * x[j])"}, {"y[i] = scale[i] * sum", "y[i] = sum"}}}},
      {"dot_f64",
       2,
       {{"const double", "a", 12500, centred},
        {"const double", "x", 100, centred},
        {"double", "y", 125, centred}},
       {{"int", "n", 100}},
       R"(
  if (i >= 125) return;
  double sum = 0;
  for (int j = 0; j < n; ++j) sum += a[j * 125 + i] * x[j];
  y[i] += sum;
)",
       {{{"double sum = 0", "double sum = y[i]"}, {"y[i] += sum", "y[i] = sum"}},
        {{"++j) sum += a[j * 125 + i] * x[j]",
          "j += 2) sum += a[j * 125 + i] * x[j] + a[j * 125 + 125 + i] * x[j + 1]"}}}},
      {"row_sum",
       6,
       {{"const float", "x", 18000, positive}, {"float", "y", 6, output}},
       {{"int", "n", 3000}},
       R"(
  SHARED float s[64];
  float sum = 0.0f;
  for (int j = t; j < n; j += 64) sum += x[b * n + j];
  s[t] = sum;
  SYNC();
  for (int o = 32; o >= 1; o /= 2) {
    if (t < o) s[t] = s[t] + s[t + o];
    SYNC();
  }
  if (t == 0) y[b] = s[0];
)",
       {{{"for (int j = t; j < n; j += 64)", "for (int j = 0; j < n && t == 0; ++j)"}},
        {{"int j = t; j < n; j += 64", "int j = 47 * t; j < min(n, 47 * t + 47); ++j"}},
        {{"float s[64]", "double s[64]"}, {"float sum", "double sum"}}}},
      {"row_max",
       40,
       {{"const float", "x", 4000, centred}, {"float", "y", 40, output}},
       {{"int", "n", 100}},
       R"(
  SHARED float s[64];
  float most = -INFINITY;
  for (int j = t; j < n; j += 64) most = fmax(most, x[b * n + j]);
  s[t] = most;
  SYNC();
  for (int o = 32; o >= 1; o /= 2) {
    if (t < o) s[t] = fmax(s[t], s[t + o]);
    SYNC();
  }
  if (t == 0) y[b] = s[0];
)",
       {{{"most = -INFINITY", "most = x[b * n]"}},
        {{"fmax(s[t], s[t + o])", "s[t] > s[t + o] ? s[t] : s[t + o]"}}}},
      {"softmax",
       2,
       {{"const float", "x", 6250, centred, 4}, {"float", "y", 6250, output}},
       {{"int", "n", 50}},
       R"(
  if (i >= 125) return;
  float most = -INFINITY;
  float sum = 0.0f;
  for (int j = 0; j < n; ++j) most = fmax(most, x[i * n + j]);
  for (int j = 0; j < n; ++j) sum += exp(x[i * n + j] - most);
  for (int j = 0; j < n; ++j) y[i * n + j] = exp(x[i * n + j] - most) / sum;
)",
       {{{"most = fmax(most, x[i * n + j]);",
          "{ const float next = fmax(most, x[i * n + j]); sum = sum * exp(most - next) + exp(x[i * n + j] - "
          "next); most = next; }"},
         {"for (int j = 0; j < n; ++j) sum += exp(x[i * n + j] - most);", ""}},
        {{"exp(x[i * n + j] - most) / sum", "exp(x[i * n + j] - (most + log(sum)))"}},
        {{"/ sum", "* (1.0f / sum)"}}}},
      {"layer_norm",
       2,
       {{"const float", "x", 7500, positive, 3},
        {"const float", "gain", 60, positive, 2},
        {"const float", "bias", 60, centred, 0.1},
        {"float", "y", 7500, output}},
       {{"int", "n", 60}},
       R"(
  if (i >= 125) return;
  float mean = 0.0f;
  float variance = 0.0f;
  for (int j = 0; j < n; ++j) mean += x[i * n + j] / n;
  for (int j = 0; j < n; ++j) variance += (x[i * n + j] - mean) * (x[i * n + j] - mean) / n;
  float factor = 1.0f / sqrt(variance + 1e-3f);
  for (int j = 0; j < n; ++j) y[i * n + j] = (x[i * n + j] - mean) * factor * gain[j] + bias[j];
)",
       {{{"mean += x[i * n + j] / n;",
          "{ const float d = x[i * n + j] - mean; mean += d / (j + 1); variance += d * (x[i * n + j] - mean) "
          "/ n; }"},
         {"for (int j = 0; j < n; ++j) variance += (x[i * n + j] - mean) * (x[i * n + j] - mean) / n;", ""}},
        {{"1.0f / sqrt(variance + 1e-3f)", "rsqrt(variance + 1e-3f)"},
         {"(x[i * n + j] - mean) * factor * gain[j] + bias[j]",
          "x[i * n + j] * factor * gain[j] + (bias[j] - mean * factor * gain[j])"}},
        {{"float mean", "double mean"}, {"float variance", "double variance"}}}},
      {"cross_entropy",
       2,
       {{"const float", "x", 5000, centred, 2},
        {"const int", "label", 125, indices, 40},
        {"float", "loss", 125, output}},
       {{"int", "n", 40}},
       R"(
  if (i >= 125) return;
  float sum = 0.0f;
  for (int j = 0; j < n; ++j) sum += exp(x[i * n + j]);
  loss[i] = log(sum) - x[i * n + label[i]];
)",
       {{{"exp(x[i * n + j])", "exp(x[i * n + j] - x[i * n + label[i]])"},
         {"log(sum) - x[i * n + label[i]]", "log(sum)"}},
        {{"log(sum) - x[i * n + label[i]]", "-log(exp(x[i * n + label[i]]) / sum)"}}}},
      {"gravity",
       2,
       {{"const float", "x", 125, centred, 5},
        {"const float", "mass", 125, decades, 3},
        {"float", "force", 125, output}},
       {{"int", "n", 125}},
       R"(
  if (i >= n) return;
  float sum = 0.0f;
  for (int j = 0; j < n; ++j) {
    float d = x[j] - x[i];
    float r = sqrt(d * d + 0.01f);
    sum += mass[j] * d / (r * r * r);
  }
  force[i] = mass[i] * sum;
)",
       {{{"sqrt(d * d + 0.01f)", "rsqrt(d * d + 0.01f)"}, {"/ (r * r * r)", "* r * r * r"}},
        {{"/ (r * r * r)", "* pow(d * d + 0.01f, -1.5f)"}}}},
      {"tiled_gemm",
       4,
       {{"const float", "p", 384, centred}, {"const float", "q", 384, centred}, {"float", "c", 256, centred}},
       {{"int", "n", 24}, {"float", "beta", 0.5}},
       R"(
  SHARED float ps[64];
  SHARED float qs[64];
  const int row = b / 2 * 8 + t / 8, column = b % 2 * 8 + t % 8;
  float sum = 0.0f;
  for (int first = 0; first < n; first += 8) {
    ps[t] = p[row * n + first + t % 8];
    qs[t] = q[(first + t / 8) * 16 + column];
    SYNC();
    for (int j = 0; j < 8; ++j) sum += ps[t / 8 * 8 + j] * qs[j * 8 + t % 8];
    SYNC();
  }
  c[row * 16 + column] = sum + beta * c[row * 16 + column];
)",
       {{{"int first = 0; first < n; first += 8", "int first = n - 8; first >= 0; first -= 8"}},
        {{"float sum = 0.0f", "float sum = beta * c[row * 16 + column]"},
         {"sum + beta * c[row * 16 + column]", "sum"}}}},
      {"tiled_filter",
       16,
       {{"const float", "x", 1024, centred},
        {"const float", "tap", 3, centred},
        {"float", "y", 1024, output}},
       {{"int", "n", 1024}},
       R"(
  SHARED float s[66];
  s[t + 1] = x[i];
  if (t == 0) s[0] = i > 0 ? x[i - 1] : 0.0f;
  if (t == 63) s[65] = i + 1 < n ? x[i + 1] : 0.0f;
  SYNC();
  y[i] = tap[0] * s[t] + tap[1] * s[t + 1] + tap[2] * s[t + 2];
)",
       {{{"tap[0] * s[t] + tap[1] * s[t + 1] + tap[2] * s[t + 2]",
          "tap[2] * s[t + 2] + tap[1] * x[i] + tap[0] * s[t]"}},
        {{"if (t == 63) s[65] = i + 1 < n ? x[i + 1]", "if (t == 1) s[65] = i + 63 < n ? x[i + 63]"}}}},
      {"scan",
       8,
       {{"const float", "x", 512, centred}, {"float", "y", 512, output}},
       {},
       R"(
  SHARED float s[64];
  float sum = x[i];
  for (int o = 1; o < 64; o *= 2) {
    s[t] = sum;
    SYNC();
    if (t >= o) sum += s[t - o];
    SYNC();
  }
  y[i] = sum;
)",
       {{{"y[i] = sum", "sum = 0; for (int j = 0; j <= t; ++j) sum += x[i - t + j]; y[i] = sum"}},
        {{"int o = 1; o < 64; o *= 2", "int o = 32; o > 0; o /= 2"}}}},
      {"histogram",
       16,
       {{"const int", "x", 1000, indices, 200}, {"int", "h", 25, indices, 9}},
       {{"int", "n", 1000}},
       R"(
  SHARED int s[25];
  if (t < 25) s[t] = 0;
  SYNC();
  if (i < n) ATOMIC_ADD(s[x[i] / 8], 1);
  SYNC();
  if (t < 25) ATOMIC_ADD(h[t], s[t]);
)",
       {{{"ATOMIC_ADD(s[x[i] / 8], 1)", "ATOMIC_ADD(h[x[i] >> 3], 1)"}},
        {{"if (t < 25) ATOMIC_ADD(h", "if (t < 25 && s[t] != 0) ATOMIC_ADD(h"}}}},
  };
}

}  // namespace warpsmith::test
