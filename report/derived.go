package report

import "math"

// parts returns what a profile was merged from, which may be just itself.
func (p *Profile) parts() []Part {
	if len(p.Parts) > 0 {
		return p.Parts
	}
	return []Part{{p.RunID, p.Host, p.PID, p.Rank, p.Ranks, p.Elapsed, p.Complete, p.Ending}}
}

func (p *Profile) ranks() int { return max(p.Ranks, 1) }

// runTime adds up the parts' elapsed times, as a Function adds up their times.
func (p *Profile) runTime() (sum float64) {
	for _, part := range p.parts() {
		sum += part.Elapsed
	}
	return sum
}

// perThread is PEAK's column: the count over the calling threads, rounded up.
func (f *Function) perThread() uint64 {
	threads := uint64(max(f.ThreadCount, 1))
	return f.Count/threads + min(f.Count%threads, 1)
}

func (f *Function) perRank(p *Profile) float64 { return float64(f.Count) / float64(p.ranks()) }

// MarkMissed makes the count a lower bound, and the time an estimate, as calls may have gone unseen.
func (f *Function) MarkMissed() {
	if f.Detached = true; f.Time != nil {
		f.Time.Estimated, f.Time.Error, f.Time.ExclusiveEstimated = "some of its calls may have been missed, as a note says", nil, true
	}
}

// likelyCount is the estimate where Count is a lower bound, and else Count.
func (f *Function) likelyCount() uint64 {
	if f.Detached {
		return max(f.Count, f.CountEstimate)
	}
	return f.Count
}

func (f *Function) totalExact() bool {
	return f.Time != nil && f.Time.Estimated == "" && !f.Detached && !f.JIT
}

// csvTimes are the times among PEAK's columns; nil was not measured.
type csvTimes struct {
	CallMax   *float64 `json:"call_max_s"`
	CallMin   *float64 `json:"call_min_s"`
	Total     *float64 `json:"total_s"`
	Exclusive *float64 `json:"exclusive_s"`
	ThreadMax *float64 `json:"thread_max_s"`
	ThreadMin *float64 `json:"thread_min_s"`
}

func (f *Function) csvTimes() csvTimes {
	t := f.Time
	if t == nil {
		return csvTimes{}
	}
	return csvTimes{t.CallMax, t.CallMin, &t.Total, &t.Exclusive, &t.ThreadMax, &t.ThreadMin}
}

// addCounts sticks at the largest count, since one that wrapped would look plausible.
func addCounts(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }
