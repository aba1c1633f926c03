package station

import (
	"crypto/sha256"
	"sync"

	"github.com/baton/baton/internal/rules/identity"
)

// keptHalves bounds publicHalves. Past it, they are all worked out again.
const keptHalves = 4096

// publicHalves remembers the public half of each bearer key, since working it out costs much of a request over HTTP.
// It holds no secret, and says nothing of whether a key counts. The zero value is ready.
type publicHalves struct {
	mu     sync.Mutex
	byHash map[[sha256.Size]byte][]byte // of the seed
}

func (p *publicHalves) of(key *identity.Creds) []byte {
	hash := sha256.Sum256(key.Seed)
	p.mu.Lock()
	public := p.byHash[hash]
	p.mu.Unlock()
	if public != nil {
		return public
	}
	public = identity.Public(key.Key())
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byHash == nil || len(p.byHash) >= keptHalves {
		p.byHash = map[[sha256.Size]byte][]byte{}
	}
	p.byHash[hash] = public
	return public
}
