// Subjects in which each thread makes one output from a few inputs.
#include "mutation/subjects.hpp"

namespace warpsmith::test {

std::vector<Subject> elementwise_subjects() {
  using enum Domain;
  return {
      {"axpby",
       16,
       {{"const float", "x", 1000, centred}, {"float", "y", 1000, centred}},
       {{"int", "n", 1000}, {"float", "a", 1.7}, {"float", "c", -0.3}},
       R"(
  if (i < n) y[i] = a * x[i] + c * y[i];
)",
       {{{"a * x[i] + c * y[i]", "fma(c, y[i], a * x[i])"}},
        {{"a * x[i] + c * y[i]", "(double)a * x[i] + (double)c * y[i]"}},
        {{"a * x[i] + c * y[i]", "a * (x[i] + c / a * y[i])"}}}},
      {"gelu",
       16,
       {{"const float", "x", 1000, centred, 2}, {"float", "y", 1000, output}},
       {{"int", "n", 1000}},
       R"(
  if (i >= n) return;
  float v = x[i];
  float u = 0.7978845608f * (v + 0.044715f * v * v * v);
  y[i] = 0.5f * v * (1.0f + tanh(u));
)",
       {{{"0.5f * v * (1.0f + tanh(u))", "v / (1.0f + exp(-2.0f * u))"}},
        {{"0.7978845608f * (v + 0.044715f * v * v * v)", "v * fma(0.0356774081f, v * v, 0.7978845608f)"}},
        {{"0.5f * v * (1.0f + tanh(u))", "0.5 * v * (1.0 + tanh((double)u))"}}}},
      {"swiglu",
       16,
       {{"const float", "x", 2000, centred, 2}, {"float", "y", 1000, output}},
       {{"int", "n", 1000}},
       R"(
  if (i >= n) return;
  float gate = x[i];
  y[i] = x[n + i] * gate / (1.0f + exp(-gate));
)",
       {{{"/ (1.0f + exp(-gate))", "* (0.5f + 0.5f * tanh(0.5f * gate))"}},
        {{"exp(-gate)", "exp2(-1.44269504f * gate)"}}}},
      {"softplus",
       16,
       {{"const float", "x", 1000, centred, 4}, {"float", "y", 1000, output}},
       {{"int", "n", 1000}},
       R"(
  if (i >= n) return;
  float v = x[i];
  y[i] = fmax(v, 0.0f) + log(1.0f + exp(-fabs(v)));
)",
       {{{"log(1.0f + exp(-fabs(v)))", "log1p(exp(-fabs(v)))"}},
        {{"fmax(v, 0.0f) + log(1.0f + exp(-fabs(v)))", "v > 20.0f ? v : log(1.0f + exp(v))"}}}},
      {"sgd",
       16,
       {{"const float", "g", 1000, centred, 0.1}, {"float", "w", 1000, centred}},
       {{"int", "n", 1000}, {"float", "rate", 0.0001}, {"float", "decay", 0.01}},
       R"(
  if (i < n) w[i] -= rate * (g[i] + decay * w[i]);
)",
       {{{"w[i] -= rate * (g[i] + decay * w[i])", "w[i] = w[i] * (1.0f - rate * decay) - rate * g[i]"}},
        {{"w[i] -= rate * (g[i] + decay * w[i])", "w[i] = fma(-rate, fma(decay, w[i], g[i]), w[i])"}}}},
      {"adam",
       16,
       {{"const float", "g", 1000, centred, 0.1},
        {"float", "m", 1000, centred, 0.05},
        {"float", "v", 1000, positive, 0.02},
        {"float", "w", 1000, centred}},
       {{"int", "n", 1000}, {"float", "rate", 0.001}},
       R"(
  if (i >= n) return;
  float grad = g[i];
  m[i] = 0.9f * m[i] + 0.1f * grad;
  v[i] = 0.999f * v[i] + 0.001f * grad * grad;
  w[i] -= rate * m[i] / (sqrt(v[i]) + 1e-8f);
)",
       {{{"m[i] = 0.9f * m[i] + 0.1f * grad", "m[i] += 0.1f * (grad - m[i])"}},
        {{"rate * m[i] / (sqrt(v[i]) + 1e-8f)", "m[i] * (rate / (sqrt(v[i]) + 1e-8f))"},
         {"0.001f * grad * grad", "grad * grad * 0.001f"}}}},
      {"quantise",
       16,
       {{"const float", "x", 1000, centred, 3}, {"int", "q", 1000, output}},
       {{"int", "n", 1000}, {"float", "step", 0.05}},
       R"(
  if (i >= n) return;
  float level = floor(x[i] / step + 0.5f);
  q[i] = (int)fmin(fmax(level, -127.0f), 127.0f);
)",
       {{{"x[i] / step", "x[i] * (1.0f / step)"}},
        {{"(int)fmin(fmax(level, -127.0f), 127.0f)", "max(min((int)level, 127), -127)"}}}},
      {"rotary",
       8,
       {{"const float", "x", 1000, centred},
        {"const float", "angle", 500, positive, 40},
        {"float", "y", 1000, output}},
       {{"int", "n", 500}},
       R"(
  if (i >= n) return;
  float c = cos(angle[i]);
  float s = sin(angle[i]);
  y[2 * i] = x[2 * i] * c - x[2 * i + 1] * s;
  y[2 * i + 1] = x[2 * i] * s + x[2 * i + 1] * c;
)",
       {{{"x[2 * i] * c - x[2 * i + 1] * s", "fma(-s, x[2 * i + 1], x[2 * i] * c)"}},
        {{"cos(angle[i])", "cos((double)angle[i])"}, {"sin(angle[i])", "sin((double)angle[i])"}}}},
      {"stencil",
       16,
       {{"const float", "x", 1000, centred}, {"float", "y", 1000, output}},
       {{"int", "n", 1000}},
       R"(
  if (i >= n) return;
  float left = i > 0 ? x[i - 1] : 0.0f;
  float right = i + 1 < n ? x[i + 1] : 0.0f;
  y[i] = left - 2.0f * x[i] + right;
)",
       {{{"left - 2.0f * x[i] + right", "(left - x[i]) + (right - x[i])"}},
        {{"i > 0 ? x[i - 1] : 0.0f", "(i > 0) * x[max(i - 1, 0)]"}}}},
      {"embedding",
       20,
       {{"const int", "token", 20, indices, 50},
        {"const float", "table", 3000, centred},
        {"const float", "place", 1200, centred, 0.02},
        {"float", "y", 1200, output}},
       {{"int", "n", 60}},
       R"(
  if (t < n) y[b * n + t] = table[token[b] * n + t] * sqrt((float)n) + place[b * n + t];
)",
       {{{"* sqrt((float)n)", "/ rsqrt((float)n)"}},
        {{"if (t < n)", "for (int r = 0; r < 1 && t < n; ++r)"}}}},
      {"lookup",
       16,
       {{"const float", "edge", 40, rising, 1},
        {"const float", "x", 1000, positive},
        {"int", "bin", 1000, output}},
       {{"int", "n", 1000}},
       R"(
  if (i >= n) return;
  int count = 0;
  for (int j = 0; j < 40; ++j) {
    if (edge[j] < x[i]) count += 1;
  }
  bin[i] = count;
)",
       {{{"for (int j = 0; j < 40; ++j) {", "for (int o = 32; o > 0; o /= 2) {"},
         {"if (edge[j] < x[i]) count += 1", "if (count + o <= 40 && edge[count + o - 1] < x[i]) count += o"}},
        {{"if (edge[j] < x[i]) count += 1", "count += x[i] > edge[39 - j]"}}}},
      {"bias_relu_f16",
       16,
       {{"const half", "x", 1000, centred},
        {"const half", "bias", 50, centred, 0.3},
        {"half", "y", 1000, output}},
       {{"int", "n", 1000}, {"float", "gain", 1.3}},
       R"(
  if (i >= n) return;
  float v = gain * LOAD_HALF(x, i) + LOAD_HALF(bias, i % 50);
  STORE_HALF(y, i, fmax(v, 0.0f));
)",
       {{{"gain * LOAD_HALF(x, i) + LOAD_HALF(bias, i % 50)",
          "gain * (LOAD_HALF(x, i) + LOAD_HALF(bias, i % 50) / gain)"}},
        {{"fmax(v, 0.0f)", "0.5f * (v + fabs(v))"}}}},
  };
}

}  // namespace warpsmith::test
