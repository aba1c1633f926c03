//go:build unix

package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/test/rig"
)

var keepFormat = flag.Bool("keep-format", false, "save a sample of the current format in testdata, if there is none")

// sample is a directory with the data of a hub, a station, a worker, a resolver and a client, and the files that users keep.
// Its keys are good for nothing else. A sample that has been released is never changed.
type sample struct {
	rig.Shell
	sampleFacts
}

// sampleFacts are what differs from one sample to the next.
type sampleFacts struct {
	Fence, Agent, BearerKey string
	// These are from format 2.
	Batch, After, PlacedFence string
}

var (
	sampleFiles = []string{"hub1", "depot", "bench", "east", "outbox", "ann.creds", "bob.creds", "backup", "record", "receipt", "facts.json"}
	sampleInput = strings.Repeat("too long to travel with the plan\n", 600)
)

func newSample(t *testing.T) *sample {
	needShell(t)
	sh := rig.NewShell(t)
	return &sample{Shell: sh.With("BATON_CREDS=" + filepath.Join(sh.Home, "hub1", "admin.creds"))}
}

func (s *sample) path(name string) string { return filepath.Join(s.Home, name) }

func (s *sample) serve(role, name string, flags ...string) *rig.Process {
	s.T.Helper()
	return s.Serve(slices.Concat([]string{role, "--data", s.path(name)}, flags)...)
}

func (s *sample) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// annState is where ann's commands keep their outbox. A saved sample has it under the name "outbox".
const annState = "ann.creds.state"

func (s *sample) inOutbox(text string) bool {
	files, err := filepath.Glob(filepath.Join(s.path(annState), "outbox-*"))
	s.must(err)
	return slices.ContainsFunc(files, func(file string) bool {
		data, _ := os.ReadFile(file) // it is read again
		return strings.Contains(string(data), text)
	})
}

// write fills the sample with all that a format holds, and leaves work unfinished wherever it can wait.
func (s *sample) write(format int) {
	hub := s.serve("hub", "hub1", "--name", "hub1", "--listen", rig.FreeAddress())
	admin := s.At(hub)
	token := func(name, role string, flags ...string) string {
		return admin.Run(append([]string{"token", "create", name, "--role", role}, flags...)...)
	}
	station := s.serve("station", "depot", "--listen", rig.FreeAddress(), "--join", hub.Address, "--token", token("depot", "station"))
	worker := s.serve("worker", "bench", "--join", station.Address, "--token", token("bench", "worker"))
	resolver := s.serve("resolver", "east", "--listen", rig.FreeAddress(), "--zone", "east", "--join", hub.Address, "--token", token("east", "resolver"))
	rights := []string{"--allow", "lock:lift/*", "--allow", "group:*", "--allow", "auction:*", "--allow", "agent:cat"}
	if format >= 2 { // until then it took no right
		rights = append(rights, "--allow", "send:*")
	}
	admin.Run("login", token("ann", "user", rights...), "--creds", "ann.creds")
	admin.Run("login", token("bob", "user"), "--creds", "bob.creds")
	admin.Run("identity", "revoke", "bob")
	ann := s.At(station).With("BATON_CREDS=" + s.path("ann.creds"))
	s.BearerKey = ann.Run("key", "create")

	s.Fence = ann.Run("lock", "--keep", "--owner", "robot", "lift/1")
	admin.Run("limit", "lift/2", "2")
	ann.Run("group", "create", "ops")
	ann.Run("pub", "ops", "first", "--key", "one")
	ann.Run("pub", "ops", "second")
	ann.Run("sub", "ops", "--from", "1", "--cursor", "reader", "--count", "1")
	admin.Run("send", "ann", "hello")
	rig.Restart(hub) // so that it has tables as well as a log

	s.must(os.WriteFile(s.path("lots.csv"), []byte("lot,title,start\n1,Vase,10\n2,Clock,20\n"), 0o600))
	admin.Run("auction", "create", "gala", "--lots", "lots.csv")
	admin.Run("auction", "start", "gala")
	ann.Run("auction", "join", "gala")
	ann.Run("auction", "bid", "gala", "1", "50", "--receipt", "receipt")
	ann.Run("auction", "bid", "gala", "2", "70")
	admin.Run("auction", "close", "gala", "1")
	admin.Run("auction", "create", "fete", "--lots", "lots.csv")
	admin.Run("auction", "start", "fete")
	admin.Run("auction", "bid", "fete", "1", "30", "--for", "Room")
	admin.Run("auction", "close", "fete")
	s.must(os.WriteFile(s.path("record"), []byte(admin.Run("auction", "export", "fete")+"\n"), 0o600))
	s.Agent = strings.TrimSpace(ann.Try(sampleInput, "run", "--detach", "--service", "cat").Stdout)
	admin.Run("backup", "backup")
	if format >= 2 {
		s.writeFormat2(admin, ann)
	}

	hub.Kill()
	ann.Run("pub", "ops", "spooled", "--stored")
	sender := ann.Start("baton", "pub", "ops", "unsent")
	rig.Until(s.T, "the message is in the outbox", func() bool { return s.inOutbox("unsent") })
	for _, p := range []*rig.Process{sender, station, worker, resolver} {
		p.Kill()
	}
	s.must(os.Rename(s.path(annState), s.path("outbox")))
	facts, err := json.Marshal(s.sampleFacts)
	s.must(err)
	s.must(os.WriteFile(s.path("facts.json"), append(facts, '\n'), 0o600))
}

