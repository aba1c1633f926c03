package sched

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"
)

// Channels stay Go's own, so that len and contexts work on them. But no task ever blocks on one:
// it waits in the scheduler until its operation can go ahead.

// Case is one of the operations of a select statement.
type Case interface {
	ready() bool
	perform()
	interest() subjects
}

// Select performs one of the cases that are ready, and returns its position.
// If none is, it waits, or with a default returns -1.
func Select(hasDefault bool, cases ...Case) int {
	Preempt()
	for {
		chosen, count := -1, 0
		for i, c := range cases {
			if !c.ready() {
				continue
			}
			count++
			if count == 1 || s.rng.IntN(count) == 0 {
				chosen = i
			}
		}
		if chosen >= 0 {
			cases[chosen].perform()
			return chosen
		}
		if hasDefault {
			return -1
		}
		var interest subjects
		for _, c := range cases {
			interest |= c.interest()
		}
		s.task.cases = cases
		park(interest)
		if i := slices.IndexFunc(cases, wasHanded); i >= 0 {
			return i
		}
	}
}

// Receiving is a case that receives. It has its result once it has been chosen.
type Receiving[T any] struct {
	Value T
	OK    bool
	from  <-chan T
}

// From returns the case of receiving from c.
func From[T any](c <-chan T) *Receiving[T] { return &Receiving[T]{from: c} }

func (r *Receiving[T]) ready() bool { return len(r.from) > 0 || Closed(r.from) }

// Closed reports whether a channel is closed. It must be empty.
func Closed[T any](c <-chan T) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (r *Receiving[T]) perform() {
	r.Value, r.OK = <-r.from
	Touch(r.from)
}

func (r *Receiving[T]) interest() subjects { return subject(r.from) }

func (r *Receiving[T]) handed() bool { return r.OK }

// wasHanded reports whether a sender has performed a case while its task was waiting.
func wasHanded(c Case) bool {
	r, receives := c.(interface{ handed() bool })
	return receives && r.handed()
}

// Sending is a case that sends.
type Sending[T any] struct {
	to    chan<- T
	value T
}

// To begins the case of sending on c. The value comes in a second call, so that it may be of any type that c takes.
func To[T any](c chan<- T) *Sending[T] { return &Sending[T]{to: c} }

// With completes the case.
func (o *Sending[T]) With(value T) *Sending[T] {
	o.value = value
	return o
}

// Send stands for the send statement.
func (o *Sending[T]) Send(value T) { Select(false, o.With(value)) }

func (o *Sending[T]) ready() bool {
	if cap(o.to) > 0 {
		return len(o.to) < cap(o.to)
	}
	t, _ := o.receiver()
	return t != nil
}

func (o *Sending[T]) interest() subjects {
	if cap(o.to) == 0 {
		return everything // a task that begins to wait touches nothing
	}
	return subject(o.to)
}

func (o *Sending[T]) perform() {
	Touch(o.to)
	if cap(o.to) > 0 {
		o.to <- o.value
		return
	}
	t, r := o.receiver()
	r.Value = o.value
	r.OK = true
	t.cases = nil
}

// receiver finds a task that is waiting to receive from the channel, which has no buffer.
func (o *Sending[T]) receiver() (*task, *Receiving[T]) {
	if o.to == nil {
		return nil, nil
	}
	channel := reflect.ValueOf(o.to).Pointer() // Go cannot compare the two directions of a channel
	for _, t := range s.process.tasks {
		for _, c := range t.cases {
			if r, ok := c.(*Receiving[T]); ok && reflect.ValueOf(r.from).Pointer() == channel {
				return t, r
			}
		}
	}
	return nil, nil
}

// Close stands for the built-in close.
func Close[T any](c chan<- T) {
	close(c)
	Touch(c)
}

// ReceiveOK stands for the receive operator, where it gives two values.
func ReceiveOK[T any](c <-chan T) (T, bool) {
	r := From(c)
	Select(false, r)
	return r.Value, r.OK
}

// Receive stands for the receive operator.
func Receive[T any](c <-chan T) T {
	value, _ := ReceiveOK(c)
	return value
}

// Drain stands for a channel in a range clause.
func Drain[T any](c <-chan T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			value, ok := ReceiveOK(c)
			if !ok || !yield(value) {
				return
			}
		}
	}
}

// Shuffled stands for a map in a range clause.
func Shuffled[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		keys := slices.Sorted(maps.Keys(m))
		s.rng.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		for _, key := range keys {
			if value, still := m[key]; still && !yield(key, value) {
				return
			}
		}
	}
}
