package mpiagg

import (
	"os"
	"strings"
	"testing"
)

func launchAs(variables string) launch { return identify(strings.Fields(variables), os.Getpid()) }

func identifyAs(variables string) Rank { return launchAs(variables).Rank }

const step = "SLURM_JOB_ID=77 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1 "

func TestIdentify(t *testing.T) {
	alone, ofStep := Rank{Count: 1}, Rank{Index: 1, Count: 4, Job: "77.2"}
	for variables, want := range map[string]Rank{
		"": alone,
		"SLURM_JOB_ID=77 SLURM_NTASKS=4 SLURM_PROCID=0":            alone, // a batch script
		step + "PMI_RANK=0 PMI_SIZE=1":                             alone,
		"PMI_RANK=4 PMI_SIZE=4":                                    alone,
		"PMI_RANK=-1 PMI_SIZE=4":                                   alone,
		"PMI_RANK=x PMI_SIZE=4":                                    alone,
		"PMI_RANK=1 PMI_SIZE=99999999":                             alone,
		"PALS_APID=a PALS_RANKID=9223372036854775807":              alone,
		"RANK=1 WORLD_SIZE=4":                                      alone,
		step:                                                       ofStep,
		step + "SLURM_PTY_PORT=4000":                               ofStep,
		step + "PMI_RANK=1 PMI_SIZE=4 PMI_JOBID=77.2":              ofStep,
		step + "PMI_RANK=0 PMI_SIZE=1 PMI_JOBID=77.0":              ofStep, // left by the shell's own step
		step + "PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.77.2":        ofStep,
		step + "PALS_RANKID=1 PALS_APID=77.2":                      ofStep,
		step + "PMI_RANK=1 PMI_SIZE=4 PMI_JOBID=77 PALS_APID=77.2": ofStep,
		step + "SLURM_STEP_NUM_NODES=1":                            {Index: 1, Count: 4, Job: "77.2", OneNode: true},
		step + "PALS_RANKID=5 PALS_APID=a PALS_LOCAL_SIZE=4":       {Index: 5, Count: 6, Job: digest("a"), Unsized: true},
		"PALS_RANKID=0 PALS_APID=a PALS_LOCAL_SIZE=4":              {Count: 4, Job: digest("a"), Unsized: true},
		"PMIX_RANK=0 PMIX_NAMESPACE=a":                             {Count: 1, Job: digest("a"), Unsized: true},

		step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_SIZE=8 PMIX_NAMESPACE=a/b": {Index: 5, Count: 8, Job: digest("a/b", ""), OneNode: true},
	} {
		if got := identifyAs(variables); got != want {
			t.Errorf("%s: got %+v, want %+v", variables, got, want)
		}
	}
}

// Each launcher starts rank 5 of 8 inside a step of Slurm's; the last variable names the launch.
func TestLaunchesDiffer(t *testing.T) {
	const pmi2 = "PMI_JOBID=77.2 "
	for _, variables := range []string{
		"OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=1 OMPI_MCA_orte_precondition_transports=",
		pmi2 + "PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1 I_MPI_HYDRA_UUID=",
		pmi2 + "PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1 I_MPI_HYDRA_UUID=a HYDRA_BSTRAP_PGID=",
		pmi2 + "FLUX_TASK_RANK=5 FLUX_JOB_SIZE=8 FLUX_JOB_ID=",
		pmi2 + "PMI_RANK=5 PMI_SIZE=8 FLUX_JOB_ID=",
		"PMI_RANK=5 PMI_SIZE=8 PMI_JOBID=",
		"PMI_RANK=5 PMI_SIZE=8 PMI_JOBID=77 PALS_APID=",
		pmi2 + "PMI_RANK=1 PMI_SIZE=4 RANK=5 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=none MASTER_PORT=",
	} {
		a, b := identifyAs(step+variables+"1"), identifyAs(step+variables+"2")
		if a.Index != 5 || a.Count != 8 || a.Job == b.Job {
			t.Errorf("%s: two launches give %+v and %+v", variables, a, b)
		}
	}
}

func TestRankInWorld(t *testing.T) {
	for variables, want := range map[string]Rank{
		"PALS_RANKID=5 PALS_APID=a PALS_LOCAL_SIZE=4": {Index: 5, Count: 8, Job: digest("a")},
		"PALS_RANKID=5 PALS_APID=a PALS_LOCAL_SIZE=8": {Index: 5, Count: 8, Job: digest("a"), OneNode: true},
		"PMI_RANK=3 PMI_SIZE=8 PMI_JOBID=a":           {Index: 3, Count: 8, Job: digest("a")},
		step:                                          {Index: 5, Count: 8, Job: digest("77.2", "8")},
	} {
		if got := launchAs(variables).inWorld(os.Getpid(), 5, 8); got != want {
			t.Errorf("%s: got %+v, want %+v", variables, got, want)
		}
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
