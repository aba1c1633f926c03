//go:build linux

package history

import (
	"path/filepath"
	"testing"
)

func TestAWriteThatWasCutShortCostsNoOtherEvent(t *testing.T) {
	r := Reader{Path: filepath.Join(t.TempDir(), "history")}
	w, err := Append(r.Path, "client", 2)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	w.Add(Event{Kind: Started})
	if _, err := w.file.WriteString("\n{\"kind\":\"he"); err != nil {
		t.Fatal(err)
	}
	if events, err := r.Events(); err != nil || len(events) != 1 {
		t.Fatalf("got %v, %v", events, err)
	}
	w.Add(Event{Kind: Moved})
	if events, err := r.Events(); err != nil || len(events) != 2 || events[1].Kind != Moved || events[1].Life != 2 || events[1].At < events[0].At {
		t.Errorf("got %v, %v", events, err)
	}
}
