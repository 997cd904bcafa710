package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/peak-profiler/peak/internal/testenv"
)

// Launchers names the ways to start a job. Those of srun span two nodes.
var Launchers = []string{"openmpi", "mpich", "srun-pmix", "srun-pmi2"}

// A Launcher starts the ranks of MPI programs.
type Launcher struct {
	Name string
	MPI  string // "openmpi" or "mpich"
	// Slurm is nil for mpirun.
	Slurm *Slurm
}

// NewLauncher returns one of Launchers. A Slurm cluster lasts until the test ends.
func NewLauncher(t testing.TB, name string) Launcher {
	t.Helper()
	switch name {
	case "openmpi", "mpich":
		return Launcher{Name: name, MPI: name}
	case "srun-pmix":
		return Launcher{name, "openmpi", StartSlurm(t)}
	case "srun-pmi2":
		return Launcher{name, "mpich", StartSlurm(t)}
	}
	t.Fatalf("there is no launcher %q", name)
	return Launcher{}
}

// Compile builds a C or Fortran sample with the launcher's MPI.
func (l Launcher) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler := "mpicc." + l.MPI
	if strings.HasPrefix(filepath.Ext(source), ".f") {
		compiler, flags = "mpif90."+l.MPI, append([]string{"-J", scratch}, flags...)
	}
	testenv.Tool(t, compiler, "lib"+l.MPI+"-dev")
	return Compile(t, compiler, source, flags...)
}

// Launch returns c as started on a number of ranks, with options for the launcher.
func (l Launcher) Launch(t testing.TB, ranks int, c Command, options ...string) Command {
	t.Helper()
	var argv []string
	switch l.Name {
	case "openmpi":
		argv = []string{testenv.Tool(t, "mpirun.openmpi", "openmpi-bin"), "--oversubscribe", "--bind-to", "none"}
	case "mpich":
		argv = []string{testenv.Tool(t, "mpirun.mpich", "mpich"), "-hosts", "127.0.0.1", "-iface", "lo"}
	default:
		argv = []string{"srun", "--nodes", "2", "--overcommit", "--mpi", strings.TrimPrefix(l.Name, "srun-")}
	}
	c.Argv = slices.Concat(argv, []string{"-n", strconv.Itoa(ranks)}, options, c.Wrapper, c.Argv)
	c.Wrapper = nil
	// The ranks keep to this machine, and outnumber its cores.
	c.Env = slices.Concat([]string{
		"OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader,tcp",
		"OMPI_MCA_mpi_yield_when_idle=1", "UCX_NET_DEVICES=lo", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
	}, c.Env)
	if c.Root && os.Geteuid() == 0 {
		c = c.With("OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	}
	if l.Slurm != nil {
		return l.Slurm.Client(c)
	}
	return c
}

// A Part describes one supervisor or rank in a Report.
type Part struct {
	Host     string `json:"host"`
	Rank     int    `json:"rank"`
	Complete bool   `json:"complete"`
	Ending   string `json:"ending"`
}

// An Extent is a figure's spread over the ranks.
type Extent struct {
	Ranks     int     `json:"ranks"`
	Min       float64 `json:"min"`
	Mean      float64 `json:"mean"`
	Max       float64 `json:"max"`
	MinRank   int     `json:"min_rank"`
	MaxRank   int     `json:"max_rank"`
	Imbalance float64 `json:"imbalance"`
}
