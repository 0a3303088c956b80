#include "common/gml/frontend/compiler.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "common/gml/vm/operators.h"
#include "common/gml/vm/optimizer.h"

namespace tessera::gml {
namespace {

// Returns the instruction for `name` if it is a boolean literal or an operator.
std::optional<Instruction> FindBuiltIn(std::string_view name) {
  if (name == "true" || name == "false") {
    return Instruction{.opcode = Opcode::kBoolean,
                       .operand = Value::FromBoolean(name == "true").bits()};
  }
  if (const std::optional<Opcode> op = FindOperator(name)) return Instruction{*op};
  return std::nullopt;
}

// Sets the operand of each call to 1 if only jumps and kReturn follow it, and otherwise to 0.
void MarkTailCalls(std::vector<Instruction>& code) {
  std::vector<bool> leads_to_return(code.size(), true);
  for (size_t i = code.size() - 1; i-- > 0;) {
    leads_to_return[i] = code[i].opcode == Opcode::kJump && leads_to_return[code[i].operand];
    if (code[i].opcode == Opcode::kApply || code[i].opcode == Opcode::kIf) {
      code[i].operand = leads_to_return[i + 1] ? 1 : 0;
    }
  }
}

class Compiler {
 public:
  Compiler(std::span<const Token> tokens, const SymbolTable& symbols, const SourceManager& sources,
           const CompileOptions& options, const FileResolver& resolve_file)
      : tokens_(tokens),
        symbols_(symbols),
        sources_(sources),
        options_(options),
        resolve_file_(resolve_file),
        bindings_(symbols.size()) {
    built_ins_.reserve(symbols.size());
    for (Symbol symbol = 0; symbol < symbols.size(); ++symbol) {
      built_ins_.push_back(FindBuiltIn(symbols[symbol]));
    }
  }

  absl::StatusOr<FunctionTable> CompileProgram() {
    OpenFunction(0);
    while (next_token_index_ < tokens_.size()) {
      RETURN_IF_ERROR(CompileToken(tokens_[next_token_index_++]));
    }
    EmitInstruction(Opcode::kReturn, 0);
    return std::move(functions_);
  }

 private:
  enum class ScopeKind : uint8_t { kFunction, kArray, kThenArm, kElseArm };
  struct Scope {
    ScopeKind scope_kind;
    uint32_t first_slot;
    size_t jump_index;  // for a branch arm, the index of the instruction that skips it
    std::vector<Symbol> bound_symbols;
  };
  struct FunctionState {
    uint32_t index;
    uint32_t next_slot = 0;
    std::vector<Symbol> captured_symbols;
  };
  struct Binding {
    uint32_t function_depth;
    VariableRef variable;
  };
  // Most names in a large program are bound only once.
  using Bindings = absl::InlinedVector<Binding, 1>;

  Function& current_function() { return functions_[open_functions_.back().index]; }
  int64_t GetNextInstructionIndex() { return std::ssize(current_function().code); }

  void EmitInstruction(Opcode op, SourceOffset source_offset, int64_t operand = 0) {
    current_function().code.push_back({op, source_offset, operand});
  }

  absl::Status MakeError(const Token& token, std::string_view message) const {
    return sources_.GetLocation(token.source_offset).MakeError(message);
  }

  absl::Status CompileToken(const Token& token) {
    switch (token.kind) {
      case TokenKind::kInteger:
        EmitInstruction(Opcode::kInteger, token.source_offset, token.value);
        break;
      case TokenKind::kReal:
        EmitInstruction(Opcode::kReal, token.source_offset, token.value);
        break;
      case TokenKind::kString:
        return CompileString(token);
      case TokenKind::kIdentifier:
      case TokenKind::kBinder:
        if (symbols_[token.value].starts_with('_')) {
          return MakeError(token, "expected a name to start with a letter, but found `_`");
        }
        return token.kind == TokenKind::kIdentifier ? CompileIdentifier(token)
                                                    : CompileBinder(token);
      case TokenKind::kOpenArray:
        EmitInstruction(Opcode::kBeginArray, token.source_offset);
        OpenScope(ScopeKind::kArray);
        break;
      case TokenKind::kOpenFunction:
        if (const Token* if_token = FindIfAfterTwoFunctions(token)) {
          EmitInstruction(Opcode::kBranch, if_token->source_offset);
          OpenScope(ScopeKind::kThenArm);
        } else {
          OpenFunction(token.source_offset);
        }
        break;
      default:
        CloseScope(token.source_offset);
    }
    return absl::OkStatus();
  }

