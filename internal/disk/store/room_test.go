package store

import "testing"

func TestTheAllowanceFallsAsTheDiskFills(t *testing.T) {
	for free, want := range map[uint64]uint64{
		512 << 20: Plenty, 511 << 20: 128 << 20, 384 << 20: 16 << 20,
		256 << 20: AllowanceAtReserve, 255 << 20: 512 << 10, 129 << 20: 64 << 10, 128 << 20: 0, 0: 0,
	} {
		if got := (space{free: free, reserve: Reserve}).allowance(); got != want {
			t.Errorf("with %d MiB free the allowance is %d, want %d", free>>20, got, want)
		}
	}
}
