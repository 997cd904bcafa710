// Launches a round of kernels for each line on stdin. The line "flood" keeps it
// launching, on a second thread, until the end.
#include <atomic>
#include <cstring>
#include <thread>

#include "sample.cuh"

extern "C" __global__ void in_round(unsigned *values, int steps) { churn(values, steps); }
extern "C" __global__ void in_flood(unsigned *values, int steps) { churn(values, steps); }

int main() {
  Values values, flooded;
  std::atomic<bool> ended(false);
  std::thread flood;
  int round = 0;
  for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
    if (!strcmp(line, "flood\n"))
      flood = std::thread([&] {
        for (int i = 1; !ended; i++) {
          in_flood<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(flooded.device, 1);
          MUST(i % 100 ? cudaGetLastError() : cudaStreamSynchronize(cudaStreamPerThread));
        }
      });
    Stopwatch watch;
    for (int i = 0; i < 100; i++) watch.time(0, [&] { in_round<<<BLOCKS, THREADS>>>(values.device, STEPS); });
    watch.expect("in_round [GPU kernel]");
    values.print("round");
    printf("round %d\n", ++round);
  }
  ended = true;
  if (flood.joinable()) flood.join();
}
