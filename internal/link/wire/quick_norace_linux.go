//go:build !race

package wire

// Without the race detector there is nobody to tell of a raw system call. See quick_race_linux.go.

func raceBeforeWrite()              {}
func raceAfterWrite([]byte)         {}
func raceAfterRead(uintptr, []byte) {}
