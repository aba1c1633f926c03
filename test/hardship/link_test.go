package hardship

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

// link is a client's link without the library, which would keep its caller within the limits.
type link struct {
	*login.Link
	creds    *identity.Creds
	receiver sync.WaitGroup
}

// openLink logs in. Frames that are not replies to Call go to handle, unless that is nil.
func openLink(t testing.TB, credsPath string, at *server, handle func(*proto.Frame)) (*link, error) {
	creds, err := credentials.Load(credsPath)
	if err != nil {
		return nil, err
	}
	l := &link{creds: creds}
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	err = persist(ctx, func() (err error) {
		l.Link, err = login.Dial(ctx, at.address, creds)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.receiver.Go(func() {
		_ = l.Serve(func(f *proto.Frame) { // Err says why it ended
			if handle != nil {
				handle(f)
			}
		})
	})
	return l, nil
}

// mustLink is openLink for a link that is closed when the test ends.
func mustLink(t testing.TB, credsPath string, at *server, handle func(*proto.Frame)) *link {
	t.Helper()
	l, err := openLink(t, credsPath, at, handle)
	need(t, err)
	t.Cleanup(l.close)
	return l
}

func (l *link) close() {
	l.Close()
	l.receiver.Wait()
}

// dockBlobs is a blob.Call to the station's dock.
func (l *link) dockBlobs(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	reply, err := l.Call(ctx, (&proto.AgentAsk{Body: &proto.AgentAsk_Blob{Blob: f.GetBlob()}}).Frame())
	if err != nil {
		return nil, err
	}
	answer := reply.GetAgent().GetAnswer()
	return answer.GetBlob().Frame(), fault.Decode(answer.GetError())
}

func attach(instance uint64, ttl time.Duration) *proto.Frame {
	return (&proto.LockUp{Body: &proto.LockUp_Attach{Attach: &proto.LockAttach{Instance: instance, Number: 1, Ttl: int64(ttl)}}}).Frame()
}

func request(id uint64, names ...string) *proto.Frame {
	return (&proto.LockUp{Body: &proto.LockUp_Request{Request: &proto.LockRequest{Id: id, Names: names}}}).Frame()
}

func subscribe(id uint64, group string) *proto.Frame {
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: &proto.GroupFrame_Read{Id: id, Cursor: &proto.GroupCursor{Group: group}}}}).Frame()
}

// observe is a call that stays under way, since it waits for news of an election that nobody stands in.
func observe(id uint64, name string) *proto.Frame {
	f := (&proto.LockQuery{Body: &proto.LockQuery_Observe_{Observe: &proto.LockQuery_Observe{Name: name, Wait: true}}}).Frame()
	f.Id = id << 32 // clear of those that Call gives
	return f
}

func askStatus() *proto.Frame {
	return (&proto.ClusterFrame{Body: &proto.ClusterFrame_AskStatus_{AskStatus: new(proto.ClusterFrame_AskStatus)}}).Frame()
}
