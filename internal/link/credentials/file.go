// Package credentials keeps an identity's key in a file, and makes the TLS settings with which it recognises its cluster.
package credentials

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/rules/identity"
)

// Load reads a credentials file. If there is none, the error matches fs.ErrNotExist.
func Load(path string) (*identity.Creds, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, fault.Unidentified.Errorf("no credentials: %w; get them with `baton login TOKEN`", err)
	}
	c := new(identity.Creds)
	if err := json.Unmarshal(text, c); err != nil {
		return nil, fault.Invalid.Errorf("%s is not a credentials file (%w); get one with `baton login TOKEN`", path, err)
	}
	if c.Name == "" || len(c.Seed) != ed25519.SeedSize || len(c.Pin) != sha256.Size {
		return nil, fault.Invalid.Errorf("%s lacks a whole name, key or cluster; get new credentials with `baton login TOKEN`", path)
	}
	if c.Check != 0 && c.Check != checksum(c) {
		return nil, fault.Damaged.Errorf("%s is damaged: its name, role, cluster or key has changed; put back a copy, or enrol again with a new token", path)
	}
	return c, nil
}

func checksum(c *identity.Creds) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %q %x %x", c.Name, c.Role, c.Pin, c.Seed))
}

// Save writes the file, for its owner's eyes only.
func Save(c *identity.Creds, path string) error {
	checked := struct {
		*identity.Creds
		Check uint32 `json:"check"`
	}{c, checksum(c)}
	text, err := json.MarshalIndent(checked, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = files.Replace(path, append(text, '\n'))
	}
	if err != nil {
		return fault.Invalid.Errorf("cannot save credentials as %s: %w", path, err)
	}
	return nil
}

// AdminFile is the name of the credentials that a first hub writes in its data directory.
const AdminFile = "admin.creds"

// LoginPath returns where `baton login` saves this user's credentials.
func LoginPath() (string, error) { return homePath("login.creds") }

// ServeDir returns the data directory of a `baton serve` that was given none.
func ServeDir() (string, error) { return homePath("serve") }

func homePath(name string) (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fault.Usage.Errorf("this user has no home directory (%w); name a place with --creds or --data", err)
	}
	return filepath.Join(dir, "baton", name), nil
}

// Find returns the file to use when none was named: BATON_CREDS, this user's login, or their `baton serve`'s.
func Find() (string, error) {
	if path := os.Getenv("BATON_CREDS"); path != "" {
		return path, nil
	}
	if login, err := LoginPath(); err == nil {
		serve, _ := ServeDir() // it fails only as LoginPath does
		for _, path := range []string{login, filepath.Join(serve, AdminFile)} {
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return path, nil
			}
		}
	}
	return "", fault.Unidentified.Errorf("no credentials: run `baton login TOKEN`, pass --creds FILE, or start a server of your own with `baton serve`")
}
