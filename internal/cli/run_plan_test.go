package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton"
)

func planFrom(t *testing.T, text string) (baton.Agent, error) {
	path := filepath.Join(t.TempDir(), "plan.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var job baton.Agent
	err := readPlan(&job, path, baton.Step{Retries: 2, Env: []string{"A=flag"}})
	return job, err
}

func TestAPlanReadsHoweverItWasSaved(t *testing.T) {
	job, err := planFrom(t, "\ufeffDispatch = 'Clone'\r\n[[Steps]]\r\nservice = 'a'\r\ntimeout = 90\r\nlabels = 'x'\r\nargs = ['-n', 5]\r\n[Steps.env]\r\nA = 1\r\n[merge]\r\nservice = 'b'\r\nretries = 0")
	if err != nil {
		t.Fatal(err)
	}
	s := job.Steps[0]
	if got := fmt.Sprint(job.Dispatch, s.Timeout, s.Labels, s.Args, s.Env, s.Retries, job.Merge.Retries); got != "clone1m30s [x] [-n 5] [A=1 A=flag] 2 0" {
		t.Fatal(got)
	}
}

func TestAMistypedPlanIsRefusedByLine(t *testing.T) {
	const start = "[[step]]\nservice = 'a'\n\n[[step]]\nservice = 'b'\n"
	for text, want := range map[string]string{
		start + "sight = 'x'":                `line 6: "sight" is not a key`,
		start + "timeout = 90s":              "in quotes",
		start + "timeout = 'soon'":           "line 6: timeout cannot be",
		start + "retries = 1000":             "line 6: the retries",
		start + "site = ['a']":               "line 6: site takes one value",
		start + "args = '-n 5'":              "line 6: args takes a list",
		start + "urgency = 5":                "line 6: urgency belongs to the whole plan",
		start + "name = 'step1'":             "line 4: another step",
		start + "[[step]]\nsite = 'x'":       "line 6: the step runs nothing",
		start + "[[step]]\nwasm = 'x'":       "line 7: cannot read the module",
		start + "[merge]\nservice = 'c'":     "line 6: only clones",
		"\ndispatch = 'clone'\n" + start:     "line 2: clones need a [merge]",
		"dispatch = 'fork'\n" + start:        `line 1: "fork" is not a dispatch`,
		start + "site =\u00a0'x'":            "no-break space",
		start + "partial = true":             "line 6: partial belongs to the merge",
		start + "[merge]\npartial = 'maybe'": "line 7: partial cannot be \"maybe\"; write true or false",
		strings.Repeat(start, 100):           "line 161: the plan has 200 steps",
		"# nothing":                          "has no steps",
	} {
		if _, err := planFrom(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}
