/* The test double's launches and copies. */

static CUresult launch(CUfunction f, unsigned threads, CUstream s, void **parameters) {
    if (!f) return CUDA_ERROR_INVALID_HANDLE;
    if (threads > 1024) return CUDA_ERROR_INVALID_VALUE;
    uint64_t nanoseconds = *(uint64_t *)parameters[0];
    CUresult failure = submit(s, nanoseconds);
    if (!failure && nanoseconds == FAULTING) s->context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return failure;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define SHAPE CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned x, unsigned y, unsigned z, unsigned shared, CUstream s, void **p
#define BOTH(name, parameters, body)                                \
    CUresult name parameters { int per_thread = 0; return body; } \
    CUresult name##_ptsz parameters { int per_thread = 1; return body; }

/* cuGetProcAddress hands this out, and no exported symbol names it. */
static __attribute__((noipa)) CUresult hidden_launch(SHAPE, void **extra) {
    CHECK(!extra && shared == 0);
    return launch(f, x * y * z, resolve(s, 0), p);
}

BOTH(cuLaunchKernel, (SHAPE, void **extra), hidden_launch(f, gx, gy, gz, x, y, z, shared, resolve(s, per_thread), p, extra))
BOTH(cuLaunchCooperativeKernel, (SHAPE), launch(f, x * y * z, resolve(s, per_thread), p))
BOTH(cuGraphLaunch, (CUgraphExec graph, CUstream s), submit(resolve(s, per_thread), graph->nanoseconds))

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags) {
    for (unsigned i = 0; i < count; i++) CHECK(!launch(list[i].function, list[i].blockDimX, list[i].hStream, list[i].kernelParams));
    return CUDA_SUCCESS;
}

#ifndef OLD_DRIVER
BOTH(cuLaunchKernelEx, (const CUlaunchConfig *c, CUfunction f, void **p, void **extra), launch(f, c->blockDimX, resolve(c->hStream, per_thread), p))

CUresult cuGetProcAddress_v2(const char *name, void **address, int version, cuuint64_t flags, CUdriverProcAddressQueryResult *status) {
    int per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    *address = !is(name, "cuLaunchKernel") ? 0 : per_thread ? (void *)cuLaunchKernel_ptsz : (void *)hidden_launch;
    return CUDA_SUCCESS;
}
#endif

static CUresult copy_now(size_t bytes, int per_thread) {
    CUstream s = resolve(0, per_thread);
    CUresult failure = submit(s, bytes);
    return failure ? failure : wait_for(s);
}

#define BLOCKING(name, version, bytes, ...)                                       \
    CUresult cuMemcpy##name##version(__VA_ARGS__) { return copy_now(bytes, 0); } \
    CUresult cuMemcpy##name##version##_ptds(__VA_ARGS__) { return copy_now(bytes, 1); }
#define COPY(name, version, bytes, ...)         \
    BLOCKING(name, version, bytes, __VA_ARGS__) \
    BOTH(cuMemcpy##name##Async##version, (__VA_ARGS__, CUstream s), submit(resolve(s, per_thread), bytes))

COPY(, , n, CUdeviceptr to, CUdeviceptr from, size_t n)
COPY(Peer, , n, CUdeviceptr to, CUcontext a, CUdeviceptr from, CUcontext b, size_t n)
COPY(HtoD, _v2, n, CUdeviceptr to, const void *from, size_t n)
COPY(DtoH, _v2, n, void *to, CUdeviceptr from, size_t n)
COPY(DtoD, _v2, n, CUdeviceptr to, CUdeviceptr from, size_t n)
COPY(HtoA, _v2, n, CUarray to, size_t offset, const void *from, size_t n)
COPY(AtoH, _v2, n, void *to, CUarray from, size_t offset, size_t n)
BLOCKING(DtoA, _v2, n, CUarray to, size_t offset, CUdeviceptr from, size_t n)
BLOCKING(AtoD, _v2, n, CUdeviceptr to, CUarray from, size_t offset, size_t n)
BLOCKING(AtoA, _v2, n, CUarray to, size_t a, CUarray from, size_t b, size_t n)
COPY(2D, _v2, c->WidthInBytes * c->Height, const CUDA_MEMCPY2D *c)
BLOCKING(2DUnaligned, _v2, c->WidthInBytes * c->Height, const CUDA_MEMCPY2D *c)
COPY(3D, _v2, c->WidthInBytes * c->Height * c->Depth, const CUDA_MEMCPY3D *c)
COPY(3DPeer, , c->WidthInBytes * c->Height * c->Depth, const CUDA_MEMCPY3D_PEER *c)