  // Returns whether the token at `index` is the name of the operator `op`, and is not rebound.
  bool IsOperator(size_t index, Opcode op) const {
    if (index >= tokens_.size() || tokens_[index].kind != TokenKind::kIdentifier) return false;
    const std::optional<Instruction>& built_in = built_ins_[tokens_[index].value];
    return built_in && built_in->opcode == op && bindings_[tokens_[index].value].empty();
  }

  // Returns the file operation that starts with the string `token`, if any, and skips the rest of
  // it.
  std::optional<FileOperation> ConsumeFileOperation(const Token& token) {
    if (options_.contest_only) return std::nullopt;
    for (const Opcode op : {Opcode::kImage, Opcode::kModel}) {
      if (!IsOperator(next_token_index_, op)) continue;
      ++next_token_index_;
      return FileOperation{op, token, 0};
    }
    if (!IsOperator(next_token_index_ + 1, Opcode::kColumn) ||
        tokens_[next_token_index_].kind != TokenKind::kString) {
      return std::nullopt;
    }
    const auto column_name = static_cast<Symbol>(tokens_[next_token_index_].value);
    next_token_index_ += 2;
    return FileOperation{Opcode::kColumn, token, column_name};
  }

  // A file operation compiles as a whole, so that a job's files are known before it runs.
  absl::Status CompileString(const Token& token) {
    const std::optional<FileOperation> operation = ConsumeFileOperation(token);
    if (!operation) {
      EmitInstruction(Opcode::kString, token.source_offset, token.value);
      return absl::OkStatus();
    }
    const auto resolved = resolve_file_(*operation);
    if (!resolved.ok()) {
      return AddLocation(resolved.status(), sources_.GetLocation(token.source_offset));
    }
    if (const auto* const texture = std::get_if<const image::Texture*>(&*resolved)) {
      EmitInstruction(Opcode::kTexture, token.source_offset, std::bit_cast<int64_t>(*texture));
      return absl::OkStatus();
    }
    // The file is a variable of function 0, with a symbol that no name has.
    const uint32_t file_index = std::get<uint32_t>(*resolved);
    const Symbol symbol = symbols_.size() + file_index;
    if (symbol == bindings_.size()) bindings_.push_back({Binding{1, {true, file_index}}});
    return CompileVariable(symbol, token);
  }

  // Returns the `if` token if `first` starts `{ ... } { ... } if`, which compiles to a branch with
  // no closures. Otherwise returns null.
  const Token* FindIfAfterTwoFunctions(const Token& first) const {
    const size_t second_index = first.value + 1;
    if (second_index == tokens_.size() || tokens_[second_index].kind != TokenKind::kOpenFunction) {
      return nullptr;
    }
    const size_t if_index = tokens_[second_index].value + 1;
    if (if_index == tokens_.size() || tokens_[if_index].kind != TokenKind::kIdentifier) {
      return nullptr;
    }
    return symbols_[tokens_[if_index].value] == "if" ? &tokens_[if_index] : nullptr;
  }

  void OpenScope(ScopeKind scope_kind) {
    scopes_.push_back(
        {scope_kind, open_functions_.back().next_slot, current_function().code.size() - 1});
  }

  void OpenFunction(SourceOffset source_offset) {
    open_functions_.push_back({static_cast<uint32_t>(functions_.size())});
    functions_.push_back({.source_offset = source_offset,
                          .is_library = sources_.FindFile(source_offset).is_library});
    OpenScope(ScopeKind::kFunction);
  }

  void CloseScope(SourceOffset source_offset) {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const Symbol symbol : scope.bound_symbols) bindings_[symbol].pop_back();
    open_functions_.back().next_slot = scope.first_slot;

    switch (scope.scope_kind) {
      case ScopeKind::kArray:
        EmitInstruction(Opcode::kEndArray, source_offset);
        break;
      case ScopeKind::kThenArm:
        EmitInstruction(Opcode::kJump, source_offset);
        current_function().code[scope.jump_index].operand = GetNextInstructionIndex();
        OpenScope(ScopeKind::kElseArm);
        ++next_token_index_;  // the second `{`
        break;
      case ScopeKind::kElseArm:
        current_function().code[scope.jump_index].operand = GetNextInstructionIndex();
        ++next_token_index_;  // the `if`
        break;
      case ScopeKind::kFunction:
        CloseFunction(source_offset);
    }
  }

