// Package api is what peakd and its clients say to each other. docs/peakd.md describes it.
package api

import (
	"encoding/json"
	"fmt"
	"time"
)

// Version numbers the API. New fields and operations need no new number.
const Version = 1

// Limits of size.
const (
	MaxRequest   = 1 << 20
	MaxSnapshot  = 16 << 20
	MaxPIDs      = 1024
	MaxFunctions = 200 // of one profile in a list
)

// The operations.
const (
	Attach   = "attach"
	List     = "list"
	Snapshot = "snapshot"
	Add      = "add"
	Remove   = "remove"
	Pause    = "pause"
	Resume   = "resume"
	Stop     = "stop"
)

// A Request is the one line that a client sends on a connection.
type Request struct {
	Version int    `json:"version"`
	Op      string `json:"op"`
	ID      string `json:"id,omitempty"`

	PIDs    []int    `json:"pids,omitempty"`
	Dir     string   `json:"dir,omitempty"`
	Options []Option `json:"options,omitempty"`
	Env     []string `json:"env,omitempty"`
	Umask   *int     `json:"umask,omitempty"`

	Targets []string `json:"targets,omitempty"`
	Groups  []string `json:"groups,omitempty"`

	Format    string `json:"format,omitempty"`
	Functions bool   `json:"functions,omitempty"`
}

// An Option is one of peak attach, by its long name.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Response is the one line that comes back.
type Response struct {
	Version  int             `json:"version"`
	Error    *Error          `json:"error,omitempty"`
	Profiles []Profile       `json:"profiles"`
	Report   json.RawMessage `json:"report,omitempty"`
	Text     string          `json:"text,omitempty"`
	Messages string          `json:"messages,omitempty"` // what peak attach would have printed
}

// The codes of errors.
const (
	BadRequest  = "bad_request"
	BadVersion  = "bad_version"
	Denied      = "denied"
	NotFound    = "not_found"
	OverLimit   = "over_limit"
	Unavailable = "unavailable"
	Failed      = "failed"
)

// An Error has a code for programs and a message for people.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Refusal returns a Response that holds only an error.
func Refusal(code, format string, args ...any) Response {
	return Response{Error: &Error{code, fmt.Sprintf(format, args...)}}
}

// The states of a profile.
const (
	Running = "running"
	Paused  = "paused"
	Stalled = "stalled" // it has not answered in time, so the figures are old
	Ended   = "ended"
	Lost    = "lost" // its worker died, and left only the last checkpoint
)

// A Profile is an overview of one.
type Profile struct {
	ID      string    `json:"id"`
	UID     int       `json:"uid"`
	State   string    `json:"state"`
	Ending  string    `json:"ending,omitempty"`
	PIDs    []int     `json:"pids"`
	Program string    `json:"program"`
	Job     string    `json:"job"`
	Folder  string    `json:"folder"`
	Started time.Time `json:"started"`
	Elapsed float64   `json:"elapsed_s"`
	Ranks   int       `json:"ranks"`
	// Overhead is a share of Elapsed.
	Overhead  float64    `json:"overhead"`
	Functions []Function `json:"functions,omitempty"`
	Omitted   int        `json:"functions_omitted,omitempty"`
}

// Live tells whether it may still measure.
func (p *Profile) Live() bool { return p.State != Ended && p.State != Lost }

// Sampled is the Step of a function that is no target, and is known only from samples of stacks.
const Sampled = "sampled"

// A Function holds the running totals of one.
type Function struct {
	Name       string   `json:"name"`
	Module     string   `json:"module"`
	Step       string   `json:"step"`
	Count      uint64   `json:"count"`
	CountExact bool     `json:"count_exact"`
	Estimate   uint64   `json:"count_estimate,omitempty"`
	Total      *float64 `json:"total_s"`
	Exclusive  *float64 `json:"exclusive_s"`
	TimeExact  bool     `json:"time_exact"`
	Overhead   float64  `json:"overhead_s"`
}

// JobVariables returns those that count in a Request's Env, beside PEAK_*.
func JobVariables() []string {
	return []string{"SLURM_JOB_ID", "SLURM_JOBID", "SLURM_STEP_ID", "SLURM_STEPID"}
}
