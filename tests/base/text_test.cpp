#include "base/arithmetic.hpp"
#include "base/element_type.hpp"
#include "base/hash.hpp"
#include "base/precision.hpp"
#include "base/text/csv.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Strings, MatchLiteralValues) {
  EXPECT_EQ(to_lower("aB-C"), "ab-c");
  EXPECT_EQ(trim("\t a b\r\n"), "a b");
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_EQ(join({"a", "b"}, ", "), "a, b");
  EXPECT_EQ(parse_integer("+12"), 12);
  for (const char* text : {"", "1x", "+-1", "1.0", "9223372036854775808"})
    EXPECT_FALSE(parse_integer(text)) << text;
  EXPECT_EQ(parse_real("-1.5e2"), -150.0);
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
}

TEST(Base, SmallHelpersMatchLiteralValues) {
  EXPECT_EQ(ceil_div(9, 4), 3);
  EXPECT_EQ(round_up(8, 4), 8);
  EXPECT_EQ(parse_element_type("FP16"), ElementType::f16);
  EXPECT_FALSE(parse_element_type("f17"));
  EXPECT_EQ(size_bytes(tf32), 4);
  EXPECT_EQ(parse_input_type("XF32"), tf32);
  EXPECT_NE(parse_input_type("float"), tf32);
  EXPECT_EQ(content_hash(""), "99aa06d3014798d86001c324468d497f");
  EXPECT_EQ(Error(ErrorKind::failed, "").exit_code(), 1);
  EXPECT_EQ(Error(ErrorKind::bad_input, "").exit_code(), 2);
  EXPECT_EQ(Error(ErrorKind::missing, "").exit_code(), 3);
}

TEST(TextInput, DecodesEncodingsAndLineEnds) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx\r\n\xEF\xBB\xBFy\rz", "f"), "x\ny\nz");
  EXPECT_EQ(decode_text("\xFF\xFEx\0\xB5\0\x3D\xD8\x00\xDE\r\0\n\0"s, "f"), "x\u00B5\U0001F600\n");
  EXPECT_EQ(decode_text("\xFE\xFF\0x"s, "f"), "x");
  EXPECT_EQ(decode_text("x\n\0\0"s, "f"), "x\n");
  const auto complaint = [](const std::string& bytes) {
    return test::error_of(ErrorKind::bad_input, [&] { decode_text(bytes, "f"); });
  };
  EXPECT_THAT(complaint("x\0y\0"s), HasSubstr("UTF-16 with a byte order mark"));
  EXPECT_THAT(complaint("PK\3\4\0\0x"s), HasSubstr("not text"));
  EXPECT_THAT(complaint("\xFF\xFEx\0y"s), HasSubstr("damaged UTF-16 from byte 4"));
}

TEST(Csv, ReadsQuotesAndCountsLines) {
  CsvReader reader(" a ,\"b,\"\"c\"\"\nd\",\n,,\n# note\n\"open,e\nf", ',');
  EXPECT_THAT(reader.next().value().cells, ElementsAre("a", "b,\"c\"\nd", ""));
  EXPECT_THAT(reader.next().value(), testing::FieldsAre(5, "\"open,e", ElementsAre("\"open", "e")));
  EXPECT_THAT(reader.next().value().cells, ElementsAre("f"));
  EXPECT_FALSE(reader.next());
}

TEST(Csv, ReadsOnlyUnambiguousIntegers) {
  for (const char* cell : {"1024", "1,024", "1 024", "1'024", "1024.0", "1,024.00", "'1024"}) {
    EXPECT_EQ(parse_spreadsheet_integer(cell), 1024) << cell;
  }
  EXPECT_EQ(parse_spreadsheet_integer("1.024", ','), 1024);
  EXPECT_EQ(parse_spreadsheet_integer("1\u00A0024,0"), 1024);
  for (const char* cell : {"1 0 2 4", "1.000", "1.024", "1.02E+03", "10,24", "1024.5", ""}) {
    EXPECT_FALSE(parse_spreadsheet_integer(cell)) << cell;
  }
}

TEST(Printable, ShowsWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("\u00B5s\x1b[2J\n\xFF\xC2\x9B"), "\u00B5s\\x1b[2J\\x0a\\xff\\xc2\\x9b");
  EXPECT_EQ(excerpt("\u00B5\u00B5cdefg", 5), "\u00B5\u00B5...");
  EXPECT_EQ(display_width("\u00B5s"), 2U);
}

}  // namespace
}  // namespace warpsmith
