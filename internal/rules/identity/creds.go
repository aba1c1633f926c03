package identity

import (
	"bytes"
	"crypto/ed25519"
	"sync/atomic"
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
