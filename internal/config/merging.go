package config

import "time"

// The values of Merging.Mode.
const (
	MergeByMPI    = "mpi"
	MergeBySocket = "socket"
	MergeLocally  = "local"
)

// Merging says how the profiles of a job's ranks become one.
type Merging struct {
	Mode string

	Host, Token string
	Port        int
	Timeout     time.Duration
	Fallback    bool // a rank that could not be merged writes a CSV of its own

	DeferFinalize               bool // measuring goes on after MPI_Finalize
	ArrivalTimeout, DataTimeout time.Duration
}

func (s *settings) mergingTopic() topic {
	m := &s.Merging
	collective := value{"switch", func(text string) error {
		on, err := parseSwitch(text)
		if on {
			m.Mode = MergeByMPI
		} else if err == nil {
			m.Mode = MergeLocally
		}
		return err
	}}
	policy := pick(func(index int) { m.DeferFinalize = index == 1 }, "report/finalize", "defer/continue")
	return topic{"Merging MPI ranks", []variable{
		{"PEAK_MPI_COLLECTIVE_OUTPUT", collective, "", "On for mpi and off for local, if PEAK_OUTPUT_AGGREGATION is unset"},
		{"PEAK_OUTPUT_AGGREGATION", s.mergeMode(), "mpi", "How the ranks' reports are merged; mpi is socket unless measuring ends at MPI_Finalize"},
		{"PEAK_OUTPUT_AGGREGATION_TIMEOUT_MS", millis(&m.Timeout), "60000", "How long the socket merge waits for a late rank"},
		{"PEAK_OUTPUT_AGGREGATION_TOKEN", verbatim("text", &m.Token), "", "The job's secret, for ranks that share no run folder; unset, a random one is kept in that folder"},
		{"PEAK_OUTPUT_AGGREGATION_HOST", verbatim("host", &m.Host), "", "Where rank 0 is reached; unset, the address that it leaves in the run folder, else the first Slurm node or 127.0.0.1"},
		{"PEAK_OUTPUT_AGGREGATION_PORT", whole(&m.Port, 1, 65535), "", "Its port; unset, any free one, or with a token 42000 + SLURM_JOB_ID % 20000"},
		{"PEAK_OUTPUT_AGGREGATION_SOCKET_FALLBACK", onOff(&m.Fallback), "on", "A rank that could not be merged writes a CSV of its own; its part of the run folder stays either way"},
		{"PEAK_MPI_FINALIZE_POLICY", policy, "defer", "Whether measuring ends at MPI_Finalize, which makes counts lower bounds, or at exit"},
		{"PEAK_MPI_FINALIZE_REQUEST_TIMEOUT_MS", millis(&m.ArrivalTimeout), "10000", "The wait for all ranks to reach MPI_Finalize, before the mpi merge gives way to socket"},
		{"PEAK_MPI_OUTPUT_AGGREGATION_TIMEOUT_MS", millis(&m.DataTimeout), "5000", "The wait for their data, and again for rank 0 to save it"},
	}}
}

func (s *settings) mergeMode() value {
	modes := []string{MergeByMPI, MergeBySocket, MergeLocally}
	return pick(func(index int) { s.Merging.Mode = modes[index] },
		"mpi/collective/on", "socket/tcp/interconnect", "local/rank-local/none/off")
}
