#include "daemon/diagnosis/known_hangs.h"

#include <set>

#include "common/environment.h"

namespace mpitune {
namespace {

struct KnownHang {
  enum Where {
    kHeld,           // some thread is held in one of `calls`
    kHeldByAbsence,  // the same, while some other rank is not in that call
    kOutside,        // a rank that the finding names is outside MPI
  };
  Where where;
  Strings calls;  // the start of a name
  Strings signs;  // the start of a module's or a function's name in that thread's stack; none for any stack
  const char* what;
  // The first is given that the job has not followed, and whose variable its MPI has.
  Strings remedies;
  bool holds_in_a_deadlock = false;
};

// The first row that fits decides.
const std::vector<KnownHang>& known_hangs() {
  static const std::vector<KnownHang> known = {
      {KnownHang::kHeldByAbsence,
       {"MPI_Finalize"},
       {"MPI.cpython", "python", "libpython"},
       "after an exception or sys.exit, mpi4py waits in MPI_Finalize for the other ranks",
       {"read that rank's traceback; start with `python -m mpi4py SCRIPT`, which ends the job on an exception"},
       true},
      {KnownHang::kHeld,
       {"MPI_Comm_spawn"},
       {},
       "the spawned processes have not started, or have not called MPI_Init",
       {"spawn only a program that calls MPI_Init of the same MPI, and leave free slots for it"}},
      {KnownHang::kHeld,
       {"MPI_Comm_accept", "MPI_Comm_connect", "MPI_Comm_join", "MPI_Lookup_name"},
       {},
       "the other job has not come",
       {"check that it runs, and that both jobs have the same port and name server (ompi-server, hydra_nameserver)"}},
      {KnownHang::kHeld,
       {"MPI_File_"},
       {"fcntl", "__fcntl", "__libc_fcntl", "flock", "ADIOI_GEN_SetLock"},
       "the file system does not grant a lock",
       {"export OMPI_MCA_fs_ufs_lock_algorithm=1",
        "mount the file system with working locks (Lustre: flock; NFS: lockd), or write to another"}},
      {KnownHang::kHeld,
       {"MPI_File_"},
       {"sem_wait", "__new_sem_wait", "mca_sharedfp"},
       "the shared file pointer waits for a semaphore that a killed job has left",
       {"export OMPI_MCA_sharedfp=^sm", "remove /dev/shm/sem.OMPIO*"}},
      {KnownHang::kHeldByAbsence,
       {"MPI_File_open", "MPI_File_close", "MPI_File_set_", "MPI_File_sync", "MPI_File_read_all", "MPI_File_write_all",
        "MPI_File_read_at_all", "MPI_File_write_at_all", "MPI_File_read_ordered", "MPI_File_write_ordered"},
       {},
       "this call is collective, and not all ranks have made it",
       {"make the call on every rank of the file's communicator, or open the file on MPI_COMM_SELF"}},
      {KnownHang::kHeld,
       {"MPI_File_"},
       {},
       "the file system does not answer, or the file is a pipe",
       {"check the file and its mount on the named hosts, with `stat FILE`"}},
      {KnownHang::kHeldByAbsence,
       {"MPI_Win_lock", "MPI_Win_unlock", "MPI_Win_flush", "MPI_Get", "MPI_Fetch_and_op", "MPI_Compare_and_swap"},
       {},
       "the target holds the lock, or is outside MPI where this transport needs its help",
       {"export MPIR_CVAR_ASYNC_PROGRESS=1", "export I_MPI_ASYNC_PROGRESS=1",
        "have the target unlock the window, or call MPI_Iprobe now and then"}},
      {KnownHang::kOutside,
       {},
       {"read", "__read", "__libc_read", "__GI___libc_read", "_IO_file_underflow"},
       "that rank waits for input",
       {"give the job its input (< FILE), and read stdin on rank 0 alone"}},
      {KnownHang::kOutside,
       {},
       {"wait4", "waitpid", "__wait4", "__GI___wait4", "do_system", "pclose"},
       "that rank waits for a process that it has started",
       {"look at its children with `pstree -p`; a child that is an MPI program must not inherit the job's variables"}},
      {KnownHang::kOutside,
       {},
       {"flock", "lockf", "fcntl", "__fcntl", "__libc_fcntl"},
       "that rank waits for a file lock",
       {"see who holds it with `lslocks`; for HDF5, export HDF5_USE_FILE_LOCKING=FALSE"}},
      {KnownHang::kOutside,
       {},
       {"getaddrinfo", "gethostbyname", "libnss_", "libresolv"},
       "that rank waits for a host name look-up",
       {"put the name in /etc/hosts"}}};
  return known;
}

bool fits(const KnownHang& hang, const ThreadView& thread, const JobView& job, const std::set<int>& named) {
  const bool is_there = hang.where == KnownHang::kOutside
                            ? thread.call.empty() && named.contains(thread.rank)
                            : job.is_held(thread) && any(hang.calls, [&](const std::string& call) {
                                return thread.call.starts_with(call);
                              });
  return is_there && (hang.signs.empty() ||
                      any(thread.call_stack().frames, [&](const Frame& frame) { return frame.shows(hang.signs); }));
}

bool suits(const std::string& remedy, const MpiIdentity& mpi) {
  if (remedy.starts_with("export OMPI_")) return mpi.is_open_mpi();
  if (remedy.starts_with("export I_MPI_")) return mpi.family == MpiFamily::kIntel;
  return !remedy.starts_with("export MPIR_") || (!mpi.is_open_mpi() && mpi.family != MpiFamily::kIntel);
}

}  // namespace

void fit_remedy(Finding& finding, const JobView& job, bool is_proven) {
  const std::set<int> named(finding.ranks.begin(), finding.ranks.end());
  for (const KnownHang& hang : known_hangs()) {
    if (is_proven && !hang.holds_in_a_deadlock) continue;
    const auto thread = std::find_if(job.threads.begin(), job.threads.end(),
                                     [&](const ThreadView& one) { return fits(hang, one, job, named); });
    if (thread == job.threads.end()) continue;
    if (hang.where == KnownHang::kHeldByAbsence &&
        all(job.threads, [&](const ThreadView& other) { return other.call == thread->call; }))
      continue;
    finding.evidence.insert(finding.evidence.begin(),
                            fmt::format("likely cause, by rank {}: {}", thread->rank, hang.what));
    finding.remedy = *std::find_if(hang.remedies.begin(), hang.remedies.end() - 1, [&](const std::string& remedy) {
      return suits(remedy, job.mpi) && !is_followed(remedy, job.settings);
    });
    return;
  }
}

Variables settings_that_remedies_name(const Variables& environment) {
  Variables settings;
  for (const auto& [name, value] : environment) {
    if (starts_with_any(name, {"HWLOC_COMPONENTS", "OMPI_MCA_fs_", "OMPI_MCA_sharedfp", "OMPI_MCA_pml", "OMPI_MCA_mtl",
                               "OMPI_MCA_btl", "OMPI_MCA_coll", "MPIR_CVAR_ENABLE_", "FI_PROVIDER", "UCX_TLS"}) ||
        name.ends_with("_ASYNC_PROGRESS"))
      settings[name] = value;
  }
  return settings;
}

bool is_followed(const std::string& remedy, const Variables& settings) {
  const Strings words = split(remedy.substr(0, remedy.find('#')), " ");
  return words.size() > 1 && words[0] == "export" &&
         std::all_of(words.begin() + 1, words.end(), [&](std::string assignment) {
           std::erase(assignment, '\'');
           const std::string name = assignment.substr(0, assignment.find('='));
           return settings.contains(name) && assignment == name + "=" + settings.at(name);
         });
}

}  // namespace mpitune
