package hub

import "time"

// reachTime returns what distance adds to a question for another hub, which needs a link of its own.
// It is bounded, so that the answer still comes before the station gives up.
func (h *hub) reachTime() time.Duration {
	const (
		trips = 4 // TCP, TLS, the WebSocket and the question
		most  = 3 * time.Second
	)
	return min(trips*h.consensus.Farthest(), most)
}
