// Package sim runs the real lock rules of hubs, stations and clients against each other, on one goroutine and in
// virtual time. All chance comes from one seed, so a run replays exactly. See docs/internals/lock-rules.md.
//
// The files hub, station and client stand in for the I/O around the rules. Traffic and faults drive them,
// the model records what clients believe, and the checks judge that.
package sim

import (
	"container/heap"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/lock/stationside"
)

// world is one cluster with its clients, and true time.
type world struct {
	Options
	rand   *rand.Rand
	now    time.Duration
	agenda agenda
	serial uint64

	hub      *hub
	stations []*station
	clients  []*client // every process that there has been
	model    *model

	// One-way delays, of which each message takes from half to all.
	lan, wan time.Duration
	slice    time.Duration
	tick     time.Duration
	look     time.Duration
	weather  weather
	// orderly keeps proposals from overtaking each other, as on a sound link.
	orderly bool

	digest  hash.Hash64
	seen    map[string]int
	failure error
}

func newWorld(seed uint64, options Options) *world {
	w := &world{
		Options: options, rand: rand.New(rand.NewPCG(seed, 0)), digest: fnv.New64a(), seen: map[string]int{},
		lan: time.Millisecond, wan: 20 * time.Millisecond, slice: 100 * time.Millisecond, tick: stationside.TickEvery, look: hubside.LookEvery,
	}
	w.model = newModel(w)
	w.hub = newHub(w)
	return w
}

type appointment struct {
	at     time.Duration
	serial uint64
	do     func()
}

// agenda is a heap, by time and then by order of arrival.
type agenda []*appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(*appointment)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || (a[i].at == a[j].at && a[i].serial < a[j].serial)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.agenda, &appointment{w.now + d, w.serial, do})
}

// until runs until done is true, the limit has passed or a check has failed. It reports whether done is true.
func (w *world) until(limit time.Duration, done func() bool) bool {
	for end := w.now + limit; w.failure == nil; {
		if done() {
			return true
		}
		if w.agenda[0].at > end { // the leader's timer is always there
			w.now = end
			break
		}
		next := heap.Pop(&w.agenda).(*appointment)
		w.now = max(w.now, next.at)
		next.do()
	}
	return false
}

func (w *world) pass(d time.Duration) { w.until(d, func() bool { return false }) }

// poll is until for a condition that is too costly to test after every step.
func (w *world) poll(limit time.Duration, done func() bool) bool {
	for end := w.now + limit; w.failure == nil && w.now < end; w.pass(time.Second) {
		if done() {
			return true
		}
	}
	return false
}

// skip lets time pass with every process paused, which costs nothing.
func (w *world) skip(d time.Duration) { w.now += d }

func (w *world) percent(p int) bool { return w.rand.IntN(100) < p }

func (w *world) between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.rand.Int64N(int64(high-low)+1))
}

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

// fail records the first check that fails, which ends the run.
func (w *world) fail(check, format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("%s: at %v, %s", check, w.now, fmt.Sprintf(format, args...))
		w.note("check", w.failure.Error())
		s := readState(w.hub.state)
		for _, l := range s.locks {
			w.noteMessage("hubs", "have the lock", nil, l)
		}
		for _, c := range s.claims {
			w.noteMessage("hubs", "have the claim", nil, c)
		}
	}
}

// cover counts a path that the run has taken.
func (w *world) cover(path string) { w.seen[path]++ }

// note adds a line to the trace.
func (w *world) note(who, what string) { w.noteMessage(who, what, nil, nil) }

func (w *world) noteMessage(who, what string, data []byte, m proto.Message) {
	w.digest.Write(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(w.now)))
	_, _ = io.WriteString(w.digest, who+what) // a hash never fails
	w.digest.Write(data)
	if w.Trace == nil {
		return
	}
	if m != nil {
		what = fmt.Sprintf("%s {%v}", what, m)
	}
	fmt.Fprintf(w.Trace, "%11.6f %-9s %s\n", w.now.Seconds(), who, what)
}

// encode and decode stand between any two sides, so that they share no memory.
func encode(m proto.Message) []byte {
	data, err := proto.Marshal(m)
	must(err)
	return data
}

func decode[T any, M interface {
	*T
	proto.Message
}](data []byte) M {
	m := M(new(T))
	must(proto.Unmarshal(data, m))
	return m
}

// must is for errors that only a bug can cause. Run reports the panic with its seed.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