func (s *sample) writeFormat2(admin, ann rig.Shell) {
	s.must(os.WriteFile(s.path("lines"), []byte("-\n-\n"), 0o600))
	s.Batch = strings.TrimSpace(ann.Try("each\n", "run", "--detach", "--each", "lines", "--service", "cat").Stdout)
	s.After = ann.Run("run", "--detach", "--no-stdin", "--after", s.Batch, "--service", "cat")
	ann.Run("schedule", "add", "new-year", "@yearly", "--no-stdin", "--service", "cat")
	admin.Run("place", "lift/depot/", "--site", "depot")
	s.PlacedFence = ann.Run("lock", "--keep", "--owner", "robot", "lift/depot/1")
	ann.Run("group", "create", "lift/depot/log")
	ann.Run("pub", "lift/depot/log", "placed")
}

// check starts every server on the sample, and finds all that write left.
func (s *sample) check() {
	facts, err := os.ReadFile(s.path("facts.json"))
	s.must(err)
	s.must(json.Unmarshal(facts, &s.sampleFacts))
	s.must(os.Rename(s.path("outbox"), s.path(annState)))
	want := func(what, got, text string) {
		s.T.Helper()
		if !strings.Contains(got, text) {
			s.T.Errorf("%s: want %.100q in %.300q", what, text, got)
		}
	}
	dns := spareAddress(s.T)
	hub := s.serve("hub", "hub1", "--listen", rig.FreeAddress(), "--resolver", dns)
	s.serve("resolver", "east", "--listen", dns, "--zone", "east", "--join", hub.Address)
	station := s.serve("station", "depot", "--listen", rig.FreeAddress(), "--join", hub.Address)
	s.serve("worker", "bench", "--join", station.Address, "--service", "cat=cat")
	admin, ann := s.At(hub), s.At(station).With("BATON_CREDS="+s.path("ann.creds"))
	rig.Until(s.T, "the resolver lists the hub", func() bool {
		hubs, _ := lookUpHubs("udp", dns) // it is asked again
		return slices.Contains(hubs, "0 "+hub.Address)
	})

	ann.Fails(77, "lock:door", "lock", "door", "true")
	admin.Fails(77, "revoked", "status", "--creds", "bob.creds")
	request, err := http.NewRequest(http.MethodGet, "http://"+station.Address+"/v1/locks", nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.BearerKey)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	s.must(response.Body.Close())
	want("the bearer key", response.Status, "200")

	want("the kept hold", ann.Run("lock", "--keep", "--owner", "robot", "lift/1"), s.Fence)
	ann.Run("unlock", "--owner", "robot", "lift/1")
	old, _ := strconv.ParseUint(s.Fence, 10, 64)
	if next, _ := strconv.ParseUint(ann.Run("lock", "lift/1", "-c", "echo $BATON_FENCE"), 10, 64); old == 0 || next <= old {
		s.T.Errorf("the fence %d came after %d", next, old)
	}
	ann.Run("lock", "--keep", "--owner", "one", "lift/2")
	ann.Run("lock", "--keep", "--owner", "two", "-n", "lift/2")

	want("the spool", ann.Run("sub", "ops", "--from", "1", "--count", "3"), "first\nsecond\nspooled")
	want("the key and the outbox", ann.Run("pub", "ops", "first", "--key", "one")+" "+ann.Run("sub", "ops", "--from", "1", "--count", "4"), "2 first\nsecond\nspooled\nunsent")
	want("the cursor", ann.Run("sub", "ops", "--cursor", "reader", "--count", "1"), "second")
	want("the inbox", ann.Run("inbox", "--no-follow"), "hello")
	ann.Run("send", "admin", "she could send then, and so she can now")

	admin.Run("auction", "bid", "gala", "2", "60", "--for", "Room")
	admin.Run("auction", "close", "gala")
	want("the results", admin.Run("auction", "results", "gala"), "1,Vase,sold,ann,10.00,1\n2,Clock,sold,ann,61.00,2")
	s.must(os.WriteFile(s.path("gala"), []byte(admin.Run("auction", "export", "gala")+"\n"), 0o600))
	admin.Run("auction", "verify", "gala", "--receipt", "receipt")
	admin.Run("auction", "verify", "record")
	want("the agent", ann.Run("agent", "wait", s.Agent)+"\n", sampleInput)

	if s.Batch != "" {
		want("the batch", ann.Run("agent", "wait", s.Batch), "each\neach")
		want("what comes after it", ann.Run("agent", "wait", s.After), "each\neach")
		want("the schedule", ann.Run("schedule", "list"), "new-year")
		want("the placed hold", ann.Run("lock", "--keep", "--owner", "robot", "lift/depot/1"), s.PlacedFence)
		want("the placed group", ann.Run("sub", "lift/depot/log", "--from", "1", "--count", "1"), "placed")
	}
	format, err := os.ReadFile(s.path("depot/FORMAT"))
	s.must(err)
	want("the station's directory", string(format), fmt.Sprintln("format", store.Format))

	s.Run("restore", "backup", "--data", "restored")
	restored := s.At(s.serve("hub", "restored", "--listen", rig.FreeAddress()))
	want("the backup", restored.Run("sub", "ops", "--creds", "ann.creds", "--from", "1", "--no-follow"), "first\nsecond")
}

