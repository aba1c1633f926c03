package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// groupLayout is rig.Full without the worker, which groups do not use.
var groupLayout = rig.Layout{Hubs: 3, Stations: 2}

// bidLines returns the real bids, or as many made-up ones. Some lines may occur twice.
func bidLines(t *testing.T) []string {
	data, err := os.ReadFile(filepath.Join("..", "..", "shared", "data", "ebay-bids.csv"))
	if err == nil {
		return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n")), "\n")[1:]
	}
	t.Logf("making up the bids: %v", err)
	lines := make([]string, 7870)
	for i := range lines {
		lines[i] = fmt.Sprintf("%d,b%04d,%d.50,%d", 1+i/12, i%997, i%300, i%7)
	}
	return lines
}

// publisher is a `baton pub` that the test feeds.
type publisher struct {
	t      *testing.T
	input  io.WriteCloser
	output *bufio.Scanner
	wait   func() error
	stderr rig.Output
	seqs   []int
}

func startPublisher(t *testing.T, shell rig.Shell, group string) *publisher {
	cmd := shell.Command("baton", "pub", group)
	p := &publisher{t: t, wait: cmd.Wait}
	cmd.Stderr = &p.stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		p.input, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p.output = bufio.NewScanner(output)
	return p
}

func (p *publisher) feed(lines []string) {
	if _, err := io.WriteString(p.input, strings.Join(lines, "\n")+"\n"); err != nil {
		p.t.Fatalf("%v: %s", err, &p.stderr)
	}
}

// await reads sequence numbers until there are n in all.
func (p *publisher) await(n int) {
	for len(p.seqs) < n {
		p.output.Scan()
		seq, err := strconv.Atoi(p.output.Text())
		if err != nil {
			p.t.Fatalf("after %d numbers pub printed %q: %s", len(p.seqs), p.output.Text(), &p.stderr)
		}
		p.seqs = append(p.seqs, seq)
	}
}

func (p *publisher) finish(n int) {
	_ = p.input.Close()
	p.await(n)
	if extra, err := p.output.Scan(), p.wait(); extra || err != nil {
		p.t.Fatalf("pub printed %q too, and ended with %v: %s", p.output.Text(), err, &p.stderr)
	}
}

func TestGroupKeepsOneOrderThroughKills(t *testing.T) {
	t.Parallel()
	layout := groupLayout
	layout.Delay = 10 * time.Millisecond // so that batches and answers are in flight at the kill
	c, bids := rig.NewCluster(t, layout), bidLines(t)
	c.Run("group", "create", "bids")
	var (
		senders []*publisher
		shares  [][]string
	)
	for i, share := range slices.Collect(slices.Chunk(bids, len(bids)/3+1)) {
		name := fmt.Sprint("sender", i)
		shell := c.With("BATON_CREDS=" + c.User(name)).At(c.Stations[i%2])
		c.Run("group", "invite", "bids", name)
		shell.Run("group", "join", "bids")
		senders, shares = append(senders, startPublisher(t, shell, "bids")), append(shares, share)
	}
	const joins = 4
	var readers []*rig.Process
	for _, station := range c.Stations {
		readers = append(readers, c.At(station).Start("baton", "sub", "bids", "--from", "1", "--count", fmt.Sprint(len(bids))))
	}
	leader := c.Leader()

	// Each sender is fed a little as its answers come, so that batches are at every stage of their way when the leader dies.
	const step, ahead, midway = 20, 300, 1300
	for at := 0; at < len(shares[0]); at += step {
		for i, p := range senders {
			p.await(at - ahead)
			if at < len(shares[i]) {
				p.feed(shares[i][at:min(at+step, len(shares[i]))])
			}
		}
		if at == midway {
			leader.Kill()
		}
	}

	want := make([]string, len(bids))
	for i, p := range senders {
		p.finish(len(shares[i]))
		if !slices.IsSorted(p.seqs) {
			t.Errorf("sender %d's messages are out of its order", i)
		}
		for n, seq := range p.seqs {
			if seq <= joins || seq > joins+len(bids) || want[seq-joins-1] != "" {
				t.Fatalf("sender %d was given the number %d, which is taken or out of range", i, seq)
			}
			want[seq-joins-1] = shares[i][n]
		}
	}
	history := strings.Join(want, "\n")
	for i, reader := range readers {
		if code := reader.Wait(); code != 0 || reader.Stdout.String() != history+"\n" {
			t.Errorf("the live reader at station %d exited with %d, after %d lines that are not the history", i, code, strings.Count(reader.Stdout.String(), "\n"))
		}
	}

	follower := c.At(c.Stations...).Start("baton", "sub", "bids", "--from", fmt.Sprint(joins+len(bids)), "--count", "2")
	rig.Until(t, "the follower is reading", func() bool { return follower.Stdout.String() != "" })
	for _, p := range c.Nodes() {
		p.Kill()
	}
	rig.Restart(c.Nodes()...)
	for i, station := range c.Stations {
		if got := c.At(station).Run("sub", "bids", "--from", "1", "--no-follow"); got != history {
			t.Errorf("after the restart, station %d gives %d lines that are not the history", i, 1+strings.Count(got, "\n"))
		}
	}
	c.Run("pub", "bids", "after")
	if code := follower.Wait(); code != 0 || follower.Stdout.String() != want[len(want)-1]+"\nafter\n" {
		t.Errorf("the follower exited with %d, and printed %q", code, follower.Stdout)
	}
}

