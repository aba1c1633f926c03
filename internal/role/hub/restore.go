package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/backup"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/role/node"
	agenthub "github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/auction"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	placehub "github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// stagingDir is inside the data directory, which may be a mount point or the only one that can be written.
	stagingDir = files.TempPrefix + "restore"
	// clockSlack is how far this machine's clock may be behind a backup's.
	clockSlack = time.Minute
)

// RestoreConfig describes a restore.
type RestoreConfig struct {
	// File is the backup, and FileName is for messages.
	File     io.Reader
	FileName string
	Data     string
	// Name is the new hub's. If it is empty, one is chosen.
	Name string
	// Quiet is how long to grant no lock. If it is nil, the leases in the backup decide.
	Quiet *time.Duration
	// Admin, if it is a current admin's, becomes admin.creds. Otherwise there is a new admin. All others are suspended.
	Admin *identity.Creds
	Log   *slog.Logger
}

// Restoration is what a restore has done, and what an operator should review.
type Restoration struct {
	Taken          time.Time
	LockDelay      time.Duration
	Hub, Admin     string
	NewAdmin       bool
	FormerHubs     []string
	VoidedTokens   int
	Identities     []*proto.Identity
	KeptHolds      []*proto.LockClaim // a claim is the hubs' record of one request for locks
	PausedAuctions []string
	Agents         []*proto.AgentCustody
	Places         *proto.Places
}

// Restore fills an empty data directory with a cluster of one hub, which goes on from a backup in a new epoch.
// If it fails, the directory is as it was.
func Restore(config RestoreConfig) (done Restoration, err error) {
	made, err := requireEmpty(config.Data)
	if err != nil {
		return done, err
	}
	defer func() {
		for _, path := range made {
			if err != nil {
				_ = os.Remove(path) // it fails if another process has begun to use it
			}
		}
	}()
	h := &hub{Config: Config{Data: config.Data, Log: config.Log}}
	staging := filepath.Join(config.Data, stagingDir)
	if h.dir, err = store.OpenDir(staging, "hub"); err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	done, err = h.restore(config)
	if err = errors.Join(err, h.dir.Close()); err != nil {
		return done, err
	}
	// A hub refuses a database that has no FORMAT, so a crash between these cannot pass for a cluster.
	for _, name := range []string{"db", credentials.AdminFile, node.CredsFile, "FORMAT"} {
		if err := errors.Join(os.Rename(h.dir.Path(name), filepath.Join(config.Data, name)), files.SyncDir(config.Data)); err != nil {
			return done, fmt.Errorf("%w; empty %s, and restore again", err, config.Data)
		}
	}
	return done, files.SyncDir(filepath.Dir(filepath.Clean(config.Data)))
}

// requireEmpty refuses a directory that has anything in it. If there is none, it lists those that must be made, deepest first.
func requireEmpty(data string) (missing []string, err error) {
	entries, err := os.ReadDir(data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Invalid.Errorf("cannot use %s as the data directory: %w", data, err)
	}
	inTheWay := func(e fs.DirEntry) bool { return e.Name() != stagingDir && e.Name() != "lost+found" }
	if i := slices.IndexFunc(entries, inTheWay); i >= 0 {
		return nil, fault.Exists.Errorf("%s is not empty (it has %s), so it was left alone; restore into a new directory", data, entries[i].Name())
	}
	for path := filepath.Clean(data); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, path)
	}
	return missing, nil
}

func (h *hub) restore(config RestoreConfig) (done Restoration, err error) {
	if err := os.RemoveAll(h.dir.Path("db")); err != nil { // from a restore that was killed
		return done, err
	}
	if h.db, err = h.dir.OpenDB(config.Log); err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, h.db.Close()) }()
	state, err := h.db.Replace(h.shard().State())
	if err != nil {
		return done, err
	}
	if err := errors.Join(backup.Read(config.File, config.FileName, state.Set), state.Close()); err != nil {
		return done, err
	}
	if err := errors.Join(h.db.Install(state), h.checkRules(), h.loadMemberID()); err != nil {
		return done, err
	}
	err = h.shard().State().Update(store.Sync, func(tx kv.Txn) (err error) {
		done, err = h.beginEpoch(tx, config)
		return err
	})
	return done, err
}

