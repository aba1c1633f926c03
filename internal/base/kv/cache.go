package kv

// The bounds of a Cache, which holds up to twice cachedKeys.
const (
	cachedKeys  = 4096
	cachedBytes = 1024 // of one value
)

// Cache remembers the small values that were lately read or written, and the keys that had none.
// Every write to those keys must pass through it, and it must be dropped if a transaction fails. The zero value is ready.
type Cache struct {
	// Keys enter young. When that is full it becomes old, and what was old is forgotten.
	// A key that is used again moves back to young, whose value is the newer one.
	young, old map[string][]byte
}

// Through returns tx, with the cache in front of it.
func (c *Cache) Through(tx Txn) Txn { return cached{tx, c} }

func (c *Cache) keep(key Key, value []byte) {
	if len(value) > cachedBytes {
		delete(c.young, string(key))
		delete(c.old, string(key))
		return
	}
	if c.young == nil || len(c.young) >= cachedKeys {
		c.old = c.young
		c.young = make(map[string][]byte, len(c.old))
	}
	c.young[string(key)] = value
}

type cached struct {
	Txn
	*Cache
}

func (c cached) Get(key Key) []byte {
	value, known := c.young[string(key)]
	if known {
		return value
	}
	value, known = c.old[string(key)]
	if !known {
		value = c.Txn.Get(key)
	}
	c.keep(key, value)
	return value
}

func (c cached) Set(key Key, value []byte) {
	c.Txn.Set(key, value)
	// The caller may reuse value, so the cache needs a copy. Of one that is too large, keep needs only enough to see that.
	size := min(len(value), cachedBytes+1)
	c.keep(key, append([]byte{}, value[:size]...))
}

func (c cached) Delete(key Key) {
	c.Txn.Delete(key)
	c.keep(key, nil)
}

func (c cached) DeleteRange(from, to Key) {
	c.Txn.DeleteRange(from, to)
	*c.Cache = Cache{}
}
