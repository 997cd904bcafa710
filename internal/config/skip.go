package config

import (
	"path"
	"slices"
	"strings"
)

// The programs that are not worth profiling when the program starts them. A
// name that ends in * is a prefix.
const (
	launchers = "mpirun* mpiexec* ibrun srun jsrun aprun orterun orted prte prterun prted " +
		"hydra_* pmi_proxy mpispawn"
	schedulers = "sacct salloc sattach sbatch sbcast scancel scontrol sinfo slurmd slurmstepd squeue sstat " +
		"bjobs bkill blaunch bqueues bsub lsrun pbs_* pbsdsh pbsnodes qdel qstat qsub"
	wrappers  = "sh bash dash csh tcsh ksh zsh env time timeout nice nohup numactl taskset stdbuf lmod modulecmd"
	utilities = "make git ssh scp npm node awk gawk mawk egrep fgrep find which xargs"
	// These start no others either, as a rule.
	simple = "basename cat chmod chown cmp cp cut date df diff dirname du echo expr false getconf grep head hostname id " +
		"ln ls mkdir mktemp mv nproc printf ps pwd readlink realpath rm rmdir sed seq sleep sort stat tail tee touch tr " +
		"true uname uniq wc whoami"
	interpreters = "python perl lua luajit tclsh"
)

// SkippedProgram reports whether a descendant of the program is left
// unprofiled, going by its argv[0]. Its own children are profiled all the same.
func SkippedProgram(argv0 string, c *Config) bool {
	name := strings.TrimPrefix(path.Base(argv0), "-") // a login shell has the dash
	if name == "node" && c.JIT.Follows() {
		return false
	}
	if listed(name, launchers, schedulers, wrappers, utilities, simple) {
		return true
	}
	return !c.ProfileInterpreters && listed(strings.TrimRight(name, "0123456789.-"), interpreters)
}

// SimpleProgram reports whether a skipped program is not worth following either.
func SimpleProgram(argv0 string) bool { return listed(path.Base(argv0), simple) }

func listed(name string, lists ...string) bool {
	return slices.ContainsFunc(lists, func(list string) bool {
		for entry := range strings.FieldsSeq(list) {
			if stem, isPrefix := strings.CutSuffix(entry, "*"); entry == name || isPrefix && strings.HasPrefix(name, stem) {
				return true
			}
		}
		return false
	})
}