func TestGroupReachesAHubBySnapshot(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, HubFlags: []string{"--log-size", "64KiB"}})
	late := c.Hubs[2]
	g := c.Dial(baton.Config{}, c.Hubs[0]).Group("ops")
	c.Run("group", "create", "ops")
	late.Kill()
	installed := func() int { return strings.Count(late.Stderr.String(), "installed a snapshot") }
	before := installed() // it joined by one
	var history []string
	for i := range 100 {
		history = append(history, fmt.Sprint(i, strings.Repeat(" filler", 2000)))
		if _, err := g.Publish(rig.Context(t), []byte(history[i])); err != nil {
			t.Fatal(err)
		}
	}
	rig.Restart(late)
	rig.Until(t, "the hub has installed a snapshot", func() bool { return installed() > before })

	c.Hubs[0].Kill()
	if seq := c.At(late).Run("pub", "ops", "last"); seq != "102" {
		t.Errorf("with one other hub, the next message is number %s", seq)
	}
	if got := c.At(late).Run("sub", "ops", "--from", "1", "--no-follow"); got != strings.Join(append(history, "last"), "\n") {
		t.Errorf("the hub serves %d lines that are not the history", 1+strings.Count(got, "\n"))
	}
}

func TestGroupCommands(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	user := func(name string, rights ...string) rig.Shell {
		return c.With("BATON_CREDS=" + c.User(name, rights...)).At(c.Stations...)
	}
	ann, bob, dee := user("ann"), user("bob"), user("dee", "group:other")
	prints := func(shell rig.Shell, want string, args ...string) {
		t.Helper()
		if got := shell.Run(args...); got != want {
			t.Errorf("baton %s printed %q, want %q", strings.Join(args, " "), got, want)
		}
	}
	ann.Fails(1, "no group named", "pub", "ops", "x")
	ann.Fails(65, "name is empty", "sub", "")
	prints(ann, `{"group":"ops","status":"created"}`, "group", "create", "ops", "--json")
	ann.Fails(1, "exists already", "group", "create", "ops")
	prints(ann, "2", "pub", "ops", "early")

	bob.Fails(77, "not a member", "pub", "ops", "x")
	bob.Fails(77, "not a member", "sub", "ops")
	bob.Fails(77, "not been invited", "group", "join", "ops")
	bob.Fails(77, "only the owner", "group", "invite", "ops", "bob")
	ann.Fails(1, `no user named "bbo"`, "group", "invite", "ops", "bbo")
	prints(ann, "", "group", "invite", "ops", "bob", "dee")
	dee.Fails(77, "lacks the right group:ops", "group", "join", "ops")
	prints(bob, "", "group", "join", "ops")
	prints(bob, `{"seq":4}`, "pub", "ops", "", "--json")

	r := bob.Try("\uFEFF<a>\r\n"+strings.Repeat("x", baton.MaxMessage+1)+"\r\n\xff", "pub", "ops")
	if r.Code != 65 || r.Stdout != "5\n6\n" || !strings.Contains(r.Stderr, "line 2 was left out") {
		t.Errorf("with a line that is too large: %+v", r)
	}
	prints(ann, "early\n\n<a>", "sub", "ops", "--from", "1", "--count", "3")
	prints(ann, "", "sub", "ops", "--no-follow")
	got := stamps.ReplaceAllString(bob.Run("sub", "ops", "--from", "1", "--no-follow", "--json"), "")
	if want := `{"seq":3,"kind":"joined","sender":"bob"}
{"seq":4,"kind":"message","sender":"bob","text":""}
{"seq":5,"kind":"message","sender":"bob","text":"<a>"}
{"seq":6,"kind":"message","sender":"bob","base64":"/w=="}`; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	ann.Run("group", "create", "news", "--open", "--history")
	ann.Run("pub", "news", "old")
	bob.Run("group", "join", "news")
	prints(bob, "old", "sub", "news", "--from", "1", "--no-follow")
}

var stamps = regexp.MustCompile(`,"time":"20[-0-9]+T[0-9:.]+Z"`)

func TestGroupCommandsInALongOutage(t *testing.T) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 3})
	c.Run("group", "create", "ops")
	c.Run("pub", "ops", "before")
	follower := c.At(c.Hubs[0]).Start("baton", "sub", "ops", "--from", "1")
	rig.Until(t, "the follower is reading", func() bool { return follower.Stdout.String() == "before\n" })
	c.Hubs[1].Kill()
	c.Hubs[2].Kill()
	var commands []*rig.Process
	for _, line := range []string{"pub ops x", "sub ops --from 1 --no-follow", "group create other"} {
		commands = append(commands, c.At(c.Hubs[0]).Start("baton", strings.Fields(line)...))
	}
	t.Parallel() // only now, so that other tests run while these commands wait
	for i, p := range commands {
		if code := p.Wait(); code != 75 || p.Stdout.String() != "" || !strings.Contains(p.Stderr.String(), "majority") {
			t.Errorf("command %d exited with %d, and printed %q and %q", i, code, p.Stdout, p.Stderr)
		}
	}
	rig.Restart(c.Hubs[1])
	c.Run("pub", "ops", "after")
	rig.Until(t, "the follower has the next message", func() bool {
		return !follower.Running() || strings.HasSuffix(follower.Stdout.String(), "after\n")
	})
	if got := follower.Stdout.String(); got != "before\nafter\n" && got != "before\nx\nafter\n" { // the pub that gave up may count
		t.Errorf("the follower printed %q", got)
	}
}
