package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/run/sandbox/tiny"
	"github.com/baton/baton/test/rig"
)

func (l lab) path(name string) string { return filepath.Join(l.Home, name) }

// schedule returns the one that has a name, from the shell's own site.
func (l lab) schedule(name, site string) (s shape.Schedule) {
	for line := range strings.Lines(l.Run("schedule", "list", "--json", "--site", site)) {
		s = shape.Schedule{}
		if json.Unmarshal([]byte(line), &s) == nil && s.Name == name {
			return s
		}
	}
	return shape.Schedule{}
}

func TestBatchesOnACluster(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	for _, station := range c.Stations {
		c.AddWorker(station, slices.Concat(shService, []string{"--slots", "2", "--service", "echo=echo"})...)
	}
	shell := func(t *testing.T) lab {
		sh := c.At(c.Stations[0])
		sh.T = t
		return lab{sh}
	}
	rig.Until(t, "both sites publish", func() bool { return strings.Count(shell(t).Run("services"), "echo,sh") == 2 })

	t.Run("each line, in order, and never through a shell", func(t *testing.T) {
		l := shell(t)
		lines := l.save("lines.txt", "\ufeffa  b\r\n\r\n$(touch x); {} *\r\n-last")
		for _, site := range []string{"site1", "site2"} {
			if got := l.Run("run", "--each", lines, "--site", site, "--service", "echo", "--", "<{}>"); got != "<a  b>\n<$(touch x); {} *>\n<-last>" {
				t.Errorf("at %s it printed %q", site, got)
			}
		}
		if r := l.Try("1\n2\n", "run", "--each", "-", "--service", "echo", "n"); r.Stdout != "n 1\nn 2\n" {
			t.Errorf("with no {} it gave %+v", r)
		}
		// The first ends last.
		const script = `echo log >&2; [ {} = 2 ] && touch %[1]q; until [ -e %[1]q ]; do sleep 0.05; done; echo $BATON_LINE | tee $BATON_OUT/f`
		r := l.Try("1\n2\n", "run", "--each", "-", "--out", "got", "--service", "sh", fmt.Sprintf(script, l.path("second")))
		if file, _ := os.ReadFile(l.path("got/2/f")); r.Stdout != "1\n2\n" || !strings.Contains(r.Stderr, "[2] log\n") || string(file) != "2\n" {
			t.Errorf("got %+v and the file %q", r, file)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		l := shell(t)
		l.Fails(65, "none.txt is empty", "run", "--each", l.save("none.txt", "\r\n"), "--service", "echo")
		l.Fails(65, "absent.txt", "run", "--each", "absent.txt", "--service", "echo")
		l.Fails(64, "goes with --each", "run", "--at-once", "2", "--service", "echo")
		l.Fails(69, "no site has a worker", "run", "--every-site", "--service", "scan")
		l.Fails(65, `"nightly" is not an agent's id`, "run", "--after", "nightly", "--service", "echo")
		for _, unknown := range []string{"0123456789abcdef@site1", "0123456789abcdef@site2", "0123456789abcdef@mars"} {
			l.Fails(1, "cannot run after "+unknown, "run", "--after", unknown, "--service", "echo")
			l.Fails(1, "there is no", "agent", "retry", unknown)
		}
		l.Fails(77, "is not ann's", "run", "--creds", c.User("ann", "agent:echo"), "--after", l.detach("true", "--site", "site2"), "--service", "echo")
		l.Fails(65, `"broken" is not an agent's state`, "agent", "list", "--state", "broken")
		l.Fails(65, `"61 2 * * *" is not a cron line`, "schedule", "add", "x", "61 2 * * *", "--service", "echo")
		l.Fails(65, "Mars/Olympus", "schedule", "add", "x", "@daily", "--zone", "Mars/Olympus", "--service", "echo")
		l.Fails(1, `no schedule named "y"`, "schedule", "add", "x", "@daily", "--after", "y", "--service", "echo")
		l.Fails(1, `no schedule named "x"`, "schedule", "remove", "x")
	})

	t.Run("failures are found, and run again, and so is what came after", func(t *testing.T) {
		l := shell(t)
		script := fmt.Sprintf(`echo {} >> %q; [ {} != b ] || [ -e %q ] || exit 3; echo {} | tee $BATON_OUT/f`, l.path("ran"), l.path("mended"))
		id := l.detach(script, "--each", l.save("abc.txt", "a\nb\nc\n"), "--at-once", "1")
		other := lab{l.At(c.Stations[1])}
		later := other.detach(`cat; cat $BATON_AFTER/1/files/2/f $BATON_AFTER/2/output`, "--after", id, "--after", other.detach("echo d"))
		if r := l.Try("", "agent", "wait", id); r.Code != 1 || r.Stdout != "a\nc\n" || !strings.Contains(r.Stderr, "for b: exit code 3") {
			t.Errorf("got %+v", r)
		}
		l.Fails(1, "after "+id+", which ended as failed", "agent", "wait", later)
		member := regexp.MustCompile(`\w+\.n2@site1`).FindString(l.Run("agent", "list", "--state", "failed"))
		if shown := l.Run("agent", "show", member); !strings.Contains(shown, "service sh -- 'echo b >>") {
			t.Errorf("the failure is shown as\n%s", shown)
		}
		l.save("mended", "")
		if got := l.Run("agent", "wait", l.Run("agent", "retry", id)); got != "a\nb\nc" {
			t.Errorf("after a retry it printed %q", got)
		}
		if ran, _ := os.ReadFile(l.path("ran")); string(ran) != "a\nb\nc\nb\n" {
			t.Errorf("these ran: %q", ran)
		}
		if got := l.Run("agent", "retry", "--wait", later); got != "a\nb\nc\nd\nb\nd" {
			t.Errorf("the later agent printed %q", got)
		}
	})

	t.Run("a retry waits for the run that was cancelled", func(t *testing.T) {
		l := shell(t)
		for _, site := range []string{"site1", "site2"} {
			script := fmt.Sprintf(`[ -e %[1]q ] && exec cat %[1]q; trap 'sleep 0.3; echo tidy > %[1]q; exit' TERM; touch %[1]q; echo up >&2; sleep 600 & wait`, l.path(site+".mark"))
			id := l.detach(script, "--site", site)
			l.logs(id, 1)
			l.Run("agent", "cancel", id)
			if got := l.Run("agent", "retry", "--wait", id); got != "tidy" {
				t.Errorf("at %s it printed %q", site, got)
			}
		}
	})

	t.Run("another user goes before a backlog", func(t *testing.T) {
		l := shell(t)
		// One slot is kept busy, and each agent of the backlog needs a permit to leave the other.
		blocker := l.detach(l.gate("never"))
		backlog := l.detach(l.gate("permit{}"), "--each", l.save("many.txt", numbers(100_000)))
		l.logs(backlog, 1)
		bob := lab{l.With("BATON_CREDS=" + c.User("bob", "agent:sh"))}
		id := bob.detach("echo bob")
		bob.shows(id, `"position":1,`)
		l.save("permit1", "")
		if got := bob.Run("agent", "wait", id); got != "bob" {
			t.Errorf("got %q", got)
		}
		l.Run("agent", "cancel", backlog, blocker)
		l.shows(backlog, `"done":1,"failed":0,"timed_out":0,"cancelled":99999`)
	})

	t.Run("from Go, with a module that travels once", func(t *testing.T) {
		client := c.Dial(baton.Config{}, c.Stations[0])
		text := arbitraryBytes(60_000)
		batch := baton.Agent{Module: tiny.Module{Text: string(text), Code: [][]byte{tiny.Write(1, 5)}}.Bytes(), Site: "site2", Each: strings.Fields(numbers(50))}
		before := c.Links[1].Down.Load()
		var last baton.Tally
		batch.Progress = func(tally baton.Tally) { last = tally }
		result, err := client.Run(rig.Context(t), batch)
		if err != nil || string(result.Output) != strings.Repeat(string(text[:5]), 50) || last != (baton.Tally{Total: 50, Done: 50}) || result.Tally != last {
			t.Errorf("got %+v, %v, after %+v", result.Tally, err, last)
		}
		if sent := c.Links[1].Down.Load() - before; sent > 3*int64(len(text)) {
			t.Errorf("the other site was sent %d bytes", sent)
		}
		if _, err := client.Run(rig.Context(t), baton.Agent{Service: "echo", Each: []string{}}); !errors.Is(err, baton.ErrInvalid) {
			t.Errorf("no lines gave %v", err)
		}
	})

	t.Run("from Python, over HTTP", func(t *testing.T) {
		needPrograms(t, "python3")
		l := shell(t)
		there := lab{l.At(c.Stations[1])}
		carol := lab{there.With("BATON_CREDS=" + c.User("carol", "agent:sh"))}
		carol.Run("schedule", "add", "carols", "@yearly", "--service", "sh")
		defer carol.Run("schedule", "remove", "carols")
		cancelled := there.Run("run", "--detach", "--label", "none", "--service", "echo")
		there.Run("agent", "cancel", cancelled)
		root, _ := filepath.Abs("..")
		url := l.Run("key", "create", "--url", "--allow", "agent:sh")
		python := l.With("BATON_URL="+url, "PYTHONPATH="+filepath.Join(root, "clients", "python"), "PYTHONDONTWRITEBYTECODE=1")
		python.Home = t.TempDir()
		p := python.Start("python3", filepath.Join(root, "test", "testdata", "batches.py"), carol.detach("false"), cancelled)
		if code := p.Wait(); code != 0 || p.Stdout.String() != "ok\n" {
			t.Errorf("exit code %d, after printing %q", code, p.Stdout)
		}
	})

	t.Run("a site that comes and goes", func(t *testing.T) {
		l := shell(t)
		there := lab{l.At(c.Stations[1])}
		l.Run("schedule", "add", "tick", "@every 1s", "--site", "site2", "--service", "sh", "echo $BATON_AGENT >> "+l.path("ticks"))
		l.Fails(1, "already", "schedule", "add", "tick", "@daily", "--site", "site2", "--service", "echo")
		c.Links[1].Cut()
		r := l.Try("", "run", "--detach", "--every-site", "--service", "sh", "echo $BATON_SITE")
		if !strings.Contains(r.Stderr, "out of reach: site2;") {
			t.Errorf("got %+v", r)
		}
		merge := l.detach("tr '\\n' +", "--after", strings.TrimSpace(r.Stdout))
		rig.Restart(c.Stations[0], c.Stations[1])
		last := there.schedule("tick", "site2").Next
		rig.Until(t, "the schedule runs with no uplink", func() bool {
			ran := func(run shape.ScheduledRun) bool { return run.State == "done" && !run.Time.Before(last) }
			return slices.ContainsFunc(there.schedule("tick", "site2").Runs, ran)
		})
		c.Links[1].Mend()
		if got := l.Run("agent", "wait", merge); got != "site1+site2+" {
			t.Errorf("the merge printed %q", got)
		}
		l.Run("schedule", "remove", "tick")
		if list := l.Run("schedule", "list"); list != "" {
			t.Errorf("this is left: %s", list)
		}
	})

	t.Run("lost with its station's disk", func(t *testing.T) {
		l := shell(t)
		station := c.Stations[1]
		id := lab{l.At(station)}.detach(l.gate("never"))
		later := l.detach("true", "--after", id)
		add := []string{"schedule", "add", "yearly", "@yearly", "--site", "site2", "--service", "echo"}
		l.Run(add...)
		l.Run("run", "--site", "site2", "--service", "echo") // it comes home behind the word of the schedule
		station.Kill()
		token := l.Run("token", "create", station.Name, "--role", "station")
		l.Serve("station", "--data", "new-disk", "--listen", station.Address, "--join", c.Hubs[0].Address, "--token", token)
		l.shows(id, `"state":"lost"`)
		l.Fails(69, "site2 lost its data directory", "agent", "wait", id)
		l.Fails(1, "which ended as lost", "agent", "wait", later)
		l.Fails(1, "there is no agent", "agent", "show", "0123456789abcdef@site2")

		rig.Until(t, "the schedule is listed as lost", func() bool { return l.schedule("yearly", "site2").Lost })
		if list := l.Run("schedule", "list"); !regexp.MustCompile(`yearly .* lost .*site2 lost its data directory`).MatchString(list) {
			t.Errorf("the list is\n%s", list)
		}
		if inbox := l.Run("inbox", "--no-follow"); strings.Count(inbox, `schedule "yearly": the station site2 lost its data directory`) != 1 {
			t.Errorf("the inbox has %q", inbox)
		}
		l.Fails(1, "lost its data directory", "schedule", "add", "x", "@daily", "--after", "yearly", "--service", "echo")
		l.Run(add...)
		if list := l.Run("schedule", "list"); strings.Count(list, "@yearly") != 1 || strings.Contains(list, "lost") {
			t.Errorf("once it has been added again, the list is\n%s", list)
		}
	})
}

// numbers returns lines that count from 1.
func numbers(count int) string {
	var lines strings.Builder
	for n := range count {
		fmt.Fprintln(&lines, n+1)
	}
	return lines.String()
}