// beginEpoch changes the state so that nothing which happened after the backup can be confused with what happens next.
func (h *hub) beginEpoch(tx kv.Txn, config RestoreConfig) (done Restoration, err error) {
	authority := identity.LoadAuthority(tx)
	if authority == nil {
		return done, fault.Damaged.Errorf("%s holds no cluster; use another backup", config.FileName)
	}
	taken := consensus.Stamp(tx)
	done.Taken = time.Unix(0, taken)
	if time.Until(done.Taken) > clockSlack {
		return done, fault.Conflict.Errorf("this machine's clock is behind the backup, which was taken at %s; set the clock first, "+
			"since new fences start from it", done.Taken.UTC().Format(time.RFC3339))
	}
	stamp := max(taken, time.Now().UnixNano())
	lost := identity.LostAfter(tx)
	// Only this hub is left, so nothing holds the rules back, and what follows relies on the latest.
	if err := raiseRules(tx, ruleset.Latest); err != nil {
		return done, err
	}
	pin := identity.Pin(authority)
	done.NewAdmin = !isAdmin(tx, pin, config.Admin)
	if !done.NewAdmin {
		done.Admin = config.Admin.Name
	}
	quiet := hubside.LongestTrust(tx)
	if config.Quiet != nil {
		quiet = *config.Quiet
	}
	done.LockDelay = quiet
	done.KeptHolds = hubside.Restore(tx, stamp, quiet)
	done.Identities, done.FormerHubs, done.VoidedTokens = identity.Restore(tx, stamp, done.Admin, lost)
	groups := grouphub.Begin(tx, stamp)
	groups.Reincarnate()
	done.PausedAuctions = auction.Restore(tx, taken, groups)
	done.Agents = agenthub.Restore(tx, stamp)
	places := placehub.Hubs{Log: logside.Log{Tx: tx, Stamp: stamp, Locks: hubside.Begin(tx, stamp), Groups: groups}}
	done.Places = places.Restore(taken, quiet)

	done.Hub = config.Name
	if done.Hub == "" {
		done.Hub = freeName(tx, "restored")
	}
	if err := names.Check("hub", done.Hub); err != nil {
		return done, err
	}
	if identity.Find(tx, done.Hub) != nil {
		return done, fault.Exists.Errorf("the name %s is taken in the backup, and a restored hub needs a new one; choose another with --name", done.Hub)
	}
	self := enrolHere(tx, pin, done.Hub, proto.Role_ROLE_HUB)
	admin := config.Admin
	if done.NewAdmin {
		admin = enrolHere(tx, pin, freeName(tx, adminName), proto.Role_ROLE_ADMIN)
	}
	done.Admin = admin.Name
	return done, errors.Join(
		credentials.Save(self, h.dir.Path(node.CredsFile)),
		credentials.Save(admin, h.dir.Path(credentials.AdminFile)),
		consensus.Refound(tx, consensus.Member{ID: h.member.ID, Name: done.Hub}, stamp),
	)
}

// explainQuiet logs why locks are not being granted, if that is so.
func (h *hub) explainQuiet(context.Context) error {
	return h.replica.View(func(r kv.Reader) error {
		if left := hubside.DelayLeft(r, time.Now().UnixNano()); left > 0 {
			h.Log.Warn("granting no locks until the leases from before the restore have run out", "for", left.Round(time.Second))
		}
		if sites := place.Awaited(r); len(sites) > 0 {
			h.Log.Warn("deciding no locks or groups until these sites have linked, since the backup may lack their placements", "sites", sites)
		}
		return nil
	})
}

func freeName(r kv.Reader, stem string) string {
	name := stem
	for n := 2; identity.Find(r, name) != nil; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

func enrolHere(tx kv.Txn, pin []byte, name string, role proto.Role) *identity.Creds {
	key := identity.NewKey()
	identity.Change(tx, &proto.Identity{Name: name, Role: role, Key: identity.Public(key)})
	return &identity.Creds{Name: name, Role: identity.RoleName(role), Pin: pin, Seed: key.Seed()}
}

func isAdmin(r kv.Reader, pin []byte, creds *identity.Creds) bool {
	if creds == nil || !bytes.Equal(creds.Pin, pin) {
		return false
	}
	id := identity.Find(r, creds.Name)
	return identity.Current(id, creds.Name, identity.Public(creds.Key())) == nil && identity.AllowAdmin(id) == nil
}
