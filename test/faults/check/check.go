// Package check judges a history by Baton's promises. Each check holds for every prefix of a history, and none
// depends on how fast the machine is.
package check

import (
	"fmt"

	"github.com/baton/baton/test/faults/history"
)

// Check guards one promise. Run returns the first breach.
type Check struct {
	Name string
	Run  func([]history.Event) error
}

// All are the checks of safety. For liveness see Missing and Coverage.
var All = []Check{
	{"exclusion", exclusion}, {"fences", fences}, {"store", store},
	{"order", order}, {"once", once}, {"delivery", delivery}, {"mqtt", mqtt},
	{"results", results}, {"receipts", receipts},
	{"agents", agents}, {"errors", failures},
}

func failures(events []history.Event) (err error) {
	count := 0
	for _, e := range events {
		if e.Kind == history.Failed {
			if count++; err == nil {
				err = fmt.Errorf("%s failed at %s", e.Client, e.Text)
			}
		}
	}
	if count > 1 {
		return fmt.Errorf("%w, and %d more calls failed", err, count-1)
	}
	return err
}
