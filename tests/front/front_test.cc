// The real libmpitune.so between this program and a fake MPI.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <thread>

#include "tests/front/fakes.h"

namespace mpitune {
namespace {

namespace fs = std::filesystem;

// Above 32 bits, so that an argument which is cut short shows.
constexpr Word kFirstWord = Word{0x5a} << 48U;

template <class Signature>
struct Caller;

template <class... Words>
struct Caller<int(Words...)> {
  static constexpr size_t kWords = sizeof...(Words);

  static int call(void* function) {
    std::array<Word, kWords> words{};
    std::iota(words.begin(), words.end(), kFirstWord);
    return std::apply(reinterpret_cast<int (*)(Words...)>(function), words);
  }
};

struct Export {
  int number;
  const char* name;
  size_t words;
  int (*call)(void*);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are a list in parentheses already
#define MPITUNE_ROW(number, name, role, parameters, arguments) \
  Export{number, #name, Caller<int parameters>::kWords, Caller<int parameters>::call},
constexpr std::array<Export, id::kCount> kExports = {MPITUNE_FUNCTIONS(MPITUNE_ROW)};
// NOLINTEND(bugprone-macro-parentheses)

// Each test loads a copy of its own, whose slots are not yet filled.
class Front : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    fs::create_directory(folder_ + "/mpitune");
    fs::copy_file(FAKE_BINDING, binding());
    fs::copy_file(FRONT, folder_ + "/libmpitune.so");
    front_ = dlopen((folder_ + "/libmpitune.so").c_str(), RTLD_NOW);
    ASSERT_NE(front_, nullptr) << dlerror();
  }

  void TearDown() override {
    if (front_ != nullptr) dlclose(front_);
    fs::remove_all(folder_);
  }

  [[nodiscard]] std::string binding() const { return folder_ + "/mpitune/binding-mpich.so"; }
  [[nodiscard]] int call(const Export& function) const { return function.call(dlsym(front_, function.name)); }

  void expect_forwarded(const Export& function) const {
    std::vector<Word> words(function.words);
    std::iota(words.begin(), words.end(), kFirstWord);
    EXPECT_EQ(call(function), function.number) << function.name;
    EXPECT_EQ(last_fake_call().words, words) << function.name;
  }

 private:
  std::string folder_ = fs::temp_directory_path() / "front.XXXXXX";
  void* front_ = nullptr;
};

const Export& widest() { return *std::ranges::max_element(kExports, {}, &Export::words); }

TEST_F(Front, TheFirstCallKeepsArgumentsThatAreOnTheStack) {
  ASSERT_GT(widest().words, 8U);
  expect_forwarded(widest());
}

TEST_F(Front, ABindingGetsWhatItWrapsAndTheMpiAllElse) {
  EXPECT_EQ(call(kExports[id::MPI_Finalize]), kFromFakeBinding);
  for (const auto& function : kExports) {
    if (function.number != id::MPI_Finalize) expect_forwarded(function);
  }
}

TEST_F(Front, WithoutItsBindingItSaysSoOnceAndForwards) {
  fs::remove(binding());
  testing::internal::CaptureStderr();
  expect_forwarded(kExports[id::MPI_Init]);
  expect_forwarded(kExports[id::MPI_Finalize]);
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(said.starts_with("mpitune: note[feature-off]") && std::ranges::count(said, '\n') == 1) << said;
}

TEST_F(Front, TheMpiSeesTheProgramAsItsCaller) {
  Dl_info caller{};
  Dl_info program{};
  expect_forwarded(kExports[id::MPI_Barrier]);
  expect_forwarded(kExports[id::MPI_Barrier]);
  dladdr(last_fake_call().caller, &caller);
  dladdr(&kExports, &program);
  EXPECT_EQ(caller.dli_fbase, program.dli_fbase) << caller.dli_fname;
}

TEST_F(Front, ThreadsMayRaceToTheFirstCall) {
  std::array<std::jthread, 4> threads;
  for (auto& thread : threads) thread = std::jthread([this] { expect_forwarded(widest()); });
}

}  // namespace
}  // namespace mpitune
