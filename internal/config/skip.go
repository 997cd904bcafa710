package config

import (
	"path"
	"slices"
	"strings"
)

// The programs that are not worth profiling when the program starts them. A
// name that ends in * is a prefix.
const (
	launchers = "mpirun* mpiexec* ibrun orterun orted prte prterun prted hydra_* pmi_proxy mpispawn"
	// What these start is no descendant of theirs.
	remoteLaunchers = "srun jsrun aprun blaunch lsrun pbsdsh ssh"
	schedulers      = "sacct salloc sattach sbatch sbcast scancel scontrol sinfo slurmd slurmstepd squeue sstat " +
		"bjobs bkill bqueues bsub pbs_* pbsnodes qdel qstat qsub"
	wrappers  = "sh bash dash csh tcsh ksh zsh env time timeout nice nohup numactl taskset stdbuf lmod modulecmd"
	utilities = "make git scp npm awk gawk mawk egrep fgrep find which xargs"
	// These start no others either, as a rule.
	simple = "basename cat chmod chown cmp cp cut date df diff dirname du echo expr false getconf grep head hostname id " +
		"ldconfig ln ls mkdir mktemp mv nproc printf ps pwd readlink realpath rm rmdir sed seq sleep sort stat tail tee " +
		"touch tr true uname uniq wc whoami"
	interpreters = "python perl lua luajit tclsh node"
)

// A Role says what is done with a program that the job starts.
type Role int

// The roles. Unless it is Excluded, a program is profiled after all once it is seen to work.
const (
	Profiled Role = iota
	Simple        // is left alone
	Utility       // is followed, to see the programs that it starts; so are the rest
	Launcher
	RemoteLauncher
	Excluded // by the user
)

// RoleOf goes by a program's argv[0]. A program of the user's own that has a utility's name is none.
func (c *Config) RoleOf(argv0, executable string) Role {
	name := strings.TrimPrefix(path.Base(argv0), "-") // as login shells are named
	switch {
	case listed(name, remoteLaunchers):
		return RemoteLauncher
	case listed(name, launchers, schedulers):
		return Launcher
	case !c.ProfileInterpreters && listed(strings.TrimRight(name, "0123456789.-"), interpreters) && (name != "node" || !c.JIT.Follows()):
		return Excluded
	case !slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, path.Dir(executable)):
		return Profiled
	case listed(name, simple):
		return Simple
	case listed(name, wrappers, utilities):
		return Utility
	}
	return Profiled
}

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
