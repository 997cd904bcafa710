// Launches a kernel that does nothing, and prints the nanoseconds that each took.
// With an argument, it puts a pair of events around each and reads them: the floor for timing.
#include <chrono>

#include "sample.cuh"

extern "C" __global__ void empty() {}

int main(int argc, char **) {
  constexpr int BATCH = 200, BATCHES = 2000;
  cudaEvent_t events[BATCH][2];
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  for (auto &pair : events) MUST(cudaEventCreate(&pair[0]) || cudaEventCreate(&pair[1]));
  auto start = std::chrono::steady_clock::now();
  for (int batch = 0; batch < BATCHES; batch++) {
    for (auto &pair : events) {
      if (argc > 1) MUST(cudaEventRecord(pair[0], stream));
      empty<<<1, 1, 0, stream>>>();
      if (argc > 1) MUST(cudaEventRecord(pair[1], stream));
    }
    MUST(cudaStreamSynchronize(stream));
    float milliseconds;
    for (auto &pair : events)
      if (argc > 1) MUST(cudaEventElapsedTime(&milliseconds, pair[0], pair[1]));
  }
  printf("%.0f\n", std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / (BATCH * BATCHES));
  printf("~expect %d - empty [GPU kernel]\n", BATCH * BATCHES);
}
