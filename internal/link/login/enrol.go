package login

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// PendingSuffix marks credentials whose key the cluster may or may not have accepted.
const PendingSuffix = ".new"

// Enrol makes a key, spends a token on it at one of the addresses, and saves the credentials at path.
// They list those addresses, and then the token's others.
//
// The key is on disk before the token is spent, and a second try uses the same one, so a crash or a lost
// answer does not waste the token. Another identity's file at path is kept: moved says where.
func Enrol(ctx context.Context, token *proto.Token, addresses []string, path string) (creds *identity.Creds, moved string, err error) {
	pending := path + PendingSuffix
	saved := slices.Clone(addresses)
	for _, address := range token.Addresses {
		if !slices.Contains(saved, address) {
			saved = append(saved, address)
		}
	}
	creds = &identity.Creds{
		Name:      token.Name,
		Role:      identity.RoleName(token.Role),
		Addresses: saved,
		Pin:       token.Pin,
		Seed:      identity.NewKey().Seed(),
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, "", fault.Invalid.Errorf("%s is a directory; name a file for the credentials", path)
	}
	earlier, err := credentials.Load(pending)
	retry := err == nil && same(earlier, creds)
	if retry {
		creds.Seed = earlier.Seed
	}
	if err := credentials.Save(creds, pending); err != nil {
		return nil, "", err
	}
	spend := &proto.IdentityFrame{Body: &proto.IdentityFrame_Enrol{Enrol: identity.Spend(token, identity.Public(creds.Key()))}}

	// The key is thrown away after a failure only if the cluster cannot have accepted it: not in an earlier try,
	// and not at a station whose answer never came.
	mayBeAccepted := retry
	err = wire.First(ctx, "station", addresses, func(address string) error {
		link, err := open(ctx, address, wire.ClientRoute, token.Pin, func(string, []byte) *proto.IdentityFrame { return spend })
		if err == nil {
			link.Close()
		}
		if errors.Is(err, fault.Unavailable) {
			mayBeAccepted = true
		}
		return err
	})
	if err != nil {
		if !mayBeAccepted {
			err = errors.Join(err, os.Remove(pending))
		}
		return nil, "", err
	}
	moved, err = setAside(path, creds)
	if err != nil {
		return nil, "", err
	}
	return creds, moved, Confirm(path)
}

// Confirm puts pending credentials, if there are any, in their place.
func Confirm(path string) error {
	err := os.Rename(path+PendingSuffix, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return files.SyncDir(filepath.Dir(path))
}

// same reports whether two credentials are for one identity in one cluster, whatever their keys.
func same(a, b *identity.Creds) bool { return a.Name == b.Name && bytes.Equal(a.Pin, b.Pin) }

// setAside renames the file at path, unless it is empty or holds the key that creds has just replaced.
func setAside(path string, creds *identity.Creds) (string, error) {
	info, err := os.Stat(path)
	empty := err == nil && info.Size() == 0
	if empty || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	old, err := credentials.Load(path)
	if err == nil && same(old, creds) {
		return "", nil
	}
	aside, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".old-*")
	if err != nil {
		return "", err
	}
	return aside.Name(), errors.Join(aside.Close(), os.Rename(path, aside.Name()))
}
