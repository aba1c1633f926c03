// Package slack lets the timers of a server on a small computer fire a little late. Its setting is the whole process's.
//
// While a Go program makes system calls, the runtime's monitor thread sleeps for only 20 µs at a time. With no processor
// to spare, each waking interrupts the work. No setting of Go's slows the monitor, but Linux's timer slack does.
//
// The price is that an idle thread, which sleeps for a moment before it takes work from a busy one, may sleep as long.
package slack

import "runtime"

// fewProcessors is the most that count as a small computer. A larger one has room for the monitor, and more idle threads.
const fewProcessors = 2

// Widen allows timers 2 ms of slack, if the computer is small.
// Child processes would inherit it, so it is only for a role that starts none.
func Widen() {
	if runtime.NumCPU() <= fewProcessors {
		_ = widen() // without it the server is only slower
	}
}
