package group

// In each lane of its link, a client has no more than LinkBatches unanswered, and starts none while they hold LinkBytes.
const (
	LinkBatches = 256
	LinkBytes   = 4 << 20
)

// A station keeps to the same rule on its link to a hub, with these.
const (
	RelayBatches = 1024
	RelayBytes   = 8 << 20
)
