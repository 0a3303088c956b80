#include "common/gml/frontend/preprocessor.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <utility>

#include "common/text/encoding.h"

namespace tessera::gml {
namespace {

constexpr std::string_view kCppHint =
    "pipe the file through cpp: `cpp scene.gml | tessera render`, with `#pragma include "
    "\"std.ins\"` for the library";

class Preprocessor {
 public:
  Preprocessor(const CompileOptions& options, FileSystem& file_system, SourceManager& sources,
               SymbolTable& symbols)
      : options_(options), file_system_(file_system), sources_(sources), symbols_(symbols) {}

  absl::Status OpenSourceFile(const std::string& name) {
    const SourceFile*& file = files_by_name_[name];
    if (file == nullptr) {
      ASSIGN_OR_RETURN(std::string text, file_system_.ReadContents(name));
      file = &sources_.AddFile(name, std::move(text));
    }
    return text::IsUtf16(file->text) ? MakeError(file->start_offset, text::kNotUtf8Message)
                                     : PushFile(*file);
  }

  absl::Status PushDefinition(std::string define) {
    const size_t equals_index = define.find('=');
    if (equals_index == std::string::npos) {
      define += " 1";
    } else {
      define[equals_index] = ' ';
    }
    std::ranges::replace_if(define, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    return PushFile(sources_.AddFile("<command line>", "#define " + define));
  }

  absl::StatusOr<std::vector<Token>> ReadTokens() {
    while (!open_files_.empty()) {
      const Lexeme lexeme = lexer().Lex();
      if (lexeme.kind == TokenKind::kEndOfFile) {
        if (!conditions().empty()) {
          return MakeError(conditions().back().source_offset,
                           "expected an #endif for this condition");
        }
        open_files_.pop_back();
      } else if (lexeme.kind == TokenKind::kDirective) {
        RETURN_IF_ERROR(HandleDirective(lexeme.source_offset));
      } else if (!IsSkipping() || lexeme.kind == TokenKind::kUnterminatedComment) {
        ASSIGN_OR_RETURN(const Token token, ToToken(lexeme));
        RETURN_IF_ERROR(ExpandToken(token));
      }
    }
    return std::move(tokens_);
  }

 private:
  struct Condition {
    SourceOffset source_offset;
    bool in_skipped_text;
    bool is_true;
    bool has_else = false;
  };
  struct FileState {
    Lexer lexer;
    std::vector<Condition> conditions;
  };
  struct Macro {
    std::vector<Token> body;
    bool is_expanding = false;
  };

  Lexer& lexer() { return open_files_.back().lexer; }
  std::vector<Condition>& conditions() { return open_files_.back().conditions; }
  bool IsSkipping() {
    return !conditions().empty() &&
           (conditions().back().in_skipped_text || !conditions().back().is_true);
  }

  absl::Status MakeError(SourceOffset source_offset, std::string_view message) const {
    return sources_.GetLocation(source_offset).MakeError(message);
  }

  absl::Status PushFile(const SourceFile& file) {
    // The constant charges for empty files too, which bounds exponential fan-out of includes.
    bytes_read_ += file.text.size() + 64;
    if (bytes_read_ > kMaxSourceBytes) {
      return ResourceExhaustedError("the source text exceeds the limit of {} MiB",
                                    kMaxSourceBytes >> 20);
    }
    open_files_.push_back({Lexer(file)});
    return absl::OkStatus();
  }

  absl::Status MakeTokenLimitError(SourceOffset source_offset, std::string_view subject) const {
    return AddLocation(ResourceExhaustedError("{} the limit of {} million tokens", subject,
                                              kMaxTokens / 1'000'000),
                       sources_.GetLocation(source_offset));
  }

  absl::StatusOr<Token> ToToken(const Lexeme& lexeme) {
    if (++token_count_ > kMaxTokens) {
      return MakeTokenLimitError(lexeme.source_offset, "the program exceeds");
    }
    if (options_.contest_only) {
      if (const auto message = DiagnoseNonContestLexeme(lexeme)) {
        return MakeError(lexeme.source_offset, *message);
      }
    }
    const absl::string_view text(lexeme.text.data(), lexeme.text.size());
    Token token = {lexeme.kind, lexeme.source_offset};
    switch (lexeme.kind) {
      case TokenKind::kInteger:
        if (absl::SimpleAtoi(text, &token.value)) return token;
        return MakeError(lexeme.source_offset, "this integer does not fit in 64 bits");
      case TokenKind::kReal:
        if (double real = 0; absl::SimpleAtod(text, &real) && std::isfinite(real)) {
          token.value = std::bit_cast<int64_t>(real);
          return token;
        }
        return MakeError(lexeme.source_offset, "this real is too large for double precision");
      case TokenKind::kString:
      case TokenKind::kIdentifier:
      case TokenKind::kBinder:
        token.value = symbols_.Intern(lexeme.text);
        return token;
      case TokenKind::kInvalid:
      case TokenKind::kUnterminatedComment:
        return MakeError(lexeme.source_offset, DiagnoseInvalidLexeme(lexeme));
      default:
        return token;
    }
  }

  // Returns the macro that `token` names, or null. As in C, a macro is not expanded inside itself.
  Macro* FindMacro(const Token& token) {
    if (token.kind != TokenKind::kIdentifier && token.kind != TokenKind::kBinder) return nullptr;
    const auto entry = macros_.find(token.value);
    return entry == macros_.end() || entry->second.is_expanding ? nullptr : &entry->second;
  }

  absl::Status ExpandToken(const Token& source_token) {
    struct Expansion {
      Macro* macro;
      bool is_binder;
      size_t next_index = 0;
    };
    std::vector<Expansion> expansions;
    for (Token token = source_token;;) {
      if (Macro* macro = FindMacro(token)) {
        const bool is_binder = token.kind == TokenKind::kBinder;
        if (is_binder &&
            (macro->body.size() != 1 || macro->body[0].kind != TokenKind::kIdentifier)) {
          return MakeError(
              source_token.source_offset,
              fmt::format("`{}` is a macro, so it cannot be bound", symbols_[token.value]));
        }
        macro->is_expanding = true;
        expansions.push_back({macro, is_binder});
      } else {
        tokens_.push_back({token.kind, source_token.source_offset, token.value});
      }

      while (!expansions.empty() &&
             expansions.back().next_index == expansions.back().macro->body.size()) {
        expansions.back().macro->is_expanding = false;
        expansions.pop_back();
      }
      if (expansions.empty()) return absl::OkStatus();
      if (++token_count_ > kMaxTokens) {
        return MakeTokenLimitError(source_token.source_offset, "macro expansion exceeds");
      }
      Expansion& expansion = expansions.back();
      token = expansion.macro->body[expansion.next_index++];
      if (expansion.is_binder) token.kind = TokenKind::kBinder;
    }
  }

  absl::Status HandleDirective(SourceOffset source_offset) {
    const Lexeme keyword = lexer().LexOnLine();
    const std::string_view name = keyword.kind == TokenKind::kIdentifier ? keyword.text : "";
    if (name == "ifdef" || name == "ifndef" || (name == "if" && IsSkipping())) {
      return BeginCondition(source_offset, name == "ifdef");
    }
    if (name == "else" || name == "endif") return ContinueCondition(source_offset, name);
    if (name == "if" ||
        (name == "elif" && !(IsSkipping() && conditions().back().in_skipped_text))) {
      return MakeError(source_offset, fmt::format("#{} is not built in; {}", name, kCppHint));
    }
    if (IsSkipping() || keyword.kind == TokenKind::kEndOfLine) return SkipLine();
    if (name == "include") return HandleInclude();
    // cpp copies this form to its output, so it reaches the built-in std.ins.
    if (name == "pragma" && lexer().LexOnLine().text == "include") return HandleInclude();
    if (name == "define") return HandleDefine();
    if (name == "undef") {
      ASSIGN_OR_RETURN(const Token macro, ExpectToken(TokenKind::kIdentifier, "a macro name"));
      macros_.erase(macro.value);
      return ExpectEndOfLine();
    }
    if (keyword.kind == TokenKind::kInteger) return HandleLineMarker(source_offset, keyword);
    return MakeError(keyword.source_offset,
                     "expected include, define, undef, ifdef, ifndef, else or endif after `#`; "
                     "comments start with `%`");
  }

  absl::Status BeginCondition(SourceOffset source_offset, bool is_ifdef) {
    if (IsSkipping()) {
      conditions().push_back({source_offset, true, false});
      return SkipLine();
    }
    ASSIGN_OR_RETURN(const Token macro, ExpectToken(TokenKind::kIdentifier, "a macro name"));
    conditions().push_back({source_offset, false, macros_.contains(macro.value) == is_ifdef});
    return ExpectEndOfLine();
  }

  absl::Status ContinueCondition(SourceOffset source_offset, std::string_view name) {
    if (conditions().empty()) {
      return MakeError(source_offset, fmt::format("#{} has no #ifdef or #ifndef before it", name));
    }
    if (name == "endif") {
      conditions().pop_back();
    } else if (std::exchange(conditions().back().has_else, true)) {
      return MakeError(source_offset, "expected #endif, but found a second #else");
    } else {
      conditions().back().is_true = !conditions().back().is_true;
    }
    return SkipLine();
  }

  absl::Status HandleInclude() {
    ASSIGN_OR_RETURN(const Token file,
                     ExpectToken(TokenKind::kString, "a file name in double quotes"));
    RETURN_IF_ERROR(ExpectEndOfLine());
    if (open_files_.size() > kMaxIncludeDepth) {
      return AddLocation(
          ResourceExhaustedError(
              "the include depth exceeds the limit of {}; does a file include itself?",
              kMaxIncludeDepth),
          sources_.GetLocation(file.source_offset));
    }
    const std::string& includer = lexer().file().name;
    auto [entry, is_new] = resolved_includes_.try_emplace({&lexer().file(), file.value});
    if (resolved_includes_.size() > kMaxFileNames) {
      return AddLocation(
          ResourceExhaustedError("includes exceed the limit of {} file names", kMaxFileNames),
          sources_.GetLocation(file.source_offset));
    }
    if (is_new) {
      entry->second = file_system_.ResolveInclude(includer, std::string(symbols_[file.value]));
    }
    const absl::Status status =
        entry->second.ok() ? OpenSourceFile(*entry->second) : entry->second.status();
    const bool needs_location = !status.ok() && !GetLocation(status);
    return needs_location ? AddLocation(status, sources_.GetLocation(file.source_offset)) : status;
  }

  absl::Status HandleDefine() {
    ASSIGN_OR_RETURN(const Token name, ExpectToken(TokenKind::kIdentifier, "a macro name"));
    if (lexer().IsNextCharacter('(')) {
      return MakeError(name.source_offset,
                       fmt::format("macros with arguments are not built in; {}", kCppHint));
    }
    Macro macro;
    for (Lexeme lexeme; (lexeme = lexer().LexOnLine()).kind != TokenKind::kEndOfLine;) {
      ASSIGN_OR_RETURN(const Token token, ToToken(lexeme));
      macro.body.push_back(token);
    }
    macros_[name.value] = std::move(macro);
    return absl::OkStatus();
  }

  absl::Status HandleLineMarker(SourceOffset source_offset, const Lexeme& number) {
    ASSIGN_OR_RETURN(const Token line, ToToken(number));
    ASSIGN_OR_RETURN(const Token file,
                     ExpectToken(TokenKind::kString, "a file name in double quotes"));
    sources_.AddLineMarker(source_offset, std::string(symbols_[file.value]),
                           static_cast<int32_t>(line.value));
    return SkipLine();
  }

  absl::StatusOr<Token> ExpectToken(TokenKind kind, std::string_view description) {
    const Lexeme lexeme = lexer().LexOnLine();
    if (lexeme.kind == kind) return ToToken(lexeme);
    if (lexeme.kind == TokenKind::kInvalid) {
      return MakeError(lexeme.source_offset,
                       fmt::format("expected {} ({})", description, DiagnoseInvalidLexeme(lexeme)));
    }
    return MakeError(lexeme.source_offset, fmt::format("expected {}", description));
  }

  absl::Status ExpectEndOfLine() {
    return ExpectToken(TokenKind::kEndOfLine, "the end of the line").status();
  }

  absl::Status SkipLine() {
    for (Lexeme lexeme; (lexeme = lexer().LexOnLine()).kind != TokenKind::kEndOfLine;) {
      if (lexeme.kind == TokenKind::kUnterminatedComment) return ToToken(lexeme).status();
    }
    return absl::OkStatus();
  }

  const CompileOptions& options_;
  FileSystem& file_system_;
  SourceManager& sources_;
  SymbolTable& symbols_;
  absl::flat_hash_map<std::pair<const SourceFile*, Symbol>, absl::StatusOr<std::string>>
      resolved_includes_;
  absl::flat_hash_map<std::string, const SourceFile*> files_by_name_;
  absl::flat_hash_map<Symbol, Macro> macros_;
  std::vector<FileState> open_files_;
  std::vector<Token> tokens_;
  size_t bytes_read_ = 0;
  size_t token_count_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Token>> Preprocess(const std::string& main_file,
                                              const std::vector<std::string>& defines,
                                              const CompileOptions& options,
                                              FileSystem& file_system, SourceManager& sources,
                                              SymbolTable& symbols) {
  Preprocessor preprocessor(options, file_system, sources, symbols);
  RETURN_IF_ERROR(preprocessor.OpenSourceFile(main_file));
  // The file that is opened last is read first.
  for (const std::string& define : std::views::reverse(defines)) {
    RETURN_IF_ERROR(preprocessor.PushDefinition(define));
  }
  return preprocessor.ReadTokens();
}

}  // namespace tessera::gml
