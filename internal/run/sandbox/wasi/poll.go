package wasi

import (
	"bytes"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tetratelabs/wazero/api"
)

const (
	subscriptionSize = 48
	eventSize        = 32

	eventClock = 0
	eventRead  = 1
	eventWrite = 2

	clockReal      = 0
	clockMonotonic = 1
	clockAbsolute  = 1 // a flag
)

var origin = time.Now()

// Nanotime is the guests' monotonic clock. It is never 0, which a guest built by Go takes for a fault.
func Nanotime() int64 { return int64(time.Since(origin)) + 1 }

// event is what a subscription yields, once its wait has passed.
type event struct {
	tag     uint64
	kind    byte
	wait    time.Duration
	failure errno
	unread  int
}

// pollOneoff sleeps only if it is asked about clocks alone, since every descriptor is always ready.
func (h *Host) pollOneoff(_ context.Context, m api.Module, subscriptions, results, count, resultCount uint32) errno {
	if count == 0 {
		return errInval
	}
	var events []event
	shortest := time.Duration(math.MaxInt64)
	for subscription := range slices.Chunk(view(m, subscriptions, uint64(count)*subscriptionSize), subscriptionSize) {
		e := event{tag: little.Uint64(subscription), kind: subscription[8]}
		details := subscription[16:]
		switch e.kind {
		case eventClock:
			e.wait, e.failure = waitOf(details)
		case eventRead, eventWrite:
			e.unread, e.failure = h.readiness(little.Uint32(details))
		default:
			return errInval
		}
		events = append(events, e)
		shortest = min(shortest, e.wait)
	}
	time.Sleep(shortest)

	events = slices.DeleteFunc(events, func(e event) bool { return e.wait > shortest })
	out := view(m, results, uint64(len(events))*eventSize)
	clear(out)
	for i, e := range events {
		record := out[i*eventSize:]
		little.PutUint64(record, e.tag)
		little.PutUint16(record[8:], uint16(e.failure))
		record[10] = e.kind
		little.PutUint64(record[16:], uint64(e.unread))
	}
	put32(m, resultCount, len(events))
	return success
}

// waitOf returns how long it is until a subscription to a clock is due.
func waitOf(details []byte) (time.Duration, errno) {
	clock := little.Uint32(details)
	flags := little.Uint16(details[24:])
	wait := int64(min(little.Uint64(details[8:]), math.MaxInt64))
	switch {
	case flags == 0:
	case flags == clockAbsolute && clock == clockReal:
		wait -= time.Now().UnixNano()
	case flags == clockAbsolute && clock == clockMonotonic:
		wait -= Nanotime()
	default:
		return 0, errInval
	}
	return time.Duration(max(wait, 0)), success
}

// readiness returns how much of standard input is unread, if fd is that.
func (h *Host) readiness(fd uint32) (unread int, failure errno) {
	d, failure := h.stream(fd)
	if failure != success {
		return 0, failure
	}
	if input, ok := d.reader.(*bytes.Reader); ok {
		return input.Len(), success
	}
	return 0, success
}
