#include "tests/worker/shader/random_function.h"

#include <vector>

#include "tests/support/random.h"

namespace tessera::test {
namespace {

// The productions of one nonterminal. Each capital letter is a nonterminal for code that pushes a
// real (R), an integer (I), a Boolean (B), a point (P), an array of three reals (A), or a function
// from real to real (F).
struct Productions {
  std::vector<std::string> terminal;
  std::vector<std::string> infallible;
  std::vector<std::string> fallible;
};

Productions GetProductions(char nonterminal) {
  switch (nonterminal) {
    case 'R':
      return {
          {"u", "v", "u", "v", "k", "0.25", "-3.5", "400.0"},
          {"R R addf",
           "R R subf",
           "R R mulf",
           "R R divf",
           "R negf",
           "R frac",
           "R clampf",
           "R 360.0 mulf sin",
           "R 1e15 mulf cos",
           "R frac asin",
           "R acos",
           "R /x x x mulf sqrt",
           "I real",
           "P getx",
           "P gety",
           "P getz",
           "B { R } { R } if",
           "R F apply",
           "R /u R",
           "A I 3 modi 3 addi 3 modi get",
           "R R B { /a /b a b } { } if subf",
           "[ A A ] B { 0 } { 1 } if get 1 get",
           "R 3 { /go /n /x n 0 eqi { x } { x F apply n 1 subi go go apply } if } /g g g apply",
           "R clampf { /go /x 1.0 x lessf { x } { x 0.3 addf go go apply } if } /g g g apply",
           "R clampf { /h /x 1.0 x lessf { x } { x 0.4 addf h h apply x mulf } if } /g g g apply",
           "R R powf",
           "R 3.0 powf",
           "R expf",
           "R logf",
           "R R atan2",
           "P noise",
           "time",
           "B { 1 } { 2.0 } if /either R"},
          {"R sqrt", "A I get", "B { missing } { R } if", "B { 1 } { R } if"}};
    case 'I':
      return {{"face", "m", "0", "2", "-7", "6364136223846793005"},
              {"I I addi", "I I subi", "I I muli", "I negi", "R 9.0 mulf floor", "R 9.0 mulf floor",
               "I -3 divi", "I 5 modi", "I I 2 muli 1 addi divi", "B { I } { I } if",
               "[ B { 1 2 } { 3 } if ] length", "[ 4 5 6 ] B { 2 } { 0 } if get"},
              {"I I divi", "I I modi"}};
    case 'B':
      return {{"u v lessf", "v 0.5 lessf", "true", "face 2 lessi"},
              {"R R lessf", "R R eqf", "I I lessi", "I I eqi", "B { B } { false } if",
               "[ true false ] B { 1 } { 0 } if get"}};
    case 'P':
      return {{"u v k point"},
              {"R R R point", "R R R point", "B { one } { two } if R R texel", "B { P } { P } if",
               "[ P P ] B { 1 } { 0 } if get"}};
    case 'A':
      return {{"[ 0.1 0.2 0.3 ]", "[ u k v ]"}, {"[ R R R ]", "B { A } { A } if"}};
    default:
      return {{"{ }", "{ k addf }"},
              {"{ /v R }", "R /c { c mulf }", "B { F } { F } if",
               "[ F F F ] I 3 modi 3 addi 3 modi get", "F /f F /g { B f g if }"}};
  }
}

std::string ExpandPattern(const std::string& pattern, int depth, bool may_fail) {
  std::string text;
  for (const char letter : pattern) {
    if (letter < 'A' || letter > 'Z') {
      text += letter;
      continue;
    }
    const Productions productions = GetProductions(letter);
    std::vector<std::string> choices =
        depth == 0 || GenerateInt(0, 5) == 0 ? productions.terminal : productions.infallible;
    if (may_fail && depth > 0)
      choices.insert(choices.end(), productions.fallible.begin(), productions.fallible.end());
    text += ExpandPattern(choices[GenerateInt(0, static_cast<int>(choices.size()) - 1)],
                          std::max(depth - 1, 0), may_fail);
  }
  return text;
}

}  // namespace

std::string MakeRandomShader(bool may_fail) {
  return ExpandPattern("{ /v /u /face P R R R }", GenerateInt(1, 4), may_fail);
}

}  // namespace tessera::test
