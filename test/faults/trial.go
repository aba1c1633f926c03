//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/check"
	"github.com/baton/baton/test/faults/history"
)

// finding is a breach of a promise.
type finding struct{ check, text string }

func (f finding) Error() string { return f.check + ": " + f.text }

func (c *cluster) find(check, format string, args ...any) {
	f := finding{check, fmt.Sprintf(format, args...)}
	c.say("FOUND %v", f)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.findings = append(c.findings, f)
}

// trial is one run: faults, then calm, then the checks.
func trial(ctx context.Context, s setting, seed uint64, duration time.Duration) error {
	deal, flags := schedule, fmt.Sprintf("-seed %d -for %v", seed, duration)
	if len(s.siblings) > 0 {
		deal, flags = threeSchedule, flags+" -three"
	}
	if s.haste != 1 {
		flags += fmt.Sprint(" -haste ", s.haste)
	}
	faults, idle := deal(seed, duration), processorTime()
	return withCluster(ctx, s, func(c *cluster) error {
		c.say("seed %d: %d faults in %v, in %s", seed, len(faults), duration, c.dir)
		c.inflict(ctx, faults, duration)
		calm := history.Now()
		c.say("the faults have stopped")
		if c.settle(ctx) {
			c.say("everything has made progress")
			c.checkOwners(ctx)
			c.retireAll(syscall.SIGKILL)
		} else if ctx.Err() == nil {
			c.describe(ctx)
			c.retireAll(syscall.SIGQUIT)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		load := float64(processorTime()-idle) / float64(time.Since(c.began))

		events := c.read()
		if err := check.Coverage(events, calm, duration); err != nil {
			c.find("coverage", "%v", err)
		}
		if n := c.strangers.Load(); n > 0 {
			c.find("coverage", "%d connections escaped the faults, since they came from no known address; see how rewrite, in build.go, finds dialers", n)
		}
		if n := c.reseated.Load(); len(c.siblings) > 0 && n < int64(duration/(4*time.Minute)) {
			c.find("coverage", "a station must be replaced for each four minutes of faults, and %d were", n)
		}
		inflicted := map[string]int{}
		for _, f := range faults {
			inflicted[f.Kind]++
		}
		c.say("faults: %s", listed(inflicted))
		c.say("hubs replaced: %d", c.hubsReplaced())
		c.say("done under them: %s", listed(check.Tally(events, calm)))
		c.say("%d events, with %.0f%% of one core", len(events), 100*load)
		var failures []error
		for _, f := range c.judge("") {
			failures = append(failures, f)
		}
		if len(failures) > 0 {
			failures = append(failures, fmt.Errorf("for the same schedule, use %s", flags))
		}
		return errors.Join(failures...)
	})
}

func listed(counts map[string]int) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprint(name, " ", counts[name]))
	}
	return strings.Join(items, ", ")
}

// processorTime is what the runner has used, with all of its children that have ended.
func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		if syscall.Getrusage(who, &used) == nil {
			total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
		}
	}
	return total
}

func (c *cluster) read() []history.Event {
	c.reading.Lock()
	defer c.reading.Unlock()
	events, err := c.events.Events()
	if err != nil {
		c.find("runner", "reading the history: %v", err)
	}
	return events
}

