#include "tools/export/export.h"

#include "common/lines.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

TEST(Export, TheShellReadsAnyValueBack) {
  for (const std::string value : {"tcp;ofi_rxm", "^a,b", "it's $(false) `x` \"y\" \\ *", "~"}) {
    Strings lines;
    const std::string script =
        export_settings(ExportFormat::kSh, {{"A", value}, {"B", ""}}, {"a\necho b"}) + "printenv A B";
    run_reading_lines({{"/bin/sh", "-c", script}, {{"B", "1"}}},
                      [&](const std::string& line) { lines.push_back(line); });
    EXPECT_THAT(lines, ElementsAre(value));
  }
}

TEST(Export, ModuleFilesQuoteEveryValue) {
  const Variables settings = {{"A", "[x] $y \"z\""}, {"B", ""}};
  EXPECT_EQ(export_settings(ExportFormat::kTcl, settings, {}),
            "#%Module1.0\nsetenv A \"\\[x\\] \\$y \\\"z\\\"\"\nunsetenv B\n");
  EXPECT_EQ(export_settings(ExportFormat::kLmod, settings, {}),
            "setenv(\"A\", \"[x] $y \\\"z\\\"\")\nunsetenv(\"B\")\n");
}

TEST(Export, AnMcaFileSaysWhatItCannotHold) {
  EXPECT_EQ(export_settings(ExportFormat::kMca, {{"OMPI_MCA_pml", "ob1"}, {"UCX_TLS", "tcp"}}, {}),
            "pml = ob1\n# also needed, in the environment: export UCX_TLS=tcp\n");
}

}  // namespace
}  // namespace mpitune
