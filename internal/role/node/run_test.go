package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// lonely describes a node that needs no cluster, since it is its own authority.
func lonely(t *testing.T) Config {
	log := slog.New(slog.DiscardHandler)
	authority, err := identity.NewAuthority(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	key := identity.NewKey()
	id := &proto.Identity{Name: "depot", Role: proto.Role_ROLE_STATION, Key: identity.Public(key)}
	return Config{
		Role: id.Role, Data: t.TempDir(), Port: &PortConfig{Listen: "127.0.0.1:0"}, Database: true, Disk: vfs.NewMem(), Log: log,
		Identify: func(ctx context.Context, n *Node) (*Self, error) {
			self := &Self{Creds: &identity.Creds{Name: id.Name, Pin: identity.Pin(authority), Seed: key.Seed()}, dir: n.Dir, log: log}
			return self, self.Certify(ctx, n.hosts(), func(_ context.Context, hosts []string) ([]byte, error) {
				return identity.Issue(authority, id, hosts, time.Now())
			})
		},
	}
}

func serving(work Work) func(context.Context, *Node) error {
	return func(ctx context.Context, n *Node) error { return n.Serve(ctx, work) }
}

func TestANodeServesUntilItHasLeft(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var (
		events  []string
		address string
	)
	probe := func(when string) {
		reply, err := http.Get("http://" + address + "/readyz")
		if err != nil {
			t.Errorf("%s: %v", when, err)
			return
		}
		defer reply.Body.Close()
		events = append(events, when+": "+reply.Status)
	}
	unready := make(chan error, 2)
	unready <- nil
	unready <- fault.Unavailable.Errorf("stopping")
	err := Run(ctx, lonely(t), serving(Work{
		Routes:  http.NewServeMux(),
		Unready: func() error { return <-unready },
		Tasks: []Task{func(ctx context.Context) error {
			<-ctx.Done()
			events = append(events, "the task ends")
			return ctx.Err()
		}},
		Prepare: func(context.Context) error {
			events = append(events, "prepared")
			return nil
		},
		Ready: func(bound string) {
			address = bound
			probe("ready")
			stop()
		},
		Leave: func(context.Context) { probe("leaving") },
	}))
	if err != nil {
		t.Errorf("a clean stop returned %v", err)
	}
	want := []string{"prepared", "ready: 200 OK", "leaving: 503 Service Unavailable", "the task ends"}
	if !slices.Equal(events, want) {
		t.Errorf("got %q, want %q", events, want)
	}
}

func TestAFailedTaskStopsTheNodeAndFreesItsDirectory(t *testing.T) {
	config := lonely(t)
	broken := errors.New("the disk has failed")
	for range 2 {
		err := Run(t.Context(), config, func(ctx context.Context, n *Node) error {
			return n.Serve(ctx, Work{
				Prepare: func(ctx context.Context) error {
					n.Go(func(context.Context) error { return broken })
					<-ctx.Done()
					return nil
				},
				Ready: func(string) { t.Error("a node that had failed was called ready") },
				Leave: func(context.Context) { t.Error("a node that had failed began a clean stop") },
			})
		})
		if !errors.Is(err, broken) {
			t.Fatalf("Run returned %v, want the task's error", err)
		}
	}
}

func TestABusyPortSpendsNoToken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	config := lonely(t)
	config.Port.Listen = taken.Addr().String()
	config.Identify = func(context.Context, *Node) (*Self, error) { return nil, errors.New("it enrolled") }
	err = Run(t.Context(), config, serving(Work{}))
	if !errors.Is(err, fault.Busy) || !strings.Contains(err.Error(), config.Port.Listen) {
		t.Errorf("Run returned %v, want it to name the busy port", err)
	}
}

func TestOnlyARefusalFailsTheFirstLink(t *testing.T) {
	away := fault.Unavailable.Errorf("no route")
	refused := fault.Unidentified.Errorf("revoked")
	for _, c := range []struct {
		reports []error
		linked  bool
		err     error
	}{
		{reports: []error{away, away}},
		{reports: []error{away, nil, refused}, linked: true},
		{reports: []error{away, refused, nil}, err: refused},
	} {
		synctest.Test(t, func(t *testing.T) {
			first := NewFirstLink()
			for _, outcome := range c.reports {
				first.Report(outcome)
			}
			linked, err := first.Await(t.Context())
			if linked != c.linked || !errors.Is(err, c.err) {
				t.Errorf("after %v, Await returned %v, %v", c.reports, linked, err)
			}
		})
	}
}

func TestCallersOfANodeThatStopsAreToldToTryAgain(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	var cause error
	task := func(ctx context.Context) error {
		<-ctx.Done()
		cause = context.Cause(ctx)
		return cause
	}
	err := Run(ctx, lonely(t), serving(Work{
		Tasks: []Task{task}, Leave: func(context.Context) {},
		Ready: func(string) { stop(errors.New("stopped by a signal")) },
	}))
	if err != nil || fault.CodeOf(cause) != fault.Unavailable {
		t.Errorf("the node ended with %v, and its calls with %v", err, cause)
	}
}
