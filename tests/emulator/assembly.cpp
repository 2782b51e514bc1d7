#include "emulator/assembly.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "emulator/machine.hpp"

namespace warpsmith::emulator {
namespace {

using Kind = Operand::Kind;

std::vector<std::string> words_of(std::string_view statement) {
  std::string spaced(statement);
  std::ranges::replace_if(spaced, [](char c) { return contains("{}[],|", {&c, 1}); }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty() && !word.ends_with(':')) words.emplace_back(word);
  }
  return words;
}

Word local_number(const std::string& name, std::vector<std::string>& locals) {
  if (std::ranges::count(locals, name) == 0) locals.push_back(name);
  return std::ranges::find(locals, name) - locals.begin();
}

Operand parse_operand(const std::string& word, std::vector<std::string>& locals) {
  if (word == "%%ctaid.x") return {Kind::block_index, 0};
  if (word[0] == '%') return {Kind::given, std::stoul(word.substr(1))};
  if (contains("-0123456789", word.substr(0, 1)))
    return {Kind::literal, static_cast<Word>(std::stol(word, nullptr, 0))};
  return {Kind::local, local_number(word, locals)};
}

Action action_of(std::string_view opcode) {
  for (const auto kind : {hopper_action, matrix_action, basic_action}) {
    if (Action action = kind(opcode)) return action;
  }
  fail(ErrorKind::unsupported, "the emulator has no '{}'", opcode);
}

}  // namespace

Word Call::operator[](std::size_t index) const {
  const Operand& operand = statement_->operands.at(index);
  if (operand.kind == Kind::given) return given_[operand.value] + operand.offset;
  if (operand.kind == Kind::local) return locals_.at(operand.value);
  return operand.kind == Kind::literal ? operand.value : thread.block->index;
}

void Call::set(std::size_t index, Word value) {
  const Operand& operand = statement_->operands.at(index);
  (operand.kind == Kind::given ? given_[operand.value] : locals_.at(operand.value)) = value;
}

void Call::run(const Statement& statement) {
  statement_ = &statement;
  if (statement.guard < 0 || (locals_.at(statement.guard) != 0) == statement.guard_value)
    statement.action(*this);
}

std::vector<Statement> parse_assembly(std::string_view text) {
  std::vector<Statement> statements;
  std::vector<std::string> locals;
  for (const std::string_view part : split(text, ';')) {
    const std::vector<std::string> words = words_of(part);
    if (words.empty() || words[0] == ".reg") continue;
    Statement statement;
    auto word = words.begin();
    if (word->starts_with('@')) {
      statement.guard_value = !word->starts_with("@!");
      statement.guard = static_cast<int>(local_number(word++->substr(statement.guard_value ? 1 : 2), locals));
    }
    if (const std::size_t at = word->find('%'); at != std::string::npos)
      statement.width_operand = std::stoi(word->substr(at + 1));
    statement.action = action_of(*word);
    while (++word != words.end()) {
      if (*word == "+") {
        statement.operands.back().offset = std::stoul(*++word);
      } else {
        statement.operands.push_back(parse_operand(*word, locals));
      }
    }
    statements.push_back(std::move(statement));
  }
  return statements;
}

}  // namespace warpsmith::emulator
