package outbox

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group/clientside"
)

var soleMessage = clientside.Message{Data: []byte("pick"), Sole: true}

func TestOnlyAClientThatWroteNoFileSaysFarewell(t *testing.T) {
	for _, c := range []struct {
		name     string
		hasDir   bool
		messages []clientside.Message
		delay    time.Duration
		want     bool
	}{
		{"no state directory", false, []clientside.Message{text("a"), text("b")}, time.Minute, true},
		{"a sole message", true, []clientside.Message{soleMessage}, solePatience - 1, true},
		{"a sole message that is slow", true, []clientside.Message{soleMessage}, solePatience + 1, false},
		{"a second message", true, []clientside.Message{soleMessage, soleMessage}, 0, true},
		{"a second message that is slow", true, []clientside.Message{soleMessage, soleMessage}, solePatience - 1, false},
		{"many messages", true, slices.Repeat([]clientside.Message{soleMessage}, maxSole+1), 0, false},
		{"an ordinary message", true, []clientside.Message{text("a")}, 0, false},
	} {
		var state State
		if c.hasDir {
			state.Dir = t.TempDir()
		}
		synctest.Test(t, func(t *testing.T) {
			o := start(t, "ann", state)
			near, far := wire.Pipe()
			defer far.Close()
			o.Use(near, false)
			for _, m := range c.messages {
				o.add(m)
				f, _ := far.Receive()
				time.Sleep(c.delay)
				synctest.Wait()
				o.Answer(ordered(f.GetGroup().GetSend(), 7))
			}
			if err := o.Drain(t.Context(), errClosed); err != nil {
				t.Fatal(err)
			}
			o.SayFarewell()
			go near.Close()
			f, _ := far.Receive()
			if got := f.GetGroup().GetSend().GetFarewell(); got != c.want {
				t.Errorf("with %s, the last frame is %v", c.name, f)
			}
		})
	}
}

func TestFirstMessagesWithNoAnswerAreKept(t *testing.T) {
	state := State{Dir: t.TempDir()}
	first := start(t, "ann", state)
	p := first.add(soleMessage)
	first.add(soleMessage)
	first.end()
	if _, err := p.Wait(t.Context()); !errors.Is(err, ErrKept) {
		t.Errorf("its answer is %v", err)
	}
	if left := start(t, "ann", state).Backlog().Messages; left != 2 {
		t.Errorf("the next client has %d messages", left)
	}
}
