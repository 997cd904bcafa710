package supervisor

import (
	"github.com/peak-profiler/peak/gpu"
	"github.com/peak-profiler/peak/internal/console"
)

func (s *supervisor) newGPU() (measurement, error) {
	if !s.config.GPU.On {
		return nil, nil
	}
	options := gpu.Options{Config: s.config, Env: s.env, Trace: s.tracing}
	if s.config.Verbosity >= console.Debug {
		options.Observe = s.logGPUWork
	}
	return gpu.New(options)
}

func (s *supervisor) logGPUWork(w gpu.Work) {
	s.log.Debugf("process %d: device %d stream %#x: thread %d submitted at %.9f to %.9f, ran at %.9f to %.9f: %s",
		w.PID, w.Device, w.Stream, w.TID, w.HostStart, w.HostEnd, w.DeviceStart, w.DeviceEnd, w.Name)
}