  void CloseFunction(SourceOffset source_offset) {
    EmitInstruction(Opcode::kReturn, source_offset);
    const uint32_t index = open_functions_.back().index;
    OptimizeFunction(functions_, index);
    MarkTailCalls(current_function().code);
    for (const Symbol symbol : open_functions_.back().captured_symbols) {
      bindings_[symbol].pop_back();
    }
    open_functions_.pop_back();
    EmitInstruction(Opcode::kClosure, functions_[index].source_offset, index);
  }

  absl::Status CompileBinder(const Token& token) {
    const auto symbol = static_cast<Symbol>(token.value);
    if (built_ins_[symbol] && !GetSignature(built_ins_[symbol]->opcode).is_extension) {
      return MakeError(token,
                       fmt::format("`{}` is built in, so it cannot be bound; choose another name",
                                   symbols_[symbol]));
    }
    // Closures capture by value, so a name that is rebound in the same scope can reuse its slot.
    Bindings& bindings = bindings_[symbol];
    if (bindings.empty() || bindings.back().function_depth != open_functions_.size() ||
        bindings.back().variable.is_captured ||
        bindings.back().variable.index < scopes_.back().first_slot) {
      const uint32_t slot = open_functions_.back().next_slot++;
      current_function().slot_count = std::max(current_function().slot_count, slot + 1);
      bindings.push_back({static_cast<uint32_t>(open_functions_.size()), {false, slot}});
      scopes_.back().bound_symbols.push_back(symbol);
    }
    EmitInstruction(Opcode::kBind, token.source_offset, bindings.back().variable.index);
    return absl::OkStatus();
  }

  absl::Status CompileIdentifier(const Token& token) {
    const auto symbol = static_cast<Symbol>(token.value);
    if (!bindings_[symbol].empty()) return CompileVariable(symbol, token);
    const Instruction instruction =
        built_ins_[symbol].value_or(Instruction{Opcode::kUnbound, 0, symbol});
    if (options_.contest_only && GetSignature(instruction.opcode).is_extension) {
      return MakeError(token,
                       fmt::format("`{}` is an extension, and not contest GML", symbols_[symbol]));
    }
    EmitInstruction(instruction.opcode, token.source_offset, instruction.operand);
    return absl::OkStatus();
  }

  absl::Status CompileVariable(Symbol symbol, const Token& token) {
    Bindings& bindings = bindings_[symbol];
    // Each function between the binding and this use must capture the value.
    for (uint32_t depth = bindings.back().function_depth; depth < open_functions_.size(); ++depth) {
      if (++capture_count_ > kMaxCaptures) {
        return AddLocation(
            ResourceExhaustedError("functions capture more than the limit of {} names in all",
                                   kMaxCaptures),
            sources_.GetLocation(token.source_offset));
      }
      std::vector<VariableRef>& captures = functions_[open_functions_[depth].index].captures;
      captures.push_back(bindings.back().variable);
      bindings.push_back({depth + 1, {true, static_cast<uint32_t>(captures.size() - 1)}});
      open_functions_[depth].captured_symbols.push_back(symbol);
    }
    const VariableRef variable = bindings.back().variable;
    EmitInstruction(variable.is_captured ? Opcode::kCaptured : Opcode::kLocal, token.source_offset,
                    variable.index);
    return absl::OkStatus();
  }

  std::span<const Token> tokens_;
  const SymbolTable& symbols_;
  const SourceManager& sources_;
  const CompileOptions& options_;
  const FileResolver& resolve_file_;
  // Both are indexed by Symbol. The innermost binding is last.
  std::vector<std::optional<Instruction>> built_ins_;
  std::vector<Bindings> bindings_;
  std::vector<Scope> scopes_;
  std::vector<FunctionState> open_functions_;
  FunctionTable functions_;
  size_t next_token_index_ = 0;
  size_t capture_count_ = 0;
};

}  // namespace

absl::StatusOr<FunctionTable> CompileTokens(std::span<const Token> tokens,
                                            const SymbolTable& symbols,
                                            const SourceManager& sources,
                                            const CompileOptions& options,
                                            const FileResolver& resolve_file) {
  return Compiler(tokens, symbols, sources, options, resolve_file).CompileProgram();
}

}  // namespace tessera::gml
