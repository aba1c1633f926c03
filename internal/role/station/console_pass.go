package station

// This file lets a console link that was made through this station be opened here while the hubs are out of reach.
// Package identity has the rules for such passes.

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// passPause is how often the hubs are asked about each pass, and so for how long a withdrawn link could outlast a cut's start.
const passPause = 5 * time.Second

var passes = kv.Table("station/passes") // console's name → ConsolePass

// linkIn returns the console link that an order makes, or nil. It does not look at the signature.
func linkIn(signed *proto.Signed) *proto.Voucher {
	order := new(proto.Order)
	if proto.Unmarshal(signed.GetPayload(), order) != nil {
		return nil
	}
	return order.GetCreateConsoleToken()
}

// orderLink passes an order for a console link to the hubs, and keeps a pass if they accept it.
func (s *Station) orderLink(ctx context.Context, f *proto.Frame, link *proto.Voucher) error {
	_, err := s.askHubs(ctx, &s.hubs.control, f)
	if errors.Is(err, fault.Unavailable) {
		return fault.Unavailable.Errorf("a new link to the console needs the hubs, and %w. "+
			"Browsers that are signed in at this station still work, and so does a link that was made through it earlier", err)
	}
	if err != nil {
		return err
	}
	return s.changePasses(func(tx kv.Txn) error {
		kv.Save(tx, passes.Text(link.Name), identity.NewPass(tx, time.Now().UnixNano(), f.GetCluster().GetOrder().Signer, link))
		return nil
	})
}

func (s *Station) changePasses(write func(kv.Txn) error) error {
	s.passesMu.Lock()
	defer s.passesMu.Unlock()
	return s.DB.Local().Update(store.Sync, write)
}

func (s *Station) allPasses() (all []*proto.ConsolePass, err error) {
	err = s.DB.Local().View(func(r kv.Reader) error {
		all = slices.Collect(kv.Records[proto.ConsolePass](r, passes, passes.End()))
		return nil
	})
	return all, err
}

// reloadPass returns a pass as it is now, or nil if it has gone or another has taken its place.
func reloadPass(r kv.Reader, old *proto.ConsolePass) *proto.ConsolePass {
	pass := kv.Load[proto.ConsolePass](r, passes.Text(old.Voucher.Name))
	if !bytes.Equal(pass.GetVoucher().GetTokenKey(), old.Voucher.TokenKey) {
		return nil
	}
	return pass
}

func enrolFrame(e *proto.Enrol) *proto.Frame {
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Enrol{Enrol: e}}).Frame()
}

// enrol spends a token at the hubs. If they are out of reach and the token has a pass, it spends that.
func (s *Station) enrol(ctx context.Context, e *proto.Enrol) (*proto.Identity, error) {
	all, err := s.allPasses()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(p *proto.ConsolePass) bool { return bytes.Equal(p.Voucher.TokenKey, e.GetTokenKey()) })
	if i < 0 {
		reply, err := s.askHubs(ctx, &s.hubs.control, enrolFrame(e))
		return reply.GetIdentity().GetIdentity(), err
	}
	if all[i].Enrol == nil && !s.uplink.lost.Load() { // one that is spent here must not work again at the hubs
		reply, err := s.hubs.control.try(ctx, enrolFrame(e), alonePatience)
		if !errors.Is(err, fault.Unavailable) {
			return reply.GetIdentity().GetIdentity(), err
		}
	}
	err = s.changePasses(func(tx kv.Txn) error {
		pass := reloadPass(tx, all[i])
		if pass == nil { // the hubs have spoken meanwhile
			return fault.Unavailable.Errorf("the hubs were out of reach for a moment; try again")
		}
		if err := identity.SpendPass(tx, time.Now().UnixNano(), s.Self.Pin, pass, e); err != nil {
			return err
		}
		kv.Save(tx, passes.Text(pass.Voucher.Name), pass)
		return nil
	})
	return watcher(all[i].Voucher.Name, e.Key), err
}

func watcher(name string, key []byte) *proto.Identity {
	return &proto.Identity{Name: name, Role: proto.Role_ROLE_ADMIN, Key: key}
}

// keyOnPass returns the key of the browser that may watch under a name, or nil.
func (s *Station) keyOnPass(name string) (key []byte) {
	_ = s.DB.Local().View(func(r kv.Reader) error { // after a failure nobody may
		pass := kv.Load[proto.ConsolePass](r, passes.Text(name))
		if pass != nil && identity.CheckPass(r, pass) == nil {
			key = pass.Enrol.GetKey()
		}
		return nil
	})
	return key
}

// serveOnPass shows a browser this site, and does nothing else for it, until the link or the pass ends.
func (s *Station) serveOnPass(peer *wire.Peer, name string, key []byte) error {
	peer.Trust()
	peer.Send(welcome(watcher(name, key)))
	return peer.Serve(func(f *proto.Frame) {
		if !bytes.Equal(s.keyOnPass(name), key) {
			peer.Fail(fault.Unavailable.Errorf("the hubs have judged this browser's link; log in again"))
			return
		}
		peer.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return s.answerOnPass(ctx, f.GetConsole()) })
	})
}

func (s *Station) answerOnPass(ctx context.Context, f *proto.ConsoleFrame) (*proto.Frame, error) {
	look := f.GetLook()
	switch {
	case f.GetFlip() != nil:
		return nil, errNoDemo
	case look == nil:
		return nil, fault.Denied.Errorf("this browser signed in while the hubs were out of reach, so it can only watch until they are back")
	case !look.Alone:
		return nil, s.hubs.silence()
	}
	if err := checkLook(look); err != nil {
		return nil, err
	}
	view, err := s.viewAlone(ctx, look)
	if err != nil {
		return nil, err
	}
	view.WatchOnly = true
	return view.Frame(), nil
}

// tendPasses drops each pass that the hubs have enrolled or no longer accept, until ctx ends.
func (s *Station) tendPasses(ctx context.Context) error {
	for bell.Sleep(ctx, passPause) {
		all, err := s.allPasses()
		if err != nil {
			return err
		}
		for _, pass := range all {
			if s.isSettled(ctx, pass) {
				s.dropPass(pass)
			}
		}
	}
	return nil
}

// isSettled puts a pass to the hubs, and reports whether there is no more use for it.
func (s *Station) isSettled(ctx context.Context, pass *proto.ConsolePass) bool {
	undecided := func(err error) bool {
		return ctx.Err() != nil || errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Full)
	}
	if pass.Enrol == nil {
		check := &proto.ConsoleFrame{Body: &proto.ConsoleFrame_CheckLink{CheckLink: pass.Voucher.TokenKey}}
		_, err := s.askHubs(ctx, &s.hubs.bulk, check.Frame())
		return err != nil && !undecided(err)
	}
	_, err := s.askHubs(ctx, &s.hubs.control, enrolFrame(pass.Enrol))
	if err == nil { // from now on the browser logs in by the mirror
		err = s.directory.refresh(ctx, pass.Voucher.Name)
	}
	return !undecided(err)
}

func (s *Station) dropPass(old *proto.ConsolePass) {
	err := s.changePasses(func(tx kv.Txn) error {
		if reloadPass(tx, old) != nil {
			tx.Delete(passes.Text(old.Voucher.Name))
		}
		return nil
	})
	s.Log.Debug("dropping the pass of a console link", "console", old.Voucher.Name, "error", err) // what fails stays due
}