func samplePath(format int) string { return filepath.Join("testdata", fmt.Sprint("format", format)) }

// writtenAt returns when the sample was made: the time of the first step in its auction's record.
func (s *sample) writtenAt() time.Time {
	record, err := os.ReadFile(s.path("record"))
	s.must(err)
	var step struct{ Time time.Time }
	s.must(json.Unmarshal([]byte(strings.Split(string(record), "\n")[1]), &step))
	return step.Time
}

// A sample holds keys, senders, results and certificates, which all expire. So it is opened on the day that it was made.
func TestDataOfEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *keepFormat {
		keepSample(t)
	}
	program := buildWithSkew(t)
	for format := 1; format <= store.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			t.Parallel()
			s := newSample(t)
			s.must(os.CopyFS(s.Home, os.DirFS(samplePath(format))))
			s.Shell = skewedTo(s.Shell, program, s.writtenAt().Add(time.Minute))
			s.check()
		})
	}
}

func keepSample(t *testing.T) {
	s, to := newSample(t), samplePath(store.Format)
	s.must(os.Mkdir(to, 0o777))
	s.write(store.Format)
	for _, name := range sampleFiles {
		if data, err := os.ReadFile(s.path(name)); err == nil {
			s.must(os.WriteFile(filepath.Join(to, name), data, 0o666))
		} else {
			s.must(os.CopyFS(filepath.Join(to, name), os.DirFS(s.path(name))))
		}
	}
}
