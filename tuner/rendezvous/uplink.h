// A rank's connection to its launcher, borrowed before the MPI uses it.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "platform/launcher.h"
#include "platform/mpi_identity.h"
#include "tuner/rendezvous/key_value_store.h"

namespace mpitune {

class Uplink {
 public:
  Uplink() = default;
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  virtual ~Uplink() = default;

  // The launcher's name service. It may refuse every post, and must not be used after hand_over.
  virtual KeyValueStore& name_service() = 0;
  // The same, with keys that a job shares with those that it spawns. Null if the launcher does not tell which they are.
  virtual KeyValueStore* store_of_all_jobs() { return nullptr; }
  // Makes the connection look unused to the MPI's init.
  virtual void hand_over() = 0;
  // Asks the launcher to end the job with this status. Any thread may call it, at any time.
  virtual void abort_job(int status) = 0;
  // To be called after PMPI_Finalize.
  virtual void release() {}
  // In its place if the MPI has never started. A launcher fails a job in which a rank has spoken and not said goodbye.
  virtual void leave_unused() { release(); }
};

enum class Protocol { kNone, kPmi1, kPmix };

// Each of them chooses the MPICH family's protocol.
inline constexpr std::array kPmiVersionVariables = {"MPIR_CVAR_PMI_VERSION", "MPIR_PARAM_PMI_VERSION",
                                                    "MPICH_PMI_VERSION", "MVP_PMI_VERSION", "PMI_VERSION"};

// What the MPI speaks as it was built, and so what its trials need. kNone if mpitune cannot serve that.
Protocol native_protocol(const MpiIdentity& mpi);
// Only then can mpitune tell that the MPI will not mind if it has spoken to the launcher first.
bool has_known_pmi_client(const MpiIdentity& mpi);
// The protocol that both the launcher and the MPI speak, if mpitune can safely speak it first.
Protocol shared_protocol(const Launcher& launcher, const MpiIdentity& mpi, const Variables& environment);
// Whether the MPI may reach the launcher by a protocol that mpitune leaves alone.
bool may_speak_otherwise(const Launcher& launcher, const MpiIdentity& mpi);
// srun --mpi=pmix and Flux have none. Every rank gets the same answer.
bool has_name_service(Uplink& uplink, const Launcher& launcher);
// Both may correct the launcher's size and its names for the job. The second fills in the locality.
std::unique_ptr<Uplink> connect_pmi1(Launcher& launcher, double timeout);
std::unique_ptr<Uplink> connect_pmix(Launcher& launcher, const MpiIdentity& mpi);

}  // namespace mpitune
