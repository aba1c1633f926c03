package session

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// network is a Dialer whose links lead to the test, which plays every station. It must be used in virtual time.
type network struct {
	t *testing.T

	mu      sync.Mutex
	refusal error      // what DialAny fails with, if anything
	failed  []string   // its argument, at each call
	links   []*station // oldest first
}

// station is the far end of one link.
type station struct {
	*wire.Conn
	t      *testing.T
	frames chan *proto.Frame
}

func (*network) Learn(string, []string) {}

func (n *network) DialAny(ctx context.Context, site, failed string) (*login.Link, error) {
	n.mu.Lock()
	n.failed = append(n.failed, failed)
	refusal := n.refusal
	n.mu.Unlock()
	if refusal != nil {
		return nil, refusal
	}
	return n.Dial(ctx, site, "east")
}

func (n *network) Dial(_ context.Context, _, address string) (*login.Link, error) {
	near, far := wire.Pipe()
	st := &station{Conn: far, t: n.t, frames: make(chan *proto.Frame, 1000)}
	go func() {
		defer far.Close()
		_ = far.Serve(func(f *proto.Frame) { st.frames <- f })
	}()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links = append(n.links, st)
	return &login.Link{Conn: near, Address: address, Station: address}, nil
}

func (n *network) refuse(reason error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.refusal = reason
}

// dials returns what DialAny has been told so far.
func (n *network) dials() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failed
}

// newest returns the far end of the last link to be made.
func (n *network) newest() *station {
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.links[len(n.links)-1]
}

// open returns a session on the network, which is closed when the test ends.
func (n *network) open(config Config) *Session {
	n.t.Helper()
	config.Creds = &identity.Creds{Name: "ann"}
	config.Dialer = n
	s, err := Open(n.t.Context(), config)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = s.Close() }) // most tests leave something unanswered
	return s.hubs
}

// take returns the frames that have come since the last call.
func (st *station) take() (frames []*proto.Frame) {
	synctest.Wait()
	for len(st.frames) > 0 {
		frames = append(frames, <-st.frames)
	}
	return frames
}

// only returns the one frame that has come since the last call.
func (st *station) only() *proto.Frame {
	st.t.Helper()
	frames := st.take()
	if len(frames) != 1 {
		st.t.Fatalf("the station expected one frame, and got %v", frames)
	}
	return frames[0]
}

// answerLocks accepts each attach among some frames, and grants each request with the fence 7.
func (st *station) answerLocks(frames ...*proto.Frame) {
	for _, f := range frames {
		up := f.GetLockUp()
		down := &proto.LockDown{Answers: up.GetSent()}
		switch {
		case up.GetAttach() != nil:
			down.Body = &proto.LockDown_Attached{Attached: &proto.LockAttached{Number: up.GetAttach().Number, Lease: 1}}
		case up.GetRequest() != nil:
			down.Body = &proto.LockDown_Grant{Grant: &proto.LockGrant{Request: up.GetRequest().Id, Fence: 7}}
		default:
			continue
		}
		st.Send(down.Frame())
	}
	synctest.Wait()
}

func (st *station) sendPage(id uint64) {
	st.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Page_{Page: &proto.GroupFrame_Page{Id: id}}}).Frame())
}
