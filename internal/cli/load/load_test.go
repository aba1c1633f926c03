package load

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

// The half steps keep the window's ends clear of the ends of turns. All of these run in virtual time.
var window = Window{Warm: time.Second + 5*time.Millisecond, Count: 2 * time.Second}

func counted(slots int, clients int) (lockers []Locker) {
	inside := make(chan struct{}, slots)
	for range clients {
		lockers = append(lockers, func(ctx context.Context, _ string) (func() error, error) {
			select {
			case inside <- struct{}{}:
				return func() error { <-inside; return nil }, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
	}
	return lockers
}

func TestTurnsAreCountedWithinTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, err := Turns(t.Context(), window, counted(1, 4), "lift", 10*time.Millisecond)
		if err != nil || r.Rate() != 100 || r.Wait(0.5) != 30*time.Millisecond {
			t.Errorf("got %v a second, after waits of %v: %v", r.Rate(), r.Wait(0.5), err)
		}
	})
}

func TestAStarvedClientShowsInTheWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		starved := func(ctx context.Context, _ string) (func() error, error) { <-ctx.Done(); return nil, ctx.Err() }
		r, err := Turns(t.Context(), window, append(counted(1, 1), starved), "lift", 10*time.Millisecond)
		if err != nil || r.Wait(1) != window.Warm+window.Count {
			t.Errorf("the longest wait was %v: %v", r.Wait(1), err)
		}
	})
}

func TestALockThatLetsTwoInFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := Turns(t.Context(), window, counted(2, 4), "lift", time.Millisecond); err == nil || !strings.Contains(err.Error(), "at once") {
			t.Errorf("got %v", err)
		}
	})
}

func TestASlowRefusalIsNotTakenForARateOfZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := errors.New("refused")
		slow := func(context.Context, string) (func() error, error) { time.Sleep(time.Minute); return nil, refusal }
		if _, err := NewNames(t.Context(), window, slow, "lift"); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnInterruptedMeasurementHasNoResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if _, err := Turns(ctx, window, counted(1, 2), "lift", time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

// fakeGroup orders each message after 10 ms.
type fakeGroup struct {
	mu   sync.Mutex
	log  [][]byte
	grew bell.Bell
}

func (s *fakeGroup) send(_ context.Context, data []byte) (func(context.Context) error, error) {
	due := time.Now().Add(10 * time.Millisecond)
	return func(context.Context) error {
		time.Sleep(time.Until(due))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.log = append(s.log, data)
		s.grew.Ring()
		return nil
	}, nil
}

func (s *fakeGroup) reader(skip int) Reader {
	return func(ctx context.Context, take func([]byte) error) error {
		for n := 0; ctx.Err() == nil; {
			grew := s.grew.Next()
			s.mu.Lock()
			unread := s.log[n:]
			s.mu.Unlock()
			for _, data := range unread {
				if n++; n == skip {
					continue
				}
				if err := take(data); err != nil {
					return err
				}
			}
			bell.Wait(ctx, grew)
		}
		return ctx.Err()
	}
}

func TestAPipelineCountsMessagesOrDeliveries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if r, err := OneByOne(t.Context(), window, new(fakeGroup).send); err != nil || r.Rate() != 100 || r.Wait(0.5) != 10*time.Millisecond {
			t.Errorf("one by one: %v a second: %v", r.Rate(), err)
		}
		if r, err := Pipeline(t.Context(), window, new(fakeGroup).send, 8, nil); err != nil || r.Rate() != 800 {
			t.Errorf("with no readers: %v a second: %v", r.Rate(), err)
		}
		s := new(fakeGroup)
		if r, err := Pipeline(t.Context(), window, s.send, 8, []Reader{s.reader(0), s.reader(0), s.reader(0)}); err != nil || r.Rate() != 2400 {
			t.Errorf("with three readers: %v a second: %v", r.Rate(), err)
		}
		s = new(fakeGroup)
		if _, err := Pipeline(t.Context(), window, s.send, 8, []Reader{s.reader(5)}); err == nil || !strings.Contains(err.Error(), "message 4") {
			t.Errorf("a lost message gave %v", err)
		}
	})
}
