// A capture in global mode, during which another thread launches and waits.
#include <thread>

#include "sample.cuh"

extern "C" __global__ void captured(unsigned *values, int steps) { churn(values, steps); }
extern "C" __global__ void beside(unsigned *values, int steps) { churn(values, steps); }

int main() {
  Values inside, outside;
  Stopwatch graph_watch, beside_watch;
  cudaStream_t stream, other;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  auto launch_beside = [&] {
    for (int i = 0; i < 100; i++) beside_watch.time(other, [&] { beside<<<BLOCKS, THREADS, 0, other>>>(outside.device, STEPS); });
  };
  launch_beside();

  cudaGraph_t graph;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 3; i++) {
    captured<<<BLOCKS, THREADS, 0, stream>>>(inside.device, STEPS);
    std::thread(launch_beside).join();
    launch_beside();
  }
  MUST(cudaStreamEndCapture(stream, &graph));
  size_t nodes;
  MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
  printf("nodes %zu\n", nodes);
  beside_watch.expect("beside [GPU kernel]");

  cudaGraphExec_t executable;
  MUST(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 50; i++) graph_watch.time(stream, [&] { MUST(cudaGraphLaunch(executable, stream)); });
  graph_watch.expect("graph 1 [GPU graph]");
  printf("~expect 0 0 captured [GPU kernel]\n");
  inside.print("graph");
  outside.print("beside");
}
