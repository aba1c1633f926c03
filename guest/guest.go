// Package guest is for programs that run as the steps of an agent, whether as WebAssembly modules or as services.
//
// A step needs nothing from it: standard input is the state so far, standard output the new state, and standard
// error the log. This package only names the variables and files through which a step learns and chooses the rest.
package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// A step chooses a site by writing its name to one of these files in [Out].
const (
	NextFile  = ".next"
	AgainFile = ".again"
)

// Each directory in [After] has these: what that agent printed, and the files that it left.
const (
	OutputFile = "output"
	FilesDir   = "files"
)

// Line returns the line that a member of a batch was made for.
func Line() string { return os.Getenv("BATON_LINE") }

// After returns the directory of the results of the agents that this one runs after, or "" if there are none.
// It has a directory for each, numbered from 1 in the order in which they were named.
func After() string { return os.Getenv("BATON_AFTER") }

// Agent returns the agent's id.
func Agent() string { return os.Getenv("BATON_AGENT") }

// Site returns the name of the site at which the step runs.
func Site() string { return os.Getenv("BATON_SITE") }

// Out returns the directory whose files go on to the next step, and come back with the result.
func Out() string { return os.Getenv("BATON_OUT") }

// In returns the directory of the files that the agent was sent with, or "" if there are none.
func In() string { return os.Getenv("BATON_IN") }

// Fence returns the fence of the step's locks, or 0 if it holds none.
func Fence() uint64 {
	fence, _ := strconv.ParseUint(os.Getenv("BATON_FENCE"), 10, 64)
	return fence
}

// Next has the next step run at a site, whatever the plan says. It takes effect if this step succeeds.
func Next(site string) error { return choose(NextFile, site) }

// Again has this step run once more, with the state that it leaves, at a site or else here. It takes effect if this step succeeds.
func Again(site string) error { return choose(AgainFile, site) }

func choose(file, site string) error {
	if Out() == "" {
		return errors.New("this program is not running as an agent's step, so it cannot choose a site; start it with `baton run`")
	}
	return os.WriteFile(filepath.Join(Out(), file), []byte(site), 0o666)
}

// Result is how one clone ended. A merge's input is one of these for each clone, as lines of JSON in the order of the plan.
type Result struct {
	Step string `json:"step"`
	Site string `json:"site"`
	// State is done, failed, timed_out or lost.
	State    string `json:"state"`
	ExitCode int    `json:"exit_code"`
	// Error says why, unless State is done.
	Error string `json:"error,omitempty"`
	// The clone's output is in Text if it is UTF-8, and otherwise in Base64.
	Text   string `json:"text"`
	Base64 []byte `json:"base64,omitempty"`
}

// Done reports whether the clone succeeded.
func (r Result) Done() bool { return r.State == "done" }

// Output returns what the clone printed.
func (r Result) Output() []byte { return append([]byte(r.Text), r.Base64...) }

// Results reads a merge's input.
func Results(input io.Reader) (results []Result, err error) {
	decoder := json.NewDecoder(input)
	for {
		var r Result
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			return results, nil
		}
		if err != nil {
			return nil, fmt.Errorf("the input is not the results of clones (%w); run this program as a plan's [merge]", err)
		}
		results = append(results, r)
	}
}
