// Each way to launch and to copy, streams, threads, errors and a reset of the device.
#include <thread>

#include "sample.cuh"

extern "C" __global__ void plain(unsigned *values, int steps) { churn(values, steps); }
extern "C" __global__ void cooperative(unsigned *values, int steps) { churn(values, steps); }
extern "C" __global__ void extended(unsigned *values, int steps) { churn(values, steps); }
extern "C" __global__ void threaded(unsigned *values, int steps) { churn(values, steps); }
extern "C" __global__ void after_reset(unsigned *values, int steps) { churn(values, steps); }
namespace space {
template <class T> __global__ void generic(T *values, int steps) { churn(values, steps); }
}

constexpr int LAUNCHES = 100;

template <class Launch> void run(const char *name, cudaStream_t stream, Launch launch) {
  Values values;
  Stopwatch watch;
  for (int i = 0; i < LAUNCHES; i++) watch.time(stream, [&] { launch(values.device); });
  watch.expect(name);
  values.print(name);
}

void on_threads() {
  Values values[4];
  Stopwatch watches[4], all;
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; t++)
    threads.emplace_back([&, t] {
      cudaStream_t stream;
      MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      for (int i = 0; i < LAUNCHES; i++)
        watches[t].time(stream, [&] { threaded<<<BLOCKS, THREADS, 0, stream>>>(values[t].device, STEPS); });
      MUST(cudaStreamSynchronize(stream));
      MUST(cudaStreamDestroy(stream));
    });
  for (int t = 0; t < 4; t++) {
    threads[t].join();
    all.events.insert(all.events.end(), watches[t].events.begin(), watches[t].events.end());
    values[t].print("threaded");
  }
  all.expect("threaded [GPU kernel]");
}

void copies(cudaStream_t stream) {
  const size_t size = 128 << 20;
  void *host, *device;
  MUST(cudaMallocHost(&host, size));
  MUST(cudaMalloc(&device, size));
  Stopwatch watch;
  for (int i = 0; i < 10; i++) {
    watch.time(stream, [&] { MUST(cudaMemcpyAsync(device, host, size, cudaMemcpyHostToDevice, stream)); });
    watch.time(stream, [&] { MUST(cudaMemcpyAsync(device, host, size, cudaMemcpyDefault, stream)); });
    watch.time(stream, [&] { MUST(cudaMemcpy2DAsync(device, 1 << 20, host, 1 << 20, 1 << 20, 128, cudaMemcpyDefault, stream)); });
  }
  watch.expect("host to device [GPU copy]");
}

int main() {
  cudaStream_t stream;
  int steps = STEPS;
  MUST(cudaStreamCreate(&stream));
  run("plain [GPU kernel]", 0, [&](unsigned *values) { plain<<<BLOCKS, THREADS>>>(values, steps); });
  run("void space::generic<unsigned int>(unsigned int*, int) [GPU kernel]", stream,
      [&](unsigned *values) { space::generic<<<BLOCKS, THREADS, 0, stream>>>(values, steps); });
  run("cooperative [GPU kernel]", stream, [&](unsigned *values) {
    void *arguments[] = {&values, &steps};
    MUST(cudaLaunchCooperativeKernel((void *)cooperative, BLOCKS, THREADS, arguments, 0, stream));
  });
#if CUDART_VERSION >= 11080
  run("extended [GPU kernel]", stream, [&](unsigned *values) {
    cudaLaunchConfig_t config = {BLOCKS, THREADS, 0, stream, nullptr, 0};
    MUST(cudaLaunchKernelEx(&config, extended, values, steps));
  });
#endif
  on_threads();
  copies(stream);

  plain<<<1, 1 << 20>>>(nullptr, 0);
  printf("too many threads: %d, ", cudaGetLastError());
  printf("then %d\n", cudaGetLastError());

  MUST(cudaDeviceReset());
  run("after_reset [GPU kernel]", 0, [&](unsigned *values) { after_reset<<<BLOCKS, THREADS>>>(values, steps); });
}
