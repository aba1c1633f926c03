package hub

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/backup"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	backupPieceBytes = 128 << 10
	// signaturePatience is how long a caller has to ask for its backup.
	signaturePatience = 10 * time.Second
)

// serveBackup sends the state to an admin who signs this link's challenge. No station stands between the two.
func (h *hub) serveBackup(w http.ResponseWriter, r *http.Request) {
	conn, err := wire.Accept(w, r, wire.BackupRoute)
	if err != nil {
		return
	}
	peer := wire.NewPeer(conn, 0)
	defer peer.Close()
	forget := h.failWhenStopping(r.Context(), conn)
	defer forget()
	nonce := identity.Random(32)
	peer.Send((&proto.IdentityFrame{Body: &proto.IdentityFrame_Challenge_{
		Challenge: &proto.IdentityFrame_Challenge{Station: h.self.Name, Nonce: nonce},
	}}).Frame())
	slow := time.AfterFunc(signaturePatience, func() { peer.Fail(fault.Unavailable.Errorf("no signature came within %v", signaturePatience)) })
	f, err := peer.Receive()
	slow.Stop()
	if err != nil {
		return
	}
	peer.Go(func(ctx context.Context) {
		if err := h.sendBackup(ctx, conn, f.GetIdentity().GetLogin(), nonce, func() { wire.Vouch(r) }); err != nil {
			peer.Fail(err)
		}
	})
	_ = peer.Serve(func(*proto.Frame) {}) // the caller closes the link when it has the end
}

func (h *hub) sendBackup(ctx context.Context, conn *wire.Conn, ask *proto.IdentityFrame_Login, nonce []byte, admitted func()) error {
	file := backup.NewWriter(pieces{ctx, conn})
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		admin := identity.Find(r, ask.GetName())
		signed := identity.Verify(admin.GetKey(), ask.GetSignature(), identity.ForBackup, h.self.Pin, []byte(ask.GetName()), []byte(h.self.Name), nonce)
		if !signed {
			return fault.Unidentified.Errorf("a backup needs an admin's signature; use an admin's --creds")
		}
		if err := identity.AllowAdmin(admin); err != nil {
			return err
		}
		admitted()
		h.Log.Info("sending a backup", "admin", admin.Name)
		conn.Send((&proto.IdentityFrame{Body: &proto.IdentityFrame_Identity{Identity: admin}}).Frame())
		return file.Add(consensus.Records(r))
	})
	if err == nil {
		err = file.Finish()
	}
	if err == nil {
		conn.Send(backupFrame(nil))
	}
	return err
}

// pieces writes a file to a link, no faster than the other end reads.
type pieces struct {
	ctx  context.Context
	conn *wire.Conn
}

func (p pieces) Write(b []byte) (int, error) {
	for piece := range slices.Chunk(b, backupPieceBytes) {
		if err := p.conn.SendWait(p.ctx, backupFrame(piece)); err != nil {
			return 0, err
		}
	}
	return len(b), nil
}

func backupFrame(piece []byte) *proto.Frame {
	return (&proto.ClusterFrame{Body: &proto.ClusterFrame_Backup{Backup: piece}}).Frame()
}

// BackUpStopped writes a backup from the data directory of a hub that is not running, and so needs no majority.
// It returns the time of the last entry that this hub had.
func BackUpStopped(data string, to io.Writer, log *slog.Logger) (reaches time.Time, err error) {
	if _, err := os.Stat(filepath.Join(data, node.CredsFile)); err != nil {
		return reaches, fault.Invalid.Errorf("%s is not the data directory of a hub (%w); check --data", data, err)
	}
	h := &hub{Config: Config{Data: data, Log: log}}
	h.dir, err = store.OpenDir(data, "hub")
	if errors.Is(err, fault.Busy) {
		return reaches, fault.Busy.Errorf("the hub in %s is running; stop it first, or leave out --data to ask the cluster", data)
	}
	if err != nil {
		return reaches, err
	}
	defer func() { err = errors.Join(err, h.dir.Close()) }()
	if h.db, err = h.dir.OpenDB(log); err != nil {
		return reaches, err
	}
	defer func() { err = errors.Join(err, h.db.Close()) }()
	creds, err := credentials.Load(h.dir.Path(node.CredsFile))
	if err == nil {
		err = h.checkRules()
	}
	if err != nil {
		return reaches, err
	}
	h.self = &node.Self{Creds: creds}
	services := h.buildReplica(consensus.Config{Shard: h.shard(), Log: log})
	file := backup.NewWriter(to)
	err = h.replica.Salvage(services, func(r kv.Reader) error {
		reaches = time.Unix(0, consensus.Stamp(r))
		return file.Add(consensus.Records(r))
	})
	if err != nil {
		return reaches, err
	}
	return reaches, file.Finish()
}
