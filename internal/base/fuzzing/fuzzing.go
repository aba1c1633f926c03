// Package fuzzing is for the project's fuzz targets. It lets a plain "go test" try each on a fixed set of
// mutations, which needs no instrumented build. scripts/fuzz runs the real fuzzer.
package fuzzing

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

// Run fuzzes a property. Without -fuzz it checks the seeds, and so many mutations of them; with -short, a tenth.
func Run[Seed string | []byte](f *testing.F, mutations int, seeds []Seed, property func(t *testing.T, data []byte)) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	if testing.Short() {
		mutations /= 10
	}
	if flag.Lookup("test.fuzz").Value.String() == "" {
		rng := rand.New(rand.NewPCG(8, uint64(len(seeds))))
		for i := range mutations {
			data := append([]byte{}, seeds[i%len(seeds)]...)
			for range 1 + rng.IntN(1+rng.IntN(6)) {
				data = mutate(rng, data, []byte(seeds[rng.IntN(len(seeds))]))
			}
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		defer func() {
			if t.Failed() {
				t.Logf("the input was %.2000q", data)
			}
		}()
		property(t, data)
	})
}

var awkward = []string{
	"\x00", "\x7f", "\x80", "\xff", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\r", "\n", "\t", " ", "\u00a0", "\ufeff", "\u202e", "İ",
	`"`, "'", `\`, ",", ".", ":", ";", "=", "*", "-", "[", "]", "{", "}", "0", "1", "e9", "9223372036854775808",
}

func mutate(rng *rand.Rand, data, other []byte) []byte {
	span := func(of []byte) (from, to int) {
		from = rng.IntN(len(of) + 1)
		return from, min(len(of), from+rng.IntN(1+rng.IntN(40)))
	}
	from, to := span(data)
	switch kind := rng.IntN(8); {
	case kind == 0:
		return data[:from]
	case kind == 1:
		return slices.Delete(data, from, to)
	case kind == 2:
		return slices.Insert(data, from, slices.Clone(data[from:to])...)
	case kind == 3:
		start, end := span(other)
		return slices.Replace(data, from, to, other[start:end]...)
	case kind <= 5 || from == len(data):
		return slices.Insert(data, from, []byte(awkward[rng.IntN(len(awkward))])...)
	case kind == 6:
		data[from] ^= 1 << rng.IntN(8)
	default:
		data[from] = byte(rng.Uint32())
	}
	return data
}

// Refused reports whether there is an error. It fails the test if that error has none of the codes.
func Refused(t *testing.T, err error, codes ...fault.Code) bool {
	t.Helper()
	if err != nil && !slices.ContainsFunc(codes, func(code fault.Code) bool { return errors.Is(err, code) }) {
		t.Fatalf("the error has the code %q, and should have one of %q: %v", string(fault.CodeOf(err)), codes, err)
	}
	return err != nil
}
