package emulated

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/peak-profiler/peak/internal/testenv"
	h "github.com/peak-profiler/peak/test/harness"
)

// A machine is an emulated computer, and the way that programs are compiled for it.
type machine struct {
	kernel string // a folder that fetch makes, or the path of an image
	cpu    string
	flags  []string
	noPerf bool // so that sampling stops the threads
}

// fetched returns the folder that the script fetch fills, once for each version of it.
func fetched(t *testing.T) string {
	testenv.Tool(t, "apt-get", "Debian")
	cache, err := os.UserCacheDir()
	h.Must(t, err)
	dir := filepath.Join(cache, "peak-tests", fmt.Sprintf("arm64-%08x", crc32.ChecksumIEEE([]byte(h.ReadFile(t, "fetch")))))
	if _, err := os.Stat(dir); err != nil {
		h.Must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
		if printed, err := exec.Command("bash", "fetch", dir).CombinedOutput(); err != nil {
			testenv.Missing(t, "an arm64 kernel", fmt.Sprintf("apt could not fetch Debian's: %v\n%s", err, printed))
		}
	}
	return dir
}

// The samples keep their path, so that the guest's tests and the host's compilers both find them.
const makeRoot = `
	work=$1 libraries=$2 modules=$3 root=$1/root
	mkdir -p "$root"/{bin,dev,etc,lib,modules,proc,run,sys,tools,"$work/tmp","$PWD/test"}
	GOARCH=arm64 CGO_ENABLED=0 go test -c -ldflags=-s -o "$root/tests" ./test
	GOARCH=arm64 CGO_ENABLED=0 go build -buildvcs=false -ldflags=-s -o "$root/tools/guest" ./test/emulated/guest
	for tool in "${@:4}"; do ln -s guest "$root/tools/$tool"; done
	cp -r test/testdata "$root/$PWD/test"
	cp test/emulated/init "$work/settings" "$root"
	find "$libraries" -path '*/bin/busybox' -exec cp {} "$root/bin" ';'
	find "$modules" -maxdepth 1 -name 'virtio*' -exec cp {} "$root/modules" ';'
	cp -L /usr/aarch64-linux-gnu/lib/{ld-linux-*,lib{c,m,gcc_s,stdc++,gfortran,gomp}.so.?} "$root/lib"
	cp -L "$libraries"/usr/lib/llvm-*/lib/lib{c++,c++abi,unwind}.so.1 "$root/lib"
	cp "$(find "$libraries" -path '*musl/libc.so' -type f)" "$root/lib/ld-musl-aarch64.so.1"
	(cd "$libraries" && cp --parents usr/lib/llvm-*/lib/libc++abi.a "$root")
	echo 'root:x:0:0::/:/bin/sh' >"$root/etc/passwd"
	chmod -R a+rX "$root"
	cd "$root" && find . | cpio --quiet -o -H newc -R 0:0 >"$work/initramfs"
`

// boot runs those of the end-to-end tests that match one pattern and not the other,
// and passes on each line that the machine prints.
func (m machine) boot(t *testing.T, run, skip string, visit func(line string)) {
	qemu := testenv.Tool(t, "qemu-system-aarch64", "qemu-system-arm")
	testenv.Tool(t, "cpio", "cpio")
	packages, work := fetched(t), h.Dir(t)
	libraries, kernel, modules := filepath.Join(packages, "libraries"), m.kernel, filepath.Dir(m.kernel)
	if !filepath.IsAbs(kernel) {
		modules = filepath.Join(packages, m.kernel)
		kernel = testenv.File(t, modules+"/vmlinuz-*", "Debian's kernel")
	}
	tools := crossTools(t, libraries, m.flags)
	h.WriteFile(t, work, "settings", fmt.Sprintf("RUN='%s' SKIP='%s' NO_PERF=%t\nexport TMPDIR='%s/tmp' TEST_EMULATED=1\n", run, skip, m.noPerf, work))
	shell(t, "../..", makeRoot, slices.AppendSeq([]string{work, libraries, modules}, maps.Keys(tools.commands))...)

	port := filepath.Join(work, "port")
	listener, err := net.Listen("unix", port)
	h.Must(t, err)
	defer func() { _ = listener.Close() }()
	server := rpc.NewServer()
	h.Must(t, server.Register(tools))
	go func() {
		if connection, err := listener.Accept(); err == nil {
			server.ServeConn(connection)
		}
	}()

	cmd := exec.CommandContext(t.Context(), qemu, "-M", "virt", "-cpu", m.cpu, "-smp", "2", "-m", "2G", "-nographic", "-nic", "none", "-no-reboot",
		"-device", "virtio-serial-pci", "-chardev", "socket,id=tools,path="+port, "-device", "virtserialport,chardev=tools",
		"-kernel", kernel, "-initrd", filepath.Join(work, "initramfs"), "-append", "console=ttyAMA0 quiet panic=-1 mitigations=off")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := cmd.StdoutPipe()
	h.Must(t, err)
	cmd.Stderr = cmd.Stdout
	h.Must(t, cmd.Start())
	lines := bufio.NewScanner(console)
	for lines.Buffer(nil, 1<<24); lines.Scan(); {
		visit(strings.TrimRight(lines.Text(), "\r"))
	}
	h.Must(t, cmd.Wait())
}
