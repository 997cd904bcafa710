package mpiagg

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/peak-profiler/peak/internal/procfs"
)

// maxRanks is the largest job that a run folder holds.
const maxRanks = 1 << 22

// A Rank is a process's place in a job. Outside one, Count is 1 and Job is empty.
type Rank struct {
	// Index is from 0 to one less than Count, the size of the job.
	Index, Count int
	// Job is the same for the ranks of one launch, and fit for a file's name.
	Job string
	// OneNode is set if all ranks are known to run on this machine.
	OneNode bool
}

// A launcher is the variables that one gives its ranks. Of several names, the first that is set counts.
type launcher struct{ rank, size, sizeHere, job string }

// launchers has Slurm last: under "salloc mpirun" its variables number the nodes' daemons.
func launchers() []launcher {
	return []launcher{
		{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid"},
		{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPIRUN_ID PMI_JOBID"},
		{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS PMI_LOCAL_SIZE", "PMI_JOBID PALS_APID"},
		{"I_MPI_RANK", "I_MPI_SIZE PMI_SIZE", "MPI_LOCALNRANKS", "PMI_JOBID"},
		{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", ""},
	}
}

// Identify reads a process's rank from the variables that its launcher gave it. It
// knows those of Open MPI, MVAPICH, MPICH, Intel MPI and Slurm. A process that has
// none, or whose variables cannot be read, is outside a job.
func Identify(pid int) Rank { return identify(environmentOf(pid), pid) }

func identify(env environment, pid int) Rank {
	for _, l := range launchers() {
		index, err := strconv.Atoi(env.get(l.rank))
		count := env.number(l.size)
		if err != nil || index < 0 || index >= count || count > maxRanks {
			continue
		}
		bySlurm := l.rank == "SLURM_PROCID"
		if count == 1 || bySlurm && env.get("SLURM_PTY_PORT") != "" { // srun --pty: a person at a shell
			break
		}
		r := Rank{Index: index, Count: count, OneNode: env.number(l.sizeHere) == count}
		step := env.get("SLURM_JOB_ID") + "." + env.get("SLURM_STEP_ID")
		switch job := env.get(l.job); {
		case bySlurm || strings.HasPrefix(job, step): // the second is srun --mpi=pmi2
			r.Job = fmt.Sprintf("%d.%d", env.number("SLURM_JOB_ID"), env.number("SLURM_STEP_ID"))
			r.OneNode = env.number("SLURM_STEP_NUM_NODES") == 1
		case job != "":
			// Open MPI 4's job numbers have 16 bits, but it also hands out a random key.
			r.Job = digest(job, env.get("OMPI_MCA_orte_precondition_transports"))
		default:
			r.Job = jobOfStarter(starter(pid, l.rank, env.get(l.rank)), r.OneNode)
		}
		return r
	}
	return Rank{Count: 1}
}

// starter returns the nearest ancestor that is not the same rank: the launcher's daemon.
func starter(pid int, variable, rank string) int {
	for {
		status, _ := procfs.ReadStatus(pid)
		if pid = status.Int("PPid"); pid <= 1 || environmentOf(pid).get(variable) != rank {
			return pid
		}
	}
}

// jobOfStarter serves launchers that give no id. Hydra's proxies on all nodes
// are told the same address of mpirun; failing that, each node is a job.
func jobOfStarter(pid int, oneNode bool) string {
	arguments := procfs.Command(pid)
	option := func(name string) string {
		if i := slices.Index(arguments, name); i >= 0 && i+1 < len(arguments) {
			return arguments[i+1]
		}
		return ""
	}
	if control := option("--control-port"); control != "" && !oneNode {
		return digest(control, option("--pgid"))
	}
	const startField = 19 // of those after the name
	stat, _ := os.ReadFile(procfs.Path(pid, "stat"))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	started := ""
	if len(fields) > startField {
		started = fields[startField]
	}
	return digest(machine(), strconv.Itoa(pid), started)
}

// machine differs between hosts even where their names do not.
var machine = sync.OnceValue(func() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot))
})

func digest(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return fmt.Sprintf("%x", sum[:6])
}

type environment []string

func environmentOf(pid int) environment {
	if pid == os.Getpid() {
		return os.Environ()
	}
	text, _ := os.ReadFile(procfs.Path(pid, "environ"))
	return strings.Split(string(text), "\x00")
}

func (e environment) get(names string) string {
	for name := range strings.FieldsSeq(names) {
		for _, entry := range e {
			if key, value, _ := strings.Cut(entry, "="); key == name && value != "" {
				return value
			}
		}
	}
	return ""
}

func (e environment) number(names string) int {
	n, _ := strconv.Atoi(e.get(names))
	return n
}
