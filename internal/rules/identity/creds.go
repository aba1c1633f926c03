package identity

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
)

// Creds is what an identity keeps: its secret key, and how to find and recognise its cluster.
type Creds struct {
	Name      string   `json:"name"`
	Role      string   `json:"role"`
	Addresses []string `json:"addresses"`
	Pin       []byte   `json:"cluster"`
	Seed      []byte   `json:"key"`
	// Check catches damage to all but the addresses, which people may edit. A file without it is taken as it is.
	Check uint32 `json:"check,omitempty"`
	// Bearer says that Seed is one of the identity's bearer keys, which cannot log in or sign an order.
	Bearer bool `json:"-"`

	key atomic.Pointer[ed25519.PrivateKey] // working it out from Seed costs more than a signature
}

// Key returns the private key.
func (c *Creds) Key() ed25519.PrivateKey {
	key := c.key.Load()
	if key == nil || !bytes.Equal(key.Seed(), c.Seed) {
		key = new(ed25519.NewKeyFromSeed(c.Seed))
		c.key.Store(key)
	}
	return *key
}

// LoadCreds reads a credentials file. If there is none, the error matches fs.ErrNotExist.
func LoadCreds(path string) (*Creds, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, fault.Unidentified.Errorf("no credentials: %w; get them with `baton login TOKEN`", err)
	}
	c := new(Creds)
	if err := json.Unmarshal(text, c); err != nil {
		return nil, fault.Invalid.Errorf("%s is not a credentials file (%w); get one with `baton login TOKEN`", path, err)
	}
	if c.Name == "" || len(c.Seed) != ed25519.SeedSize || len(c.Pin) != sha256.Size {
		return nil, fault.Invalid.Errorf("%s lacks a whole name, key or cluster; get new credentials with `baton login TOKEN`", path)
	}
	if c.Check != 0 && c.Check != c.checksum() {
		return nil, fault.Damaged.Errorf("%s is damaged: its name, role, cluster or key has changed; put back a copy, or enrol again with a new token", path)
	}
	return c, nil
}

func (c *Creds) checksum() uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %q %x %x", c.Name, c.Role, c.Pin, c.Seed))
}

// Save writes the file, for its owner's eyes only.
func (c *Creds) Save(path string) error {
	checked := struct {
		*Creds
		Check uint32 `json:"check"`
	}{c, c.checksum()}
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

// FindCreds returns the file to use when none was named: BATON_CREDS, this user's login, or their `baton serve`'s.
func FindCreds() (string, error) {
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
