#include "pmpi/binding/interception/python.h"

#include <dlfcn.h>

#include <map>

#include "common/files.h"
#include "common/redirect.h"
#include "common/text.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/state/gate.h"

namespace mpitune {
namespace {

constexpr Word kFirstPythonPlace = Word{1} << 53U;  // above all real addresses, and within a site's key
constexpr Word kLinesInFunction = 1U << 20U;
constexpr size_t kMostPythonFunctions = 512;

// The part of CPython's API that is needed, as it has been since 3.9. Objects are opaque.
struct PythonApi {
  void* (*own_state)();
  void* (*state_with_gil)();
  void* (*error_occurred)();
  void* (*frame)();
  void* (*frame_before)(void*);
  void* (*code_of)(void*);
  int (*line_of)(void*);
  int (*instruction_of)(void*);  // since 3.11
  void* (*attribute)(void*, const char*);
  const char* (*utf8)(void*);
  void (*clear_error)();
  void (*retain)(void*);
  void (*release)(void*);
  int (*stop_collecting)();  // since 3.10
  int (*start_collecting)();
  void* (*release_gil)();
};

// It is used only under the GIL.
struct PythonPlaces {
  struct Code {
    Word first_place;
    bool is_installed;  // part of a package or of Python itself, not of the user's program
  };
  std::map<void*, Code> by_code;
  std::map<std::pair<void*, int>, Word> by_instruction;
};

PythonApi python_api;
PythonPlaces* python_places = nullptr;
CodeRange* mpi4py_code = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local Word place_at_release = 0;

template <class Function>
bool find_in_python(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  return function != nullptr;
}

bool find_python_api() {
  PythonApi& api = python_api;
  if (!find_in_python(api.own_state, "PyGILState_GetThisThreadState")) return false;
  // A build without the GIL would let threads into the tables at once.
  if (dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") != nullptr) return false;
  find_in_python(api.instruction_of, "PyFrame_GetLasti");
  find_in_python(api.stop_collecting, "PyGC_Disable");
  find_in_python(api.start_collecting, "PyGC_Enable");
  return (find_in_python(api.state_with_gil, "PyThreadState_GetUnchecked") ||
          find_in_python(api.state_with_gil, "_PyThreadState_UncheckedGet")) &&
         find_in_python(api.error_occurred, "PyErr_Occurred") && find_in_python(api.frame, "PyEval_GetFrame") &&
         find_in_python(api.frame_before, "PyFrame_GetBack") && find_in_python(api.code_of, "PyFrame_GetCode") &&
         find_in_python(api.line_of, "PyFrame_GetLineNumber") &&
         find_in_python(api.attribute, "PyObject_GetAttrString") && find_in_python(api.utf8, "PyUnicode_AsUTF8") &&
         find_in_python(api.clear_error, "PyErr_Clear") && find_in_python(api.retain, "Py_IncRef") &&
         find_in_python(api.release, "Py_DecRef");
}

struct ReleaseObject {
  void operator()(void* object) const { python_api.release(object); }
};
using PythonObject = std::unique_ptr<void, ReleaseObject>;

std::string text_attribute(void* object, const char* name) {
  const PythonObject value(python_api.attribute(object, name));
  const char* const text = value ? python_api.utf8(value.get()) : nullptr;
  if (text == nullptr) python_api.clear_error();
  return text != nullptr ? text : "?";
}

// Null once the table is full.
const PythonPlaces::Code* describe_code(void* code) {
  auto& known = python_places->by_code;
  if (const auto found = known.find(code); found != known.end()) return &found->second;
  if (known.size() == kMostPythonFunctions) return nullptr;
  const std::string file = text_attribute(code, "co_filename");
  const Word first = kFirstPythonPlace + known.size() * kLinesInFunction;
  add_code_range({fmt::format("{}{}:{}", CodeAddress::kPython, text_attribute(code, "co_name"), file), first, first,
                  first + kLinesInFunction});
  python_api.retain(code);  // so that no other takes its address
  const bool is_installed =
      contains(file, "-packages/") || contains(file, "/lib/python") || file.starts_with("<frozen");
  return &(known[code] = {first, is_installed});
}

// Like a return address, it lies one past the place of the call. Finding a line is slow in a long function.
Word place_in(void* frame, void* code, Word first_place) {
  const auto find = [&] { return first_place + static_cast<Word>(python_api.line_of(frame) + 1) % kLinesInFunction; };
  if (python_api.instruction_of == nullptr) return find();
  Word& place = python_places->by_instruction[{code, python_api.instruction_of(frame)}];
  return place != 0 ? place : place = find();
}

// The innermost line of the user's own, or else the innermost of all.
Word read_python_place() {
  constexpr int kMostFrames = 16;
  void* const current = python_api.frame();
  if (current != nullptr) python_api.retain(current);
  PythonObject frame(current);
  Word innermost = 0;
  for (int depth = 0; frame && depth < kMostFrames; ++depth, frame.reset(python_api.frame_before(frame.get()))) {
    const PythonObject code(python_api.code_of(frame.get()));
    const PythonPlaces::Code* const known = describe_code(code.get());
    if (known == nullptr) break;
    if (!known->is_installed) return place_in(frame.get(), code.get(), known->first_place);
    if (innermost == 0) innermost = place_in(frame.get(), code.get(), known->first_place);
  }
  return innermost;
}

void* release_gil_after_reading_place() {
  place_at_release = is_watching() ? python_place_now() : 0;
  return python_api.release_gil();
}

bool is_mpi4py_module(std::string_view file) { return file.starts_with("MPI.") && file.ends_with(".so"); }

}  // namespace

void follow_python() {
  if (!find_python_api()) return;
  python_places = new PythonPlaces;
  for (const CodeRange& range : map_code()) {
    if (!is_mpi4py_module(base_name(range.module))) continue;
    mpi4py_code = new CodeRange(range);
    return redirect_import(is_mpi4py_module, "PyEval_SaveThread", release_gil_after_reading_place,
                           python_api.release_gil);
  }
}

bool runs_python() { return python_places != nullptr; }
bool uses_mpi4py() { return mpi4py_code != nullptr; }
bool is_python_place(Word address) { return address >= kFirstPythonPlace; }

Word python_place_now() {
  if (!runs_python()) return 0;
  void* const state = python_api.own_state();  // null once the interpreter has finished
  if (state == nullptr || state != python_api.state_with_gil() || python_api.error_occurred() != nullptr) return 0;
  // Making a frame's object could start the garbage collector, and with it the program's own code.
  const bool collects = python_api.stop_collecting != nullptr && python_api.stop_collecting() != 0;
  Word place = 0;
  try {
    place = read_python_place();
  } catch (const std::exception&) {
    // Out of memory: the call keeps its native address.
  }
  if (collects) python_api.start_collecting();
  return place;
}

const void* python_origin(const void* caller) {
  if (!uses_mpi4py() || word_of(caller) < mpi4py_code->first || word_of(caller) >= mpi4py_code->end) return caller;
  void* const state = python_api.own_state();
  const Word place = state == nullptr                       ? 0
                     : state == python_api.state_with_gil() ? python_place_now()
                                                            : place_at_release;
  return place != 0 ? from_word<const void*>(place) : caller;
}

}  // namespace mpitune
