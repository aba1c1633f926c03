package node

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

// answering returns a lookup that gives whatever answer then holds, and fails if that is empty.
func answering(answer *string) func(context.Context, string) ([]string, error) {
	return func(context.Context, string) ([]string, error) {
		if *answer == "" {
			return nil, fault.Unavailable.Errorf("no answer")
		}
		return strings.Fields(*answer), nil
	}
}

// checkTried checks which addresses are tried, and in what order, when only one of them works.
func checkTried(t *testing.T, f *Finder, works, want string) {
	t.Helper()
	var tried []string
	err := f.Try(t.Context(), "hub", func(address string) error {
		if tried = append(tried, address); address != works {
			return fault.Unavailable.Errorf("down")
		}
		return nil
	})
	if !slices.Equal(tried, strings.Fields(want)) || (err == nil) != slices.Contains(tried, works) {
		t.Fatalf("tried %q, %v; want %s", tried, err, want)
	}
}

func TestEachAddressOfANameHasItsTurn(t *testing.T) {
	ips := "127.0.0.1 127.0.0.2 ::1"
	f := newFinder([]string{"hubs.test:7"}, nil)
	f.lookUp = answering(&ips)
	checkTried(t, f, "127.0.0.1:7", "127.0.0.1:7")
	f.Failed("127.0.0.1:7") // it still answers, but is of no use
	checkTried(t, f, "[::1]:7", "127.0.0.2:7 [::1]:7")
	f.Failed("[::1]:7")
	ips = "" // the last answer serves while DNS is down
	checkTried(t, f, "", "127.0.0.1:7 127.0.0.2:7 [::1]:7")
	ips = "127.0.0.1 127.0.0.9"
	checkTried(t, f, "", "127.0.0.9:7 127.0.0.1:7")
}

func TestListedHubsComeFirstAndSavedOnesLast(t *testing.T) {
	listed := "near:1 far:1"
	f := newFinder([]string{"127.0.0.1:1"}, []string{"resolver"})
	f.ask, f.saved = answering(&listed), []string{"far:1", "old:1"}
	checkTried(t, f, "", "near:1 far:1 127.0.0.1:1 old:1")

	clear(f.failed)
	f.Failed("near:1")
	checkTried(t, f, "far:1", "far:1")
	f.failed["near:1"] = time.Now().Add(-2 * grudge)
	checkTried(t, f, "near:1", "near:1")

	listed = ""
	checkTried(t, f, "", "127.0.0.1:1 far:1 old:1")
}

func TestOnlyAGivenAddressCanBeTheWrongCluster(t *testing.T) {
	listed := "127.0.0.2:1"
	for want, given := range map[fault.Code][]string{fault.Unavailable: nil, fault.WrongCluster: {"127.0.0.1:1"}} {
		f := newFinder(given, []string{"resolver"})
		f.ask = answering(&listed)
		if err := f.Try(t.Context(), "hub", func(string) error { return fault.WrongCluster.Errorf("no") }); fault.CodeOf(err) != want {
			t.Errorf("given %q: want %v, got %v", given, want, err)
		}
	}
}

func TestASilentResolverIsNamedAsTheCause(t *testing.T) {
	f := newFinder(nil, []string{"resolver"})
	f.ask = answering(new(string))
	if err := f.Try(t.Context(), "hub", nil); !errors.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "no answer") {
		t.Errorf("got %v", err)
	}
}
