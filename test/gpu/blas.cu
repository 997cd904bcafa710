// Matrix products by cuBLAS, which is loaded at run time so that building needs only nvcc.
#include <dlfcn.h>

#include <string>

#include "sample.cuh"

int main() {
  void *library = dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW);
  if (!library) return printf("%s; put cuBLAS on LD_LIBRARY_PATH\n", dlerror()), 1;
  auto create = (int (*)(void **))dlsym(library, "cublasCreate_v2");
  auto sgemm = (int (*)(void *, int, int, int, int, int, const float *, const float *, int, const float *, int, const float *,
                        float *, int))dlsym(library, "cublasSgemm_v2");
  const int n = 4096, products = 300;
  const float one = 1;
  std::vector<float> host(n * n);
  for (int i = 0; i < n * n; i++) host[i] = i % 7 - 3;
  float *a, *c;
  void *handle;
  MUST(cudaMalloc(&a, n * n * sizeof *a));
  MUST(cudaMalloc(&c, n * n * sizeof *c));
  MUST(cudaMemcpy(a, host.data(), n * n * sizeof *a, cudaMemcpyHostToDevice));
  MUST(cudaMemset(c, 0, n * n * sizeof *c));
  MUST(create(&handle));

  // The first product also loads cuBLAS's code, which is no kernel's time; it is taken to be like the others.
  Stopwatch watch;
  auto multiply = [&] { MUST(sgemm(handle, 0, 0, n, n, n, &one, a, n, a, n, &one, c, n)); };
  multiply();
  for (int i = 1; i < products; i++) watch.time(0, multiply);
  watch.events.push_back(watch.events[2]);
  watch.events.push_back(watch.events[3]);
  watch.expect("*gemm* [GPU kernel]");

  MUST(cudaMemcpy(host.data(), c, n * n * sizeof *c, cudaMemcpyDeviceToHost));
  double sum = 0;
  for (int i = 0; i < n * n; i++) sum += host[i] * (i % 5);
  printf("result %.0f\n", sum);
}
