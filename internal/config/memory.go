package config

// Memory says which allocations are recorded, and where their log goes.
type Memory struct {
	On, All     bool
	LogPrefix   string // "" for the default, which depends on Output
	LogTemplate string
	OTF2Dir     string
}

func (s *settings) memoryTopic() topic {
	m := &s.Memory
	return topic{"Memory", []variable{
		{"PEAK_MEMORY_PROFILE", onOff(&m.On), "off", "Record the allocations made under the targets, or all if there is none"},
		{"PEAK_MEMORY_TRACK_ALL", onOff(&m.All), "off", "With that, record all allocations"},
		{"PEAK_MEMLOG_PATH", verbatim("path", &m.LogPrefix), "", "The log's path, up to `-pPID.csv`, or `/dev/null` for no log. Unset, it is `peak_memlog` in the folder given with `-o`, else in the working directory"},
		{"PEAK_MEMLOG_TEMPLATE", template(&m.LogTemplate), "", "The log's whole path, as PEAK_STATSLOG_TEMPLATE; beats PEAK_MEMLOG_PATH"},
		{"PEAK_MEMLOG_OTF2_DIR", verbatim("path", &m.OTF2Dir), "", "A folder that gets each log as an OTF2 archive too, when the run has ended"},
	}}
}

// reconcileMemory switches the cap off: a target is known to be active only while it is timed.
func (s *settings) reconcileMemory() {
	if !s.Memory.On {
		if s.Memory.All {
			s.warnf("PEAK_MEMORY_TRACK_ALL does nothing without --memory or PEAK_MEMORY_PROFILE")
		}
		return
	}
	s.Memory.All = s.Memory.All || len(s.Targets)+len(s.Groups) == 0
	_ = s.setOverhead("off")
}
