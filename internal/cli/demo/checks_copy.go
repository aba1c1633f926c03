package demo

// store is what is known of one site's picks. Each is seen twice, in either order: when the site acknowledges it, and
// when it is read in the hubs' copy.
type store struct {
	// picked and copied are the newest entries that have been seen in each way.
	picked, copied uint64
	// These have the picks that have been seen in that way alone, by entry.
	onlyPicked, onlyCopied map[uint64]string
}

// storeAt is for a caller that holds the mutex.
func (c *checks) storeAt(site string) *store {
	if c.stores == nil {
		c.stores = map[string]*store{}
	}
	if c.stores[site] == nil {
		c.stores[site] = &store{onlyPicked: map[uint64]string{}, onlyCopied: map[uint64]string{}}
	}
	return c.stores[site]
}

// addPick takes a message that a site has acknowledged.
func (c *checks) addPick(site string, seq uint64, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.storeAt(site)
	s.picked = max(s.picked, seq)
	s.onlyPicked[seq] = text
	c.compare(site, s)
}

// addCopy takes the next message of the hubs' copy.
func (c *checks) addCopy(site string, seq uint64, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.storeAt(site)
	if seq <= s.copied {
		c.copies.fail("the copy of %s has the entry %d after %d", picksOf(site), seq, s.copied)
	}
	s.copied = seq
	s.onlyCopied[seq] = text
	c.compare(site, s)
}

// compare judges the picks that the copy has reached.
func (c *checks) compare(site string, s *store) {
	for seq, text := range s.onlyPicked {
		if seq > s.copied {
			continue
		}
		if s.onlyCopied[seq] != text {
			c.copies.fail("the entry %d of %s is %q, and the copy has %q", seq, picksOf(site), text, s.onlyCopied[seq])
		}
		c.copies.cases++
		delete(s.onlyPicked, seq)
		delete(s.onlyCopied, seq)
	}
}

// progress returns the newest pick that a site has acknowledged, and the newest that has been read in the hubs' copy.
func (c *checks) progress(site string) (picked, copied uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.storeAt(site)
	return s.picked, s.copied
}
