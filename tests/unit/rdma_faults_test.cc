// Faults that users report on RDMA clusters. A model of each stands in for the hardware, and the real search
// works round it.
#include "tests/unit/support.h"
#include "tuner/policy/search.h"

namespace mpitune {
namespace {

class FaultyCluster : public TrialRunner {
 public:
  // The step at which a job with these variables hangs, if it does.
  using Fault = std::function<std::optional<Step>(const Variables&)>;

  FaultyCluster(MpiFamily family, std::optional<Fabric> fabric, Fault fault)
      : situation_(make_situation(family, 2)), fault_(std::move(fault)) {
    for (auto& host : situation_.hosts) {
      if (fabric) host.rdma = {{"hca0", 1, *fabric, true}};
    }
  }

  Trial run_trial(const Candidate& candidate, const TrialLimits& limits) override {
    Trial trial{.name = candidate.name, .step = Step::kDone, .latency_us = 2, .bandwidth_gbs = 10, .seconds = 0.3};
    trial.transport = transport_named("shm", situation_.fabrics().empty() ? "tcp on eth0" : "ucx/rc_mlx5 on hca0:1");
    const Variables variables = resolve(candidate.changes, situation_.trial_ranks[0]);
    if (!list_allows("UCX_TLS", value_of(variables, "UCX_TLS"), "ib"))
      trial.transport.inter_node = TransportPath::parse("ucx/tcp on eth0");
    if (const auto step = fault_(variables)) {
      trial.outcome = Outcome::kHung;
      trial.step = *step;
      trial.seconds = *step == Step::kInit ? limits.init : limits.step;
    }
    return trial;
  }
  Discovery discover() override { return {}; }

  FaultyCluster& with_gpus() {
    for (auto& host : situation_.hosts) host.has_gpu = true;
    return *this;
  }
  [[nodiscard]] const Strings& evidence() const { return evidence_; }

  // The variables with which the job then runs.
  Variables fallback_settings() {
    EXPECT_TRUE(fault_({})) << "no fault";
    const Decision decision = search(*this, situation_);
    EXPECT_THAT(decision.findings, Contains(testing::Field(&Finding::id, "transport-fallback")));
    evidence_ = decision.findings.at(0).evidence;
    Variables variables = resolve(decision.candidate.changes, situation_.trial_ranks[0]);
    EXPECT_FALSE(fault_(variables)) << export_line(variables);
    return variables;
  }

 private:
  Situation situation_;
  Fault fault_;
  Strings evidence_;
};

bool lets_run(const Variables& variables, const std::string& name, const std::string& component) {
  return list_allows(name, value_of(variables, name), component);
}

std::optional<Step> hangs_if(bool condition, Step step) { return condition ? std::optional(step) : std::nullopt; }

TEST(RdmaFaults, CollectiveOffloadThatDeadlocksIsTurnedOffAndInfiniBandKept) {
  Variables open_mpi = FaultyCluster(MpiFamily::kOpenMpi, Fabric::kInfiniBand, [](const Variables& variables) {
                         return hangs_if(lets_run(variables, "OMPI_MCA_coll", "hcoll"), Step::kCollective);
                       }).fallback_settings();
  EXPECT_EQ(open_mpi["OMPI_MCA_pml"], "ucx");
  const Variables mpich = FaultyCluster(MpiFamily::kMpich, Fabric::kInfiniBand, [](const Variables& variables) {
                            return hangs_if(!variables.contains("MPIR_CVAR_ENABLE_HCOLL"), Step::kCollective);
                          }).fallback_settings();
  EXPECT_TRUE(lets_run(mpich, "UCX_TLS", "ib"));
}

TEST(RdmaFaults, Psm3ThatClaimsAnyCardIsLeftOut) {
  const auto psm3 = [](const Variables& variables) {
    const bool loaded = lets_run(variables, "OMPI_MCA_mtl", "ofi") || lets_run(variables, "OMPI_MCA_btl", "ofi");
    return hangs_if(loaded && lets_run(variables, "FI_PROVIDER", "psm3"), Step::kInit);
  };
  EXPECT_EQ(FaultyCluster(MpiFamily::kOpenMpi, std::nullopt, psm3).fallback_settings()["OMPI_MCA_mtl"], "^ofi");
  EXPECT_EQ(FaultyCluster(MpiFamily::kOpenMpi, Fabric::kInfiniBand, psm3).fallback_settings()["OMPI_MCA_pml"], "ucx");
  EXPECT_EQ(FaultyCluster(MpiFamily::kOpenMpi, Fabric::kEfa, psm3).fallback_settings()["FI_PROVIDER"], "efa");
}

TEST(RdmaFaults, UcxStripingOverAFirewalledInterfaceLosesOnlyTcp) {
  const Variables with_workaround =
      FaultyCluster(MpiFamily::kMpich, Fabric::kInfiniBand, [](const Variables& variables) {
        return hangs_if(lets_run(variables, "UCX_TLS", "tcp"), Step::kExchange);
      }).fallback_settings();
  EXPECT_EQ(with_workaround, (Variables{{"MPIR_CVAR_CH4_NETMOD", "ucx"}, {"UCX_TLS", "^tcp"}}));
}

TEST(RdmaFaults, ADeadFabricIsLeftInTimeAndGpuMemoryKept) {
  FaultyCluster cluster(MpiFamily::kMpich, Fabric::kInfiniBand, [](const Variables& variables) {
    return hangs_if(lets_run(variables, "UCX_TLS", "ib"), Step::kInit);
  });
  EXPECT_EQ(cluster.with_gpus().fallback_settings()["UCX_TLS"], "^ib");
  EXPECT_THAT(cluster.evidence(), Not(Contains(HasSubstr("drawback"))));
}

TEST(RdmaFaults, AFallbackThatCostsGpuMemoryComesLastAndSaysSo) {
  const auto gpu_driver_hangs = [](const Variables& variables) {
    return hangs_if(lets_run(variables, "UCX_TLS", "cuda"), Step::kInit);
  };
  FaultyCluster cluster(MpiFamily::kMpich, std::nullopt, gpu_driver_hangs);
  EXPECT_EQ(cluster.with_gpus().fallback_settings()["UCX_TLS"], "self,sm,tcp");
  EXPECT_THAT(cluster.evidence(), Contains(HasSubstr("drawback: buffers in GPU memory")));

  FaultyCluster other(MpiFamily::kMpich, std::nullopt, [&](const Variables& variables) {
    return variables.contains("UCX_NET_DEVICES") ? std::nullopt : gpu_driver_hangs(variables);
  });
  EXPECT_FALSE(other.with_gpus().fallback_settings().contains("UCX_TLS"));
}

}  // namespace
}  // namespace mpitune
