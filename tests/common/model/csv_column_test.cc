#include "common/model/csv_column.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<double> ReadMasses(const std::string& text) {
  const auto values = model::ReadCsvColumn("a.csv", text, "mass kg");
  EXPECT_TRUE(values.ok()) << values.status() << "\n" << text;
  return values.value_or(std::vector<double>());
}

std::string GetError(const std::string& text) {
  return GetMessage(model::ReadCsvColumn("a.csv", text, "x").status());
}

TEST(CsvColumn, AcceptsEverySpelling) {
  for (const char* text : {
           "name,mass kg\na,1\nb,-2.5\nc,1234.5\n",
           "\uFEFFmass kg,name\r\n1.0,a\r\n-2.5,b\r\n1.2345e3,c",
           "name;mass kg\ra;1\rb;-2,5\rc;1.234,5\r",
           "name\tmass kg\n\t1\nb\t\u22122,5\nc\t1\u202F234,5\n",
           "\"name\",\"mass kg\"\n\"a, \"\"b\"\"\nc\",\"1\"\n5\" pipe, -2.5 \nc,\"1,234.5\"\n",
           "Mass kg\nRun 3; in kg\n\nname, MassKG ,z,\n,,\na,+1,0,\n\nb,-2.5,0\nc,1234.5,0\n,,\n",
           "sep=;\nname;mass kg\na;1\nb;-2.5\nc;1'234.5\n",
           "# mass kg,z\n1,0\n# a note\n-2.5,0\n1234.5,0\n",
           "mass kg\n1\n-2,5\n1234,5\n",
           "Mass Kg,mass kg\n0,1\n0,-2.5\n0,1234.5\n",
       }) {
    EXPECT_THAT(ReadMasses(text), ElementsAre(1, -2.5, 1234.5)) << text;
  }
  EXPECT_THAT(ReadMasses("mass kg\n"), testing::IsEmpty());
}

TEST(CsvColumn, ResolvesThreeDigitGroupsFromOtherCells) {
  EXPECT_THAT(ReadMasses("mass kg,z\n1.250,0\n"), ElementsAre(1.25));
  EXPECT_THAT(ReadMasses("mass kg;z\n1,250;0\n"), ElementsAre(1.25));
  EXPECT_THAT(ReadMasses("mass kg;z\n1.250;0\n0,5;0\n"), ElementsAre(1250, 0.5));
  EXPECT_THAT(ReadMasses("mass kg;z\n1.250;0.5\n"), ElementsAre(1.25));
  EXPECT_THAT(ReadMasses("mass kg,z\n\"1,250\",0.5\n"), ElementsAre(1250));
  EXPECT_THAT(GetError("x;z\n1.250;0\n"),
              HasSubstr("row 2, column 1 is \"1.250\", whose separator could mark either"));
  EXPECT_THAT(GetError("x,z\n\"1,250\",0\n"), HasSubstr("either decimals or thousands"));
}

TEST(CsvColumn, ReportsRowColumnAndCause) {
  EXPECT_EQ(GetError("title\n\ny,x\n1,2\n3,n/a\n"),
            "cannot read the column \"x\" of \"a.csv\": row 5, column 2 is \"n/a\", which is not a "
            "number");
  EXPECT_THAT(GetError("y,x\n1,\n"), HasSubstr("row 2, column 2 is empty"));
  EXPECT_THAT(GetError("y,x\na,1\nTotal:,1\n"), HasSubstr("row 3 is labeled as a total"));
  EXPECT_THAT(GetError("x\nnan\n"), HasSubstr("is not a number"));
  EXPECT_THAT(GetError("x\n1 2\n"), HasSubstr("is not a number"));
  EXPECT_THAT(GetError("x;y\n1.5;0\n1,5;0\n"),
              HasSubstr("row 2 has a decimal point, but row 3 has a decimal comma"));
  EXPECT_THAT(GetError("x,y\n1,5,2,5\n"),
              HasSubstr("row 2 has 4 cells, but the header in row 1 has 2"));
  EXPECT_THAT(GetError("x,y\n1,\"a\n2,b\n"), HasSubstr("row 2 opens a quote"));
  EXPECT_THAT(GetError("x,y,x\n1,2,3\n"), HasSubstr("columns 1 and 3 of row 1 both"));
  EXPECT_THAT(GetError("title\na;b\n1,5;2,5\n"), HasSubstr("row 2 has \"a\", \"b\""));
  EXPECT_THAT(GetError("\xFF\xFEx"), HasSubstr("UTF-16"));
  EXPECT_THAT(GetError(""), HasSubstr("no rows"));
}

}  // namespace
}  // namespace tessera::test
