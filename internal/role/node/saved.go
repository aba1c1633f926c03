package node

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
)

// HubsFile lists the hubs that a node last knew, one address to a line, in its data directory.
const HubsFile = "hubs"

const learnEvery = 5 * time.Second

// loadHubs ignores a damaged file, since the next answer replaces it.
func (s *Self) loadHubs() {
	text, err := files.ReadText(s.dir.Path(HubsFile))
	if err == nil {
		s.Hubs.saved, err = wire.ParseAddresses(strings.Fields(string(text))...)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("the list of hubs is not usable, and will be replaced", "file", s.dir.Path(HubsFile), "cause", err)
	}
}

// LearnHubs asks the resolvers for the hubs, and saves them for a time when no resolver answers.
func (s *Self) LearnHubs(ctx context.Context) {
	listed, _ := s.Hubs.listed(ctx, lookupPatience) // without an answer, the saved hubs stand
	s.SaveHubs(ctx, listed)
}

// KeepLearningHubs repeats LearnHubs until ctx ends. At first it does so often, since hubs tend to start together.
func (s *Self) KeepLearningHubs(ctx context.Context) error {
	if len(s.Hubs.resolvers) == 0 {
		return nil
	}
	pause := learnEvery / 32
	for bell.Sleep(ctx, pause) {
		s.LearnHubs(ctx)
		pause = min(2*pause, learnEvery)
	}
	return nil
}

// SaveHubs puts those of listed that are hubs of this cluster before the ones saved already. So neither a forged
// answer nor a short one, from a resolver that has just started, loses a hub. One goroutine at a time may call it.
func (s *Self) SaveHubs(ctx context.Context, listed []string) {
	old := s.Hubs.known()
	saved := distinct(s.ourHubs(ctx, listed, old), old)
	saved = saved[:min(len(saved), maxHubs)]
	isNew := func(address string) bool { return !slices.Contains(old, address) }
	if slices.ContainsFunc(saved, isNew) { // a mere change of order is not worth a write
		if err := files.Replace(s.dir.Path(HubsFile), []byte(strings.Join(saved, "\n")+"\n")); err != nil {
			s.log.Warn("could not save the list of hubs, so the next start needs a resolver", "cause", err)
		}
	}
	s.Hubs.mu.Lock()
	defer s.Hubs.mu.Unlock()
	s.Hubs.saved = saved
}

// ourHubs returns those of listed that were proven before, or at which a hub of this cluster answers now.
func (s *Self) ourHubs(ctx context.Context, listed, proven []string) []string {
	ours := make([]string, len(listed))
	var checks sync.WaitGroup
	for i, address := range listed {
		checks.Go(func() {
			if slices.Contains(proven, address) || Answers(ctx, address, credentials.DialConfig(s.Pin, AnyHub)) {
				ours[i] = address
			}
		})
	}
	checks.Wait()
	return slices.DeleteFunc(ours, func(address string) bool { return address == "" })
}

// Answers reports whether a server that config accepts is running at address.
func Answers(ctx context.Context, address string, config *tls.Config) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close() // the handshake was the answer
	}
	return err == nil
}
