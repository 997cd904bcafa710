"""Checks peak against PyTorch's own profiler, on a real GPU: python3 with_pytorch.py PEAK_BINARY"""
import collections
import hashlib
import json
import os
import subprocess
import sys
import tempfile


def train():
    import torch

    torch.manual_seed(1)
    torch.use_deterministic_algorithms(True)
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 30 * 30, 4096), nn.GELU(), nn.LayerNorm(4096), nn.Linear(4096, 10)
    ).cuda()
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    inputs, wanted = torch.randn(512, 3, 32, 32).cuda(), torch.randn(512, 10).cuda()
    for step in range(200):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=step % 2 == 1):
            loss = nn.functional.mse_loss(model(inputs), wanted)
        loss.backward()
        optimizer.step()
    return hashlib.sha256(b"".join(p.detach().cpu().numpy().tobytes() for p in model.parameters())).hexdigest()


def train_with_profiler():
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        result = train()
    events = [e for e in profiler.key_averages() if e.device_time_total and not e.key.startswith(("Memcpy", "Memset"))]
    return result, [(e.key, e.count, e.device_time_total / 1e6) for e in events if e.device_type.name == "CUDA"]


def output(*command):
    environment = dict(os.environ, CUBLAS_WORKSPACE_CONFIG=":4096:8")
    return json.loads(subprocess.check_output(command, env=environment))


def compare(peak):
    result, own = output(sys.executable, __file__, "profiled")
    with tempfile.TemporaryDirectory() as folder:
        under_peak = output(peak, "run", "--gpu", "--overhead", "off", "-o", folder, sys.executable, __file__, "plain")
        kernels = output(peak, "report", "--format", "json", folder)["gpu"]["kernels"]
    print("same weights:", result == under_peak)
    print(f"PyTorch: {len(own)} kernels, {sum(k[1] for k in own)} launches, {sum(k[2] for k in own):.4f} s")
    print(f"peak:    {len(kernels)} kernels, {sum(k['count'] for k in kernels)} launches, {sum(k['total_s'] for k in kernels):.4f} s")
    for (name, count, seconds), k in zip(sorted(own, key=lambda k: -k[2])[:5], kernels):
        print(f"  {count} in {seconds:.4f} s {name[:40]:40} | {k['count']} in {k['total_s']:.4f} s {k['name'][:40]}")
    # The two demangle differently, so the counts are compared without the names.
    same_counts = collections.Counter(k[1] for k in own) == collections.Counter(k["count"] for k in kernels)
    print("same counts:", same_counts)
    return result == under_peak and same_counts


if len(sys.argv) != 2:
    sys.exit(__doc__)
elif sys.argv[1] in ("plain", "profiled"):
    print(json.dumps(train() if sys.argv[1] == "plain" else train_with_profiler()))
else:
    sys.exit(not compare(sys.argv[1]))
