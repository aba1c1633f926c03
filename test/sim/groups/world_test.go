package groups

import (
	"errors"
	"io"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/test/sim/seeded"
)

const (
	// Faults and traffic go on until calm. By the end, everything must have settled.
	calm = 20 * time.Second
	end  = calm + 25*time.Second
	// origin is the time at which a run starts, in Unix nanoseconds.
	origin = int64(20_000 * 24 * time.Hour)
	// stall is the longest that a frame is held up, and that a command is late.
	stall = 1500 * time.Millisecond
)

// Two groups last, and keep their members. The third is deleted and made again, and its members come and go.
const (
	prefix  = "wh/"
	central = "ops"
	local   = prefix + "ops"
	passing = prefix + "temp"

	owner = "own"
)

var (
	names = []string{central, local, passing}
	users = []string{"ann", "bob", "cy"}
)

// plot says whether the prefix moves between the hubs and the site east, and whether the hubs are restored from a backup.
type plot struct{ placed, restore bool }

var plots = []plot{{}, {placed: true}, {restore: true}, {placed: true, restore: true}}

// world is one run.
type world struct {
	*seeded.World
	plot
	// mishap is the chance that a command is lost, late or repeated.
	mishap float64

	hubs, site *log
	// table is the hubs' own.
	table *proto.Places
	// frozen stops all moves, from a backup onwards. The simulator of placing has those that a restore forgets.
	frozen bool

	east, west *station
	stations   []*station
	senders    []*sender
	readers    []*reader

	ledger
}

func run(seed uint64, trace io.Writer) (map[string]int, error) {
	w := &world{World: seeded.NewWorld(seed, trace), plot: plots[seed%uint64(len(plots))], ledger: newLedger()}
	w.mishap = seeded.Pick(w, 0, 0.02, 0.08)
	w.After(1, func() {
		w.foundLogs()
		w.foundStations()
		w.makeGroups()
		w.startSenders()
		w.startReaders()
		w.startFaults()
	})
	w.After(end, w.checkEnd)
	return w.Play(end)
}

// clock is every machine's time. How a wrong one is corrected lies outside the rules.
func (w *world) clock() int64 { return origin + int64(w.Now) }

func (w *world) stormy() bool { return w.Now < calm }

func (w *world) unlucky() bool { return w.stormy() && w.Float64() < w.mishap }

// latency is the time that one frame takes.
func (w *world) latency() time.Duration {
	if w.stormy() && w.OneIn(40) {
		return w.UpTo(stall)
	}
	return w.UpTo(20 * time.Millisecond)
}

// link keeps the order of its frames, in each direction.
type link struct {
	// up and down are when the last frame arrives.
	up, down time.Duration
	// A broken link takes no more frames, and loses those that have not arrived by deadline.
	broken   bool
	deadline time.Duration
}

var errBroken = errors.New("the link has ended")

func (k *link) alive() bool { return k != nil && !k.broken }

// Err implements stationside.Listener.
func (k *link) Err() error {
	if k.broken {
		return errBroken
	}
	return nil
}

func (k *link) end(deadline time.Duration) {
	if k.alive() {
		k.broken = true
		k.deadline = deadline
	}
}

// transmit sends a frame in one of a link's directions.
func (w *world) transmit(k *link, direction *time.Duration, arrive func()) {
	if k.broken {
		return
	}
	*direction = max(*direction, w.Now+w.latency())
	w.After(*direction-w.Now, func() {
		if !k.broken || w.Now < k.deadline {
			arrive()
		}
	})
}
