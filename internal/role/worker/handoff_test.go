package worker

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/blob"
)

func TestATrayKeepsOnlyWhatIsRecentAndFits(t *testing.T) {
	var (
		shelf tray
		now   time.Time
	)
	holds := func(data []byte, want bool) {
		t.Helper()
		got, err := blob.Fetch(t.Context(), shelf.answer, blob.Name(data))
		if want && !bytes.Equal(got, data) || !want && !errors.Is(err, fault.NotFound) {
			t.Errorf("got %d of %d bytes: %v", len(got), len(data), err)
		}
	}
	first, second := bytes.Repeat([]byte("abc"), blob.ChunkSize), []byte("second")
	shelf.put(blob.Name(first), first, now)
	shelf.put(blob.Name(second), second, now)
	holds(first, true)
	shelf.put(blob.Name(nil), make([]byte, trayBytes-len(second)), now.Add(time.Minute))
	holds(first, false)
	holds(second, true)
	shelf.sweep(now.Add(trayTime + 1))
	holds(second, false)
}
