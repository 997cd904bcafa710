package report

import (
	"cmp"
	"math"
	"slices"
)

// GPU is the CUDA work of a run.
type GPU struct {
	DriverLoaded bool `json:"driver_loaded"` // false if no process loaded the CUDA driver
	// Captured counts the launches and copies that went into graphs, and are in no row.
	Captured uint64    `json:"captured"`
	Work     []GPUWork `json:"work" repair:"rows"`
}

// The kinds of GPUWork.
const (
	GPUKernel = "kernel"
	GPUGraph  = "graph"
	GPUCopy   = "copy"
	GPUWait   = "wait"
)

// GPUWork is one kernel, graph, direction of copying or kind of wait, on one device of one rank.
type GPUWork struct {
	Kind      string `json:"kind"` // GPUKernel, GPUGraph, GPUCopy or GPUWait
	Name      string `json:"name"`
	Signature string `json:"signature,omitempty"` // a kernel's name with its parameters
	Rank      int    `json:"rank"`                // set by Merge
	Device    int    `json:"device"`              // as the process numbers them; -1 if unknown

	Count uint64 `json:"count"`
	Timed uint64 `json:"timed"` // of Count
	// Unfinished calls are in Count, but their time never came, so Time.Sum is a lower bound.
	Unfinished uint64   `json:"unfinished,omitempty"`
	Time       GPURange `json:"time_s,omitzero"` // on the device
	// Estimated means that Time.Sum is scaled up from a sample, with Error as its 95% confidence bound.
	Estimated bool    `json:"estimated,omitempty"`
	Error     float64 `json:"error_s,omitempty"`
	Host      float64 `json:"host_s"` // in the driver's calls

	Bytes   uint64   `json:"bytes,omitempty"`  // copied
	Grid    GPURange `json:"grid,omitzero"`    // blocks in a launch
	Block   GPURange `json:"block,omitzero"`   // threads in a block
	Threads GPURange `json:"threads,omitzero"` // in a launch
}

// A GPURange is the sum and the extremes of a figure over calls.
type GPURange struct {
	Sum float64 `json:"sum"`
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

func (r *GPURange) add(more GPURange, count, moreCount uint64) {
	if count == 0 {
		*r = more
	} else if moreCount > 0 {
		*r = GPURange{r.Sum + more.Sum, min(r.Min, more.Min), max(r.Max, more.Max)}
	}
}

func (w *GPUWork) add(more *GPUWork) {
	w.Time.add(more.Time, w.Timed, more.Timed)
	w.Grid.add(more.Grid, w.Count, more.Count)
	w.Block.add(more.Block, w.Count, more.Count)
	w.Threads.add(more.Threads, w.Count, more.Count)
	w.Count, w.Timed = addCounts(w.Count, more.Count), addCounts(w.Timed, more.Timed)
	w.Unfinished, w.Bytes = addCounts(w.Unfinished, more.Unfinished), addCounts(w.Bytes, more.Bytes)
	w.Estimated, w.Error = w.Estimated || more.Estimated, math.Hypot(w.Error, more.Error)
	w.Host += more.Host
}

type gpuKey struct {
	kind, name, signature string
	rank, device          int
}

// A gpuSum merges profiles' GPU work, keeping ranks and devices apart.
type gpuSum struct {
	sum   *GPU
	index map[gpuKey]int
}

func (s *gpuSum) add(p *Profile) {
	if p.GPU == nil {
		return
	}
	if s.sum == nil {
		s.sum, s.index = &GPU{}, map[gpuKey]int{}
	}
	s.sum.DriverLoaded = s.sum.DriverLoaded || p.GPU.DriverLoaded
	s.sum.Captured = addCounts(s.sum.Captured, p.GPU.Captured)
	for _, w := range p.GPU.Work {
		w.Rank = p.rankOf(&w)
		key := gpuKey{w.Kind, w.Name, w.Signature, w.Rank, w.Device}
		if i, ok := s.index[key]; ok {
			s.sum.Work[i].add(&w)
		} else {
			s.index[key], s.sum.Work = len(s.sum.Work), append(s.sum.Work, w)
		}
	}
}

func (p *Profile) rankOf(w *GPUWork) int {
	if len(p.Parts) == 0 {
		return p.Rank
	}
	return w.Rank
}

// A gpuRow is the sum of some work, with its parts.
type gpuRow struct {
	GPUWork
	parts []GPUWork
}

// gpuRows sums the work of one kind over devices and ranks, the longest first.
func (p *Profile) gpuRows(kind string) []*gpuRow {
	return p.groupGPU(func(w *GPUWork) (gpuKey, bool) { return gpuKey{name: w.Name, signature: w.Signature}, w.Kind == kind },
		func(a, b *gpuRow) int {
			return cmp.Or(cmp.Compare(b.Time.Sum, a.Time.Sum), cmp.Compare(b.Host, a.Host), cmp.Compare(a.Name+a.Signature, b.Name+b.Signature))
		})
}

// gpuDevices sums the kernels and graphs of each rank's devices.
func (p *Profile) gpuDevices() []*gpuRow {
	return p.groupGPU(func(w *GPUWork) (gpuKey, bool) {
		return gpuKey{rank: w.Rank, device: w.Device}, w.Kind == GPUKernel || w.Kind == GPUGraph
	}, func(a, b *gpuRow) int { return byDevice(a.GPUWork, b.GPUWork) })
}

func byDevice(a, b GPUWork) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Device, b.Device))
}

func (p *Profile) groupGPU(keyOf func(*GPUWork) (gpuKey, bool), order func(a, b *gpuRow) int) (rows []*gpuRow) {
	byKey := map[gpuKey]*gpuRow{}
	for _, w := range p.GPU.Work {
		w.Rank = p.rankOf(&w)
		if key, wanted := keyOf(&w); !wanted {
			continue
		} else if row := byKey[key]; row != nil {
			row.add(&w)
			row.parts = append(row.parts, w)
		} else {
			byKey[key] = &gpuRow{w, []GPUWork{w}}
			rows = append(rows, byKey[key])
		}
	}
	slices.SortStableFunc(rows, order)
	return rows
}
