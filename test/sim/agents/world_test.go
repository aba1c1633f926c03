package agents

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
	"github.com/baton/baton/test/sim/seeded"
)

const (
	// Faults and traffic go on until calm, and everything must have ended by settled. What did not succeed is then retried,
	// and must have by the end. Time in which nothing happens costs nothing.
	calm    = 20 * time.Second
	settled = calm + 5*time.Minute
	end     = settled + 5*time.Minute
	// origin is the true time at which a run starts, in Unix nanoseconds.
	origin = int64(20_000 * 24 * time.Hour)
	// stall is the longest that a frame is held up, and that a command is late.
	stall = 1500 * time.Millisecond

	service = "work"
)

var (
	siteNames = []string{"a", "b", "c"}
	// Whichever site goes, a hub's is left to list its schedules as lost.
	siteRoles = []proto.Role{proto.Role_ROLE_HUB, proto.Role_ROLE_HUB, proto.Role_ROLE_STATION}
)

// plot is the one event of a run that may lose or move agents' records.
type plot int

const (
	noLoss plot = iota
	handOver
	restore
	deadDisk
	revocation
)

var plots = []plot{noLoss, handOver, restore, deadDisk, noLoss, handOver, restore, revocation}

// world is one run.
type world struct {
	*seeded.World
	*cluster
	plot plot
	// mishap is the chance that a command is lost, late or repeated, and flakiness that a program fails.
	mishap, flakiness float64

	hubs      *kv.Memory
	downUntil time.Duration
	// era rises with a restore.
	era        int
	sites      []*site
	lastWorker stationside.WorkerID

	ledger
}

// cluster is what every run starts from: the hubs' state, and docks that have had its identities.
type cluster struct {
	creds *identity.Creds
	owner *proto.Identity
	state *kv.Memory
	disks []*kv.Memory
}

var founded = sync.OnceValue(func() *cluster {
	authority := &proto.Authority{Seed: bytes.Repeat([]byte{1}, 32)}
	c := &cluster{state: new(kv.Memory), creds: &identity.Creds{Name: "ann", Seed: make([]byte, 32), Pin: identity.Pin(authority)}}
	c.owner = &proto.Identity{Name: "ann", Role: proto.Role_ROLE_USER, Key: identity.Public(c.creds.Key()), Rights: []string{"agent:*"}}
	seeded.Must(ruleset.Raise(c.state, ruleset.Latest))
	identity.Found(c.state, authority, c.owner)
	for i, name := range siteNames {
		identity.Change(c.state, &proto.Identity{Name: name, Role: siteRoles[i]})
	}
	for i, name := range siteNames {
		disk := new(kv.Memory)
		dock := stationside.Recover(disk, origin, name, c.creds.Pin, uint64(i+1))
		hello := dock.Outgoing(disk)
		hello.Site = name
		seeded.Must(hubside.Apply(c.state, origin, hello, new(hubside.Changes)))
		mail, err := hubside.Mail(c.state, name, cursorOf(disk))
		seeded.Must(err)
		dock.Receive(disk, origin, mail)
		c.disks = append(c.disks, disk)
	}
	return c
})

func run(seed uint64, trace io.Writer) (map[string]int, error) {
	w := &world{World: seeded.NewWorld(seed, trace), cluster: founded(), plot: plots[seed%uint64(len(plots))], ledger: newLedger()}
	w.mishap = seeded.Pick(w, 0, 0.03, 0.1)
	w.flakiness = seeded.Pick(w, 0, 0.1, 0.3)
	w.hubs = w.state.Clone()
	for i, name := range siteNames {
		s := &site{name: name, disk: w.disks[i].Clone()}
		w.sites = append(w.sites, s)
		w.After(1, func() { w.boot(s) })
	}
	w.After(1, w.startUsers)
	w.After(1, w.startFaults)
	w.After(settled, func() {
		w.checkSettled()
		w.removeLostSchedules()
		w.retryAll()
	})
	w.After(end, w.checkEnd)
	return w.Play(end)
}

// clock is the true time, and the hubs'.
func (w *world) clock() int64 { return origin + int64(w.Now) }

func (w *world) stormy() bool { return w.Now < calm }

func (w *world) unlucky() bool { return w.stormy() && w.Float64() < w.mishap }

// latency is the time that one frame takes.
func (w *world) latency() time.Duration {
	if w.stormy() && w.OneIn(30) {
		return w.UpTo(stall)
	}
	return w.UpTo(30 * time.Millisecond)
}

// padding keeps a state from travelling inline, so that a blob that is unpinned too soon is missed.
var padding = strings.Repeat(" ", blob.InlineSize)

// keep stores a text, which has no spaces, at a site.
func (w *world) keep(s *site, text string, large bool) *proto.Blob {
	if large {
		text += padding
	}
	b, err := blob.Keep(s.disk, w.timeAt(s), []byte(text))
	seeded.Must(err)
	return b
}

// value returns the whole of a blob that a disk must have.
func (w *world) value(disk kv.Reader, b *proto.Blob) []byte {
	if !blob.Has(disk, b) {
		w.Fail("luggage", "the blob %.4x, of %d bytes, is missing", b.GetHash(), b.GetSize())
	}
	return blob.Value(disk, b)
}

// text reverses keep.
func (w *world) text(s *site, b *proto.Blob) string {
	text, _, _ := bytes.Cut(w.value(s.disk, b), []byte(" "))
	return string(text)
}
