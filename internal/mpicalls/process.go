package mpicalls

import (
	"github.com/peak-profiler/peak/internal/instrument"
	"github.com/peak-profiler/peak/internal/stub"
)

// A process is one that has loaded an MPI.
type process struct {
	*Recorder
	space *instrument.Space
	abi   uint64

	rank, size int    // size is 0 until its MPI has told
	from, to   uint64 // ticks between which its share is taken; to is 0 until MPI_Finalize

	ledger
	polls   *stub.MPIPolls
	summed  map[int]stub.MPIPoll // what has been taken from polls
	flights map[uint64]flight    // by their starts
}

// A flight is a call that had not returned at the last look.
type flight struct {
	site  *site
	ticks uint64
}

func newProcess(r *Recorder, space *instrument.Space) *process {
	p := &process{
		Recorder: r, space: space, rank: r.LaunchedAs(space.PID()), from: r.Clock.Read(0).Now(),
		polls: new(stub.MPIPolls), summed: map[int]stub.MPIPoll{}, flights: map[uint64]flight{},
	}
	p.ledger = newLedger(p.locate)
	_ = space.Stub().ClearMPIPolls() // it fails only if the process is gone
	return p
}

// introduce tells the stub which MPI it has to do with.
func (p *process) introduce(modules []instrument.Module) {
	var helpers []uint64
	p.abi, helpers = p.choose(modules)
	_ = p.space.Stub().TellMPI(p.abi, helpers)
}

func (p *process) notice(notice any) {
	switch n := notice.(type) {
	case instrument.Emitted:
		p.take(n)
	case instrument.Asked:
		if n.Source == stub.SourceMPI {
			p.answer(n.Subject&0xff, n.Subject>>8, n.Result)
		}
	case instrument.ThreadEnded:
		delete(p.threads, n.TID)
	case instrument.Unloaded:
		p.unloaded(n.Module)
	case instrument.Tick:
		p.look()
	case instrument.Ending:
		p.retire(p)
	}
}

func (p *process) take(events instrument.Emitted) {
	var spare stub.MPICall
	var t *thread
	for kind, words := range events.From(stub.SourceMPI) {
		if t == nil {
			t = p.thread(events.TID)
		}
		switch {
		case int(kind) < len(p.rows):
			call, whole := stub.ReadMPICall(words, &spare)
			p.returned(t, p.site(kind, call.Site), call, whole)
		case kind == stub.MPICompleted && len(words) == 3:
			t.completed(words[0], words[2])
		case kind == stub.MPIStarted && len(words) == 1:
			t.started = append(t.started, words[0])
		case kind == stub.MPIRanked && len(words) == 2 && words[0] < words[1] && words[1] <= maxRanks:
			p.rank, p.size = int(words[0]), int(words[1])
			p.Ranked(p.space.PID(), p.rank, p.size)
		}
	}
}

func (p *process) returned(t *thread, s *site, call *stub.MPICall, whole bool) {
	if len(p.flights) > 0 {
		delete(p.flights, call.Start)
	}
	if s.row.shape == stub.MPIInit {
		p.from = call.End
	}
	if s.row.shape == stub.MPIFinalize {
		delete(p.flights, 0)
	}
	p.enter(t, s, call, whole)
}

func (p *process) answer(question, number, caller uint64) {
	if number >= uint64(len(p.rows)) {
		return
	}
	s := p.site(uint32(number), caller)
	switch question {
	case stub.MPIAsksAbort:
		s.count++
		p.Aborting(p.rank)
	case stub.MPIAsksFinalize:
		p.to, p.flights[0] = p.Clock.Read(0).Now(), flight{site: s}
		p.Finalizing(Rank{p.space, p.rank, p.size})
	}
}

// look reads what no event tells: calls in flight, and polls that found nothing.
func (p *process) look() {
	flights := p.space.Stub().MPIFlights()
	now := p.Clock.Read(0).Now()
	for _, f := range flights {
		if start := f.Event.Start; f.Call < uint64(len(p.rows)) && start <= now && start >= p.from {
			// A poll may end without an event.
			if row := &p.rows[f.Call]; !row.polls() && row.shape != stub.MPIFinalize {
				p.flights[start] = flight{p.site(uint32(f.Call), f.Event.Site), now - start}
			}
		}
	}
	if p.space.Stub().ReadMPIPolls(p.polls) == nil {
		for i, poll := range p.polls {
			if before := p.summed[i]; poll.Count > before.Count && poll.Ticks >= before.Ticks && poll.Call < uint64(len(p.rows)) {
				s := p.site(uint32(poll.Call), poll.Site)
				s.count, s.ticks, p.summed[i] = s.count+poll.Count-before.Count, s.ticks+poll.Ticks-before.Ticks, poll
			}
		}
	}
	if n := p.space.Stub().Dropped(stub.SourceMPI); n > 0 {
		p.Note("some MPI calls could not be recorded in time, so the MPI counts are lower bounds")
	}
	if p.abi < stub.MPIOpen && len(p.sites) > 0 {
		p.Note("this MPI is not of the Open MPI or MPICH family, or there are two, so its calls have counts and times but no sizes or peers")
	}
}
