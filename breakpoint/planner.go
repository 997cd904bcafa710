package breakpoint

import "errors"

// Planner plans the breakpoints of one module.
type Planner struct{}

// NewPlanner returns a planner for m.
func NewPlanner(m Module, o Options) *Planner { return &Planner{} }

// Plan returns an outcome for each site.
func (p *Planner) Plan(sites []Site) []Outcome {
	out := make([]Outcome, len(sites))
	for i := range out {
		out[i].Err = errors.ErrUnsupported
	}
	return out
}

// Plan is a breakpoint before it is bound to a process.
type Plan struct{}

func (p *Plan) Kind() Kind      { return Jump }
func (p *Plan) WhyTrap() string { return "" }
func (p *Plan) BodySize() int   { return 0 }
func (p *Plan) Place(bias, handler, body uint64) (*Breakpoint, error) {
	return nil, errors.ErrUnsupported
}
