#include "coordinator/launch/ssh/host_file.h"

#include <gmock/gmock.h>

#include "tests/support/process.h"
#include "tests/support/scenes.h"

namespace tessera::test {
namespace {

using testing::HasSubstr;

// Returns "(user|name|port|thread_count)" for each host in `text`, or the error message.
std::string ParseHosts(const std::string& text) {
  const TempDirectory directory;
  directory.WriteFile("hosts.txt", text);
  const auto hosts = launch::ReadHostFile(directory / "hosts.txt");
  if (!hosts.ok()) return GetMessage(hosts.status());
  std::string fields;
  for (const launch::Host& host : *hosts) {
    fields += fmt::format("({}|{}|{}|{})", host.user, host.name, host.port, host.thread_count);
  }
  return fields;
}

TEST(HostFile, ParsesEveryLineFormat) {
  EXPECT_EQ(ParseHosts("oak\nann@elm.example:2222 threads=4\n10.0.0.7:22"),
            "(|oak|0|0)(ann|elm.example|2222|4)(|10.0.0.7|22|0)");
  EXPECT_EQ(ParseHosts("fd00::1\n[fd00::2]\nann@campus@[fe80::3%eth0]:22"),
            "(|fd00::1|0|0)(|fd00::2|0|0)(ann@campus|fe80::3%eth0|22|0)");
}

TEST(HostFile, IgnoresEncodingWhitespaceAndComments) {
  for (const char* text :
       {"oak\r\nelm threads=4\r\n", "\xEF\xBB\xBFoak\relm threads=4\r", "oak\nelm threads=4\nOak\n",
        "# Room 2\n\n  oak# by the door\n \t\nelm\t Threads = 4  # loud\n#ash\n",
        "oak\xC2\xA0\nelm\xC2\xA0threads=4",
        "# Salle à côté\noak\xA0# caf\xE9\nelm\u202Fthreads=4"}) {
    EXPECT_EQ(ParseHosts(text), "(|oak|0|0)(|elm|0|4)") << text;
  }
}

TEST(HostFile, RejectsSshOptionsAndShellMetacharacters) {
  for (const std::string line : {"-oProxyCommand=true", "-v@oak", "ann@-v", "[-v]:22", "oak;true",
                                 "$(true)", "`true`@oak", "oak'", "oak*", "@oak", "ann@", ":22"}) {
    EXPECT_THAT(ParseHosts("elm\n" + line), testing::ContainsRegex("hosts.txt:2: .* is not a "))
        << line;
  }
}

TEST(HostFile, ReportsErrorsWithLineNumbers) {
  EXPECT_THAT(ParseHosts("oak:65536"), HasSubstr("hosts.txt:1: expected a port"));
  EXPECT_THAT(ParseHosts("oak threads=0"),
              HasSubstr("hosts.txt:1: expected from 1 to 4096 threads"));
  EXPECT_THAT(ParseHosts("oak elm"), HasSubstr("hosts.txt:1: unexpected `elm`"));
  EXPECT_THAT(ParseHosts("oak threads=1\noak threads=2"),
              HasSubstr("hosts.txt:2: an earlier line"));
  EXPECT_THAT(ParseHosts("oak\nlab\u20131"),
              HasSubstr("hosts.txt:2: `lab\u20131` has an accent, a curly"));
  EXPECT_THAT(ParseHosts("# none yet\n"), HasSubstr("names no host"));
  EXPECT_THAT(ParseHosts(std::string("\xFF\xFEo\0", 4)), HasSubstr("UTF-16"));
}

TEST(HostFile, RenderFailsIfNoHostIsReachable) {
  const TempDirectory directory;
  directory.WriteFile("scene.gml", MakeSphereScene("ball.ppm"));
  directory.WriteFile("hosts.txt", "127.0.0.1:1\n");
  const ProcessResult result = RunCommand(directory, {"tessera", "render", "scene.gml", "--hosts",
                                                      "hosts.txt", "--listen", "127.0.0.1:0"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, testing::MatchesRegex("tessera: warning: 127.0.0.1:1: [^\n]*\n"
                                                "tessera: error: no host could start a worker\n"));
}

}  // namespace
}  // namespace tessera::test
