// The uplink to Open MPI's mpirun and srun --mpi=pmix.
#include <pmix.h>

#include "common/files.h"
#include "common/redirect.h"
#include "common/shared_library.h"
#include "platform/modules.h"
#include "tuner/rendezvous/pmix_support.h"
#include "tuner/rendezvous/uplink.h"

namespace mpitune {
namespace {

int (*real_initialized)() = nullptr;
pmix_status_t (*real_finalize)(const pmix_info_t*, size_t) = nullptr;
bool mpi_has_asked = false;

// Open MPI 5 skips its own PMIx_Init, and never learns its rank, if PMIx is up already.
int initialized_but_for_the_first_time() { return std::exchange(mpi_has_asked, true) ? real_initialized() : 0; }

// It starts afresh if a session follows the end of the last one.
pmix_status_t finalize_until_next_session(const pmix_info_t* infos, size_t count) {
  mpi_has_asked = false;
  return real_finalize(infos, count);
}

class PmixNames : public NameServiceStore {
 public:
  PmixNames(const std::string& run, const SharedLibrary& library)
      : NameServiceStore(run, size_t{1} << 20U), library_(library) {}

 private:
  void publish(const std::string& name, const std::string& text) override {
    const pmix_info_t item = pmix_item(name, PMIX_STRING, text.c_str());
    if (MPITUNE_SYMBOL(library_, PMIx_Publish)(&item, 1) != PMIX_SUCCESS) {
      throw Error("the launcher refuses to publish a name");
    }
  }
  std::optional<std::string> look_up(const std::string& name) override {
    pmix_pdata_t found{};
    copy_name(found.key, name);
    if (MPITUNE_SYMBOL(library_, PMIx_Lookup)(&found, 1, nullptr, 0) != PMIX_SUCCESS ||
        found.value.type != PMIX_STRING) {
      return std::nullopt;
    }
    const std::unique_ptr<char, void (*)(void*)> text(found.value.data.string, free);
    return text.get();
  }

  const SharedLibrary& library_;
};

class PmixUplink : public Uplink {
 public:
  PmixUplink(Launcher& launcher, const std::string& path) : library_(path) {
    pmix_proc_t self{};
    if (const int status = MPITUNE_SYMBOL(library_, PMIx_Init)(&self, nullptr, 0); status != PMIX_SUCCESS) {
      throw Error(fmt::format("PMIx_Init failed with status {}", status));
    }
    launcher.locality = ask_for_locality(self);
    self.rank = PMIX_RANK_WILDCARD;
    pmix_value_t* size = nullptr;
    if (launcher.size == 0 &&
        MPITUNE_SYMBOL(library_, PMIx_Get)(&self, PMIX_JOB_SIZE, nullptr, 0, &size) == PMIX_SUCCESS) {
      launcher.size = static_cast<int>(size->data.uint32);
      free(size);
    }
    name_job(launcher);
    names_ = std::make_unique<PmixNames>(launcher.run, library_);
  }

  KeyValueStore& name_service() override { return *names_; }

  void hand_over() override {
    const ModuleFilter is_libmpi = [](std::string_view file) { return file.starts_with("libmpi.so"); };
    redirect_import(is_libmpi, "PMIx_Initialized", &initialized_but_for_the_first_time, real_initialized);
    redirect_import(is_libmpi, "PMIx_Finalize", &finalize_until_next_session, real_finalize);
  }

  void abort_job(int status) override { MPITUNE_SYMBOL(library_, PMIx_Abort)(status, "ended by mpitune", nullptr, 0); }

  // Dropping our reference any sooner breaks Open MPI 4's init, and sometimes Open MPI 5's.
  void release() override { MPITUNE_SYMBOL(library_, PMIx_Finalize)(nullptr, 0); }

 private:
  // It came with the job's data, if at all, so the launcher is not asked.
  [[nodiscard]] Variables ask_for_locality(const pmix_proc_t& self) const {
    const pmix_info_t optional = pmix_item(PMIX_OPTIONAL, PMIX_BOOL, true);
    Variables locality;
    for (const char* key : {PMIX_CPUSET, PMIX_LOCALITY_STRING}) {
      pmix_value_t* value = nullptr;
      if (MPITUNE_SYMBOL(library_, PMIx_Get)(&self, key, &optional, 1, &value) != PMIX_SUCCESS) continue;
      if (value->type == PMIX_STRING && value->data.string != nullptr) {
        locality[key] = value->data.string;
        free(value->data.string);
      }
      free(value);
    }
    return locality;
  }

  SharedLibrary library_;
  std::unique_ptr<PmixNames> names_;
};

}  // namespace

std::string own_pmix_library(const MpiIdentity& mpi) {
  if (std::string loaded = find_module(mpi.companions, "libpmix."); !loaded.empty()) return loaded;
  // Open MPI 4 reaches an external PMIx through a plug-in, which brings in the right copy as its dependency.
  const std::string libraries = folder_of(real_path(mpi.library));
  for (const auto& folder : {libraries + "/openmpi", libraries + "/openmpi/lib/openmpi3"}) {
    for (const auto& name : list_folder(folder)) {
      if (name.starts_with("mca_pmix_ext") && name.ends_with(".so")) return fmt::format("{}/{}", folder, name);
    }
  }
  return "";
}

std::unique_ptr<Uplink> connect_pmix(Launcher& launcher, const MpiIdentity& mpi) {
  const std::string path = own_pmix_library(mpi);
  // A second copy of PMIx would be a second client under the rank's identity, which breaks the job.
  if (path.empty()) throw Error("this MPI has PMIx built in");
  return std::make_unique<PmixUplink>(launcher, path);
}

}  // namespace mpitune
