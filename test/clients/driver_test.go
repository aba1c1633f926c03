//go:build unix

// Package clients tests the Go, Python and JavaScript clients as real processes, against real servers.
package clients

// A driver is a program that does what each line of its input says, without waiting for earlier lines, and prints what happens:
//
//	lock NAME        held NAME FENCE, and perhaps later: lost NAME
//	trusted NAME     trusted NAME yes, or no
//	release NAME     released NAME
//	send GROUP TEXT  sent GROUP SEQ
//	store GROUP TEXT the same, for a stored message
//	read GROUP       entry GROUP TEXT, for each message
//
// A command that fails prints: failed COMMAND CODE. This file has the driver for Go, and what runs all three.

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestMain(m *testing.M) {
	if os.Getenv("DRIVER_TTL") == "" {
		rig.Main(m)
	}
	if err := drive(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type goDriver struct {
	*baton.Client
	holds sync.Map
}

func drive(ctx context.Context) error {
	ttl, err := time.ParseDuration(os.Getenv("DRIVER_TTL") + "s")
	if err != nil {
		return err
	}
	d := new(goDriver)
	d.Client, err = baton.Dial(ctx, baton.Config{TTL: ttl, StateDir: os.Getenv("DRIVER_STATE"), Offline: true})
	if err != nil {
		return err
	}
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		var pending *baton.Pending
		if len(words) > 2 {
			options := map[string][]baton.PublishOption{"store": {baton.Stored()}}[words[0]]
			if pending, err = d.Group(words[1]).PublishAsync(ctx, []byte(words[2]), options...); err != nil {
				return err
			}
		}
		go func() {
			if err := d.obey(ctx, words[0], words[1], pending); err != nil {
				fmt.Println("failed", words[0], baton.ErrorCode(err))
			}
		}()
	}
	return nil
}

func (d *goDriver) obey(ctx context.Context, command, name string, pending *baton.Pending) (err error) {
	known, _ := d.holds.Load(name)
	hold, _ := known.(*baton.Hold)
	switch command {
	case "lock":
		if hold, err = d.Lock(ctx, name); err != nil {
			return err
		}
		d.holds.Store(name, hold)
		fmt.Println("held", name, hold.Fence())
		<-hold.Context().Done()
		if errors.Is(context.Cause(hold.Context()), baton.ErrLost) {
			fmt.Println("lost", name)
		}
	case "trusted":
		fmt.Println("trusted", name, map[bool]string{true: "yes", false: "no"}[hold.Remaining() > 0])
	case "release":
		if err = hold.Release(); err == nil {
			fmt.Println("released", name)
		}
	case "read":
		for entry, err := range d.Group(name).Entries(ctx, baton.From(2)) {
			if err != nil {
				return err
			}
			if entry.Kind == baton.KindMessage {
				fmt.Println("entry", name, string(entry.Data))
			}
		}
	default:
		var seq uint64
		if seq, err = pending.Wait(ctx); err == nil {
			fmt.Println("sent", name, seq)
		}
	}
	return err
}

// need skips a test if a command fails here, except in CI.
func need(t *testing.T, command ...string) {
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%q: %v\n%s", command, err, out)
	} else if err != nil {
		t.Skipf("this test needs %q to work: %v", command, err)
	}
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// inCheckout returns the full path of a file, given its path from the top of the checkout.
func inCheckout(t testing.TB, path string) string {
	full, err := filepath.Abs(filepath.Join("../..", path))
	check(t, err)
	return full
}

// withPython returns a shell in which Python finds the checkout's client.
func withPython(s rig.Shell) rig.Shell {
	return s.With("PYTHONPATH="+inCheckout(s.T, "clients/python"), "PYTHONDONTWRITEBYTECODE=1")
}

// robot is an identity that has a driver in one language. Its locks and its group start with its name.
type robot struct {
	*testing.T
	name, keyID string
	shell       rig.Shell
	command     []string

	process *os.Process
	input   io.Writer
	output  *rig.Output
	wait    func() error
}

// newRobots returns a robot for each language that this machine has, with a group of its own that the admin is in too.
func newRobots(t *testing.T, c *rig.Cluster, admin *baton.Client, prefix string) (all []*robot) {
	self, err := os.Executable()
	check(t, err)
	for language, command := range map[string][]string{
		"go":     {self},
		"python": {"python3", inCheckout(t, "test/clients/driver.py")},
		"js":     {"node", inCheckout(t, "test/clients/driver.js")},
	} {
		if _, err := exec.LookPath(command[0]); err != nil && os.Getenv("CI") == "" {
			t.Logf("%s is left out, since %s is not installed", language, command[0])
			continue
		}
		r := &robot{T: t, name: prefix + language, command: command}
		creds := c.User(r.name)
		url, id, err := admin.CreateURL(rig.Context(t), baton.KeyConfig{For: r.name})
		check(t, err, admin.Group(r.name).Create(rig.Context(t), baton.GroupConfig{Open: true, History: true}))
		r.keyID, r.shell = id, withPython(c.With("BATON_CREDS="+creds, "BATON_URL="+url))
		r.shell.Run("group", "join", r.name)
		all = append(all, r)
	}
	return all
}

// start runs the robot's driver, which knows only these stations.
func (r *robot) start(ttl int, state string, stations ...string) {
	env := []string{fmt.Sprint("DRIVER_TTL=", ttl), "DRIVER_STATE=" + state, "BATON_STATION=" + strings.Join(stations, ",")}
	cmd := r.shell.With(env...).Command(r.command[0], r.command[1:]...)
	r.output = new(rig.Output)
	cmd.Stdout, cmd.Stderr = r.output, r.output
	var err error
	r.input, err = cmd.StdinPipe()
	check(r, err, cmd.Start())
	r.process, r.wait = cmd.Process, sync.OnceValue(cmd.Wait)
	r.Cleanup(r.kill)
	r.hear("ready")
}

func (r *robot) kill() {
	_ = r.process.Kill() // it may have ended
	_ = r.wait()
}

// tell gives the driver some commands. In these and in what it is to print, @ stands for the robot's name.
func (r *robot) tell(commands ...string) {
	for _, command := range commands {
		_, err := fmt.Fprintln(r.input, strings.ReplaceAll(command, "@", r.name))
		check(r, err)
	}
}

// said returns the rest of each line that the driver has printed with a prefix.
func (r *robot) said(prefix string) (rests []string) {
	for line := range strings.Lines(r.output.String()) {
		if rest, ok := strings.CutPrefix(line, strings.ReplaceAll(prefix, "@", r.name)); ok && strings.HasSuffix(rest, "\n") {
			rests = append(rests, strings.TrimSpace(rest))
		}
	}
	return rests
}

// hear waits for a line with a prefix, and returns the rest of the first. Any failure that it does not ask for is fatal.
func (r *robot) hear(prefix string) string {
	r.Helper()
	rig.Until(r, r.name+" prints "+prefix, func() bool {
		crashed := strings.Contains(r.output.String(), "Error")
		if len(r.said(prefix)) == 0 && (crashed || (len(r.said("failed")) > 0 && !strings.HasPrefix(prefix, "failed"))) {
			r.Fatalf("%s should print %q, and has printed:\n%s", r.name, prefix, r.output)
		}
		return len(r.said(prefix)) > 0
	})
	return r.said(prefix)[0]
}
