//go:build linux

package main

import (
	"fmt"
	"net/http"

	"github.com/baton/baton/test/faults/history"
)

// increment reads the store, lingers, and writes back one more. It does not look at its hold in between, as a holder
// that is paused could not: only the fence keeps it from undoing another's update.
func (c *client) increment(lock string, fence uint64, linger func(), trusted func() bool) error {
	value, taken, err := c.askStore(fmt.Sprint("lock=", lock, "&fence=", fence))
	if taken {
		linger()
		value, taken, err = c.askStore(fmt.Sprint("lock=", lock, "&fence=", fence, "&write=", value+1))
	}
	switch {
	case err != nil:
		return fmt.Errorf("the store: %w", err)
	case taken:
		c.Add(history.Event{Kind: history.Wrote, Name: lock, Fence: fence, Number: value})
	default:
		c.Add(history.Event{Kind: history.Refused, Name: lock, Fence: fence, Trusted: trusted()})
	}
	return nil
}

func (c *client) askStore(query string) (value uint64, taken bool, err error) {
	response, err := http.Post("http://"+c.store+"/?"+query, "", nil)
	if err != nil {
		return 0, false, err
	}
	defer response.Body.Close()
	_, err = fmt.Fscanln(response.Body, &value, &taken)
	return value, taken && err == nil, err
}
