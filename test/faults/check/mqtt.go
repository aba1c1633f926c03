package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/test/faults/history"
)

// mqtt checks that each device is given 1, 2, 3 and so on: nothing twice, nothing out of order, and nothing left out.
func mqtt(events []history.Event) error {
	last := map[string]uint64{}
	for _, e := range events {
		if e.Kind != history.Delivered {
			continue
		}
		if e.Number != last[e.Name]+1 {
			return fmt.Errorf("at QoS 2, %s was given message %d after message %d", e.Name, e.Number, last[e.Name])
		}
		last[e.Name] = e.Number
	}
	return nil
}

// SilentDevices names those that have been given nothing since the faults stopped.
func SilentDevices(events []history.Event, calm time.Duration) (missing []string) {
	for _, name := range history.Devices {
		delivery := func(e history.Event) bool { return e.Kind == history.Delivered && e.Name == name && e.At > calm }
		if !slices.ContainsFunc(events, delivery) {
			missing = append(missing, "a message for "+name)
		}
	}
	return missing
}
