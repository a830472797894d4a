// Stands in for Intel's mpiexec before 2021.6 where sysfs gives a cpulist size 0: it spins, silent and deaf to SIGTERM.
#include <signal.h>

void count_the_cpus(void) {
  for (volatile int more = 1; more;) continue;
}

int main(void) {
  signal(SIGTERM, SIG_IGN);
  count_the_cpus();
}
