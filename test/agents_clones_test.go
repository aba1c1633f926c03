package test

import (
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestAPlanFailsWithACloneUnlessItsMergeIsPartial(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], shService...)
	l := lab{c.Shell}
	const plan = `dispatch = "clone"
		[[step]]
		service = "sh"
		args = ["true"]
		[[step]]
		service = "sh"
		args = ["exit 3"]
		[merge]
		service = "sh"
		args = ["grep -c done"]
		`
	for _, want := range []struct {
		more, state string
		code        int
	}{{"", "failed", 1}, {"partial = true", "done", 0}} {
		if r := l.Try("", "run", l.save("plan.toml", plan+want.more)); r.Code != want.code || r.Stdout != "1\n" {
			t.Errorf("with %q: %+v", want.more, r)
		}
		latest, _, _ := strings.Cut(l.Run("agent", "list", "--json"), "\n")
		if !strings.Contains(latest, `"state":"`+want.state+`"`) || !strings.Contains(latest, "1 of 2 clones did not succeed; step2") {
			t.Errorf("with %q, the listing has %s", want.more, latest)
		}
	}
}

func TestCheckRefusesWhatRunWould(t *testing.T) {
	t.Parallel()
	l := lab{rig.NewShell(t)}
	const step = "[[step]]\nservice = 'sh'\n"
	wordy := step + "args = ['" + strings.Repeat("x", 100_000) + "']\n"
	for want, args := range map[string][]string{
		"200 steps":          {l.save("long.toml", strings.Repeat(step, 200))},
		"counting any merge": {l.save("merged.toml", "dispatch = 'clone'\n"+strings.Repeat(step, 64)+"[merge]\nservice = 'sh'")},
		"256 KiB":            {l.save("wordy.toml", strings.Repeat(wordy, 3))},
		"urgency":            {"--service", "sh", "--urgency", "101"},
		"agent name":         {"--service", "sh", "--name", strings.Repeat("x", 1000)},
	} {
		l.Fails(65, want, append([]string{"run", "--check"}, args...)...)
	}
	l.Run("run", "--check", l.save("longest.toml", strings.Repeat(step, 64)))
}