// settle waits for all that must happen once the faults have stopped. It gives up when nothing more has for a while.
func (c *cluster) settle(ctx context.Context) bool {
	calm := history.Now()
	duties := check.RebootDuties()
	for _, name := range c.clients {
		duties = append(duties, check.Duties(name, name == transient || slices.Contains(pythons, name))...)
	}
	audit, cancel := context.WithCancel(ctx)
	defer cancel()
	audited, events := make(chan struct{}), c.read()
	c.chores.Go(func() {
		defer close(audited)
		var audits errgroup.Group
		for _, site := range c.sites {
			audits.Go(func() error { return c.auditAgents(audit, site, events) })
		}
		audits.Go(func() error { return c.auditGroups(audit) })
		if err := audits.Wait(); err != nil && audit.Err() == nil {
			c.find("errors", "%v", err)
		}
	})
	var missing []string
	const pause = 500 * time.Millisecond
	// Counting pauses, and not the time that has passed, forgives a machine that stands still.
	for idle, told := time.Duration(0), time.Now(); idle < c.stuckAfter; idle += pause {
		if !bell.Sleep(ctx, pause) {
			return false
		}
		before := len(missing)
		sofar := c.read()
		missing = append(check.Missing(sofar, calm, duties), check.SilentDevices(sofar, calm)...)
		select {
		case <-audited:
		default:
			missing = append(missing, "the admin's look at each agent and entry")
		}
		if c.replacing.TryLock() {
			c.replacing.Unlock()
		} else {
			missing = append(missing, "the replacement of a hub")
		}
		if c.reseating.TryLock() {
			c.reseating.Unlock()
		} else {
			missing = append(missing, "the replacement of a station")
		}
		if len(missing) == 0 {
			return true
		}
		if len(missing) < before {
			idle = 0
		}
		if time.Since(told) > 10*time.Second {
			told = time.Now()
			c.say("waiting for %s", brief(missing))
		}
	}
	c.find("progress", "after the faults, none of these came for %v: %s", c.stuckAfter, brief(missing))
	return false
}

func brief(items []string) string {
	const shown = 20
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// auditAgents asks a site for the result of each of its agents once more, now that it has been through the later faults.
func (c *cluster) auditAgents(ctx context.Context, site string, events []history.Event) error {
	admin, err := c.dial(ctx, c.machinesAt(site)...)
	for errors.Is(err, baton.ErrUnavailable) && bell.Sleep(ctx, 200*time.Millisecond) {
		admin, err = c.dial(ctx, c.machinesAt(site)...)
	}
	if err != nil {
		return err
	}
	defer admin.Close()
	for _, e := range events {
		if e.Kind == history.Submitted && strings.Contains(e.ID, "@"+site) { // each station's name begins with its site's
			result, err := admin.Wait(ctx, e.ID, baton.Follower{})
			if result.State == "" {
				return fmt.Errorf("the agent %s has no result: %w", e.ID, err)
			}
			c.history.Add(history.Ending(result, err))
		}
	}
	return nil
}

// auditGroups reads each group once more from the hubs' disks.
func (c *cluster) auditGroups(ctx context.Context) error {
	reader := fmt.Sprint("audit at ", history.Now())
	for _, name := range history.Groups {
		for entry, err := range c.admin.Group(name).Entries(ctx, baton.From(1), baton.NoFollow()) {
			if err != nil {
				return fmt.Errorf("reading %s: %w", name, err)
			}
			c.history.Add(history.Reading(name, reader, entry))
		}
	}
	return nil
}

// describe saves what the command line can tell of a cluster that is stuck.
func (c *cluster) describe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var text []byte
	var hubs []string
	for _, m := range c.hubMachines {
		hubs = append(hubs, m.direct)
	}
	for _, args := range [][]string{{"status"}, {"places"}, {"locks"}, {"agent", "list"}} {
		args = append(args, "--creds", c.adminCreds(), "--station", strings.Join(hubs, ","))
		out, err := exec.CommandContext(ctx, filepath.Join(c.programs, "baton"), args...).CombinedOutput()
		text = fmt.Appendf(text, "%s: %v\n%s\n", args[0], err, out)
	}
	if err := os.WriteFile(filepath.Join(c.dir, "stuck.txt"), text, 0o600); err != nil {
		c.find("runner", "%v", err)
	}
}

// judge returns all findings so far, with those of one check of the history, or with "" of each.
func (c *cluster) judge(only string) []finding {
	events := c.read()
	for _, k := range check.All {
		if only == "" || only == k.Name {
			if err := k.Run(events); err != nil {
				c.find(k.Name, "%v", err)
			}
		}
	}
	c.mu.Lock()
	processes := slices.Clone(c.processes)
	c.mu.Unlock()
	for _, p := range processes {
		if crash := p.crash(); crash != nil {
			c.find("exits", "%s crashed: %s", p.name, crash)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.findings)
}
