// Package demo runs a whole cluster on loopback, with robots, pickers, bidders and agents that use it through the client
// library, and checks what they see while servers are killed and sites are cut off.
//
// Each node is a child process. The demo writes only in a temporary directory, and listens only on loopback.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

// The hidden commands that the demo runs its own program with.
const (
	NodeCommand = "demo-node"
	StepCommand = "demo-step"
)

// patience bounds each wait for something that must happen. It is long, since the machine may be busy.
const patience = 90 * time.Second

// Config describes a run.
type Config struct {
	// Program is the path of baton.
	Program string
	// Port is the console's; 0 picks a free one.
	Port int
	// For, if not 0, has the demo inject faults by itself, and end after about that long.
	For time.Duration
	// Report gets the results, and Notify all else that the user should hear. Neither is called concurrently.
	Report func(Line)
	Notify func(text string)
}

// Line is one result.
type Line struct {
	// Kind is "console", "event" or "check".
	Kind string `json:"kind"`
	// Seconds counts from when the cluster was ready.
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
	Failed  bool    `json:"failed,omitempty"`
}

// demo is a run.
type demo struct {
	Config
	cluster *cluster
	admin   *baton.Client
	checks  checks
	sale    atomic.Value // a string: the latest word from the auction

	mu      sync.Mutex
	started time.Time
	mishaps []string // at most one for each actor, and for each start of a node
}

// Run returns once ctx has ended or the time is up, every process has gone and the directory has been removed.
// It fails with fault.Failed if a check did.
func Run(ctx context.Context, config Config) (err error) {
	d := &demo{Config: config, started: time.Now()}
	door, err := listen(config.Port)
	if err != nil {
		return err
	}
	defer door.Close()
	dir, err := os.MkdirTemp("", "baton-demo-")
	if err != nil {
		return fault.CannotRun.Errorf("the demo needs a temporary directory (%w); set TMPDIR to one that can be written", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	d.cluster = newCluster(config.Program, dir, d.mishap)
	defer d.cluster.close()

	d.Notify("starting 3 hubs, 5 stations at 3 sites and 3 workers in " + dir)
	starting, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	d.admin, err = d.cluster.found(starting, "http://"+door.Addr().String())
	if err != nil {
		return err
	}
	defer d.admin.Close()
	if err := d.cluster.grow(starting, d.admin); err != nil {
		return err
	}
	actors := &cast{demo: d}
	defer actors.dismiss()
	if err := actors.enrol(starting); err != nil {
		return err
	}
	link, err := d.admin.ConsoleLink(starting, baton.ConsoleConfig{Expires: 12 * time.Hour})
	if err != nil {
		return err
	}
	stop, err := d.serveConsole(ctx, door)
	if err != nil {
		return err
	}
	defer stop()
	d.announce(link)
	return d.play(ctx, actors)
}

func (d *demo) announce(link string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.started = time.Now()
	d.Report(Line{Kind: "console", Text: link})
	if d.For == 0 {
		d.Notify(fmt.Sprintf("open that link, and press Ctrl-C here to finish. For `baton console` and the other commands:\n  export BATON_CREDS=%s BATON_STATION=%s",
			quote(d.cluster.adminCreds()), strings.Join(addresses(d.cluster.hubs), ",")))
	}
}

// play runs the actors to their end, and judges what they saw.
//
// They stop in two stages. When the show ends, they begin nothing new. What is under way and ends in a check,
// an auction or a tour, goes on until it is done or the work is stopped.
func (d *demo) play(ctx context.Context, actors *cast) error {
	work, stopWork := context.WithCancel(ctx)
	defer stopWork()
	show, endShow := context.WithCancel(work)
	defer endShow()
	var acting sync.WaitGroup
	actors.start(work, show, &acting)

	unattended := d.For != 0
	if !unattended {
		<-ctx.Done()
	} else if err := d.injectFaults(ctx); err != nil {
		if ctx.Err() == nil {
			d.mishap(err.Error())
		}
		stopWork()
	}

	endShow()
	overdue := time.AfterFunc(patience, stopWork)
	acting.Wait()
	inTime := overdue.Stop()
	if !inTime {
		d.mishap(fmt.Sprintf("some work had not finished %v after the cluster was whole again", patience))
	}

	finished := unattended && ctx.Err() == nil
	if err := d.conclude(finished); err != nil {
		return err
	}
	if unattended {
		return ctx.Err()
	}
	return nil // Ctrl-C is how an attended demo is meant to end
}

// conclude reports the checks, and fails if one did.
func (d *demo) conclude(finished bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var failures []string
	for _, c := range d.checks.verdicts(finished) {
		d.Report(Line{Kind: "check", Seconds: d.seconds(), Text: c.Claim + ": " + c.Detail, Failed: c.Failed})
		if c.Failed {
			failures = append(failures, "it is not shown that "+c.Claim)
		}
	}
	if d.For != 0 { // with somebody at the console, an actor or a node may be revoked on purpose
		failures = append(failures, d.mishaps...)
	}
	if len(failures) > 0 {
		return fault.Failed.Errorf("the demo failed: %s", strings.Join(failures, "; "))
	}
	return nil
}

func (d *demo) seconds() float64 { return float64(time.Since(d.started).Milliseconds()) / 1000 }

// tell reports something that has happened.
func (d *demo) tell(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.Report(Line{Kind: "event", Seconds: d.seconds(), Text: fmt.Sprintf(format, args...)})
}

// mishap reports something that no fault should have caused.
func (d *demo) mishap(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mishaps = append(d.mishaps, text)
	d.Report(Line{Kind: "event", Seconds: d.seconds(), Text: text, Failed: true})
}

// flip breaks or repairs a node, and says so if that changed anything.
func (d *demo) flip(ctx context.Context, name string, broken bool) error {
	done, err := d.cluster.flip(ctx, name, broken)
	if done != "" {
		d.tell("%s", done)
	}
	return err
}
