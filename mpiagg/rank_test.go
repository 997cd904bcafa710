package mpiagg

import (
	"os"
	"strings"
	"testing"
)

func identifyAs(variables string) Rank { return identify(strings.Fields(variables), os.Getpid()) }

func TestIdentify(t *testing.T) {
	const step = "SLURM_JOB_ID=77 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1 "
	alone := Rank{Count: 1}
	for variables, want := range map[string]Rank{
		"": alone,
		"SLURM_JOB_ID=77 SLURM_NTASKS=4 SLURM_PROCID=0": alone, // a batch script
		step + "SLURM_PTY_PORT=4000":                    alone,
		step + "PMI_RANK=0 PMI_SIZE=1":                  alone,
		"PMI_RANK=4 PMI_SIZE=4":                         alone,
		"PMI_RANK=-1 PMI_SIZE=4":                        alone,
		"PMI_RANK=x PMI_SIZE=4":                         alone,
		"PMI_RANK=1 PMI_SIZE=99999999":                  alone,
		step:                                            {1, 4, "77.2", false},
		step + "SLURM_STEP_NUM_NODES=1":                 {1, 4, "77.2", true},
		step + "PMI_RANK=1 PMI_SIZE=4 PMI_JOBID=77.2":   {1, 4, "77.2", false},
		step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_SIZE=8 PMIX_NAMESPACE=a/b": {5, 8, digest("a/b", ""), true},
	} {
		if got := identifyAs(variables); got != want {
			t.Errorf("%s: got %+v, want %+v", variables, got, want)
		}
	}
}

func TestLaunchesWithOneJobNumberDiffer(t *testing.T) {
	const rank = "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=1 OMPI_MCA_orte_precondition_transports="
	if identifyAs(rank+"a").Job == identifyAs(rank+"b").Job {
		t.Error("they have the same id")
	}
}

func FuzzFirstNode(f *testing.F) {
	known := map[string]string{"": "", "n1": "n1", "a,b[1-2]": "a", "n[003-009,12],m": "n003", "c[01-04]-n[3,7].ib,login": "c01-n3.ib"}
	for list := range known {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		got := firstNode(list)
		if want, ok := known[list]; ok && got != want || strings.Contains(got, ",") {
			t.Errorf("%q starts with %q", list, got)
		}
	})
}
