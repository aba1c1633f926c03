package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// duration is a flag that reads 90s or 2m, and a bare number as seconds.
type duration time.Duration

func durationVar(flags *pflag.FlagSet, d *time.Duration, name, short string, value time.Duration, usage string) {
	*d = value
	flags.VarP((*duration)(d), name, short, usage)
}

func (d *duration) Set(text string) error {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	value, err := time.ParseDuration(text)
	seconds, notNumber := strconv.ParseFloat(text, 64)
	nanoseconds := seconds * float64(time.Second)
	if notNumber == nil && nanoseconds < math.MaxInt64 {
		value = time.Duration(nanoseconds)
		err = nil
	}
	if err != nil || value < 0 {
		return errors.New("write a duration such as 90s, 2m or 1h30m, or a number of seconds")
	}
	*d = duration(value)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Type() string { return "D" }

// size is a flag that reads a number of bytes, such as 64MiB or 500k. Every unit is a power of 1,024.
type size int64

func sizeVar(flags *pflag.FlagSet, n *int64, name string, value int64, usage string) {
	*n = value
	flags.Var((*size)(n), name, usage)
}

func (s *size) Set(text string) error {
	// MiB, MB and M all come down to m.
	text = strings.ToLower(strings.TrimSpace(text))
	text = strings.TrimSuffix(text, "b")
	text = strings.TrimSuffix(text, "i")
	unit := 1.0
	if i := strings.IndexAny(text, "kmgt"); i >= 0 && i == len(text)-1 {
		power := 1 + strings.IndexByte("kmgt", text[i])
		unit = math.Pow(1024, float64(power))
		text = text[:i]
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	n *= unit
	if err != nil || math.IsNaN(n) || n < 0 || n >= math.MaxInt64 {
		return errors.New("write a size such as 512KiB or 64MiB")
	}
	*s = size(n)
	return nil
}

func (s *size) String() string {
	if *s != 0 && *s%(1<<20) == 0 {
		return strconv.FormatInt(int64(*s>>20), 10) + "MiB"
	}
	return strconv.FormatInt(int64(*s), 10)
}

func (s *size) Type() string { return "SIZE" }

// checked is a flag with a further check of its value.
type checked struct {
	pflag.Value
	check func() error
}

func (c checked) Set(text string) error {
	if err := c.Value.Set(text); err != nil {
		return err
	}
	if err := c.check(); err != nil {
		return errors.New(err.Error()) // without its code: a bad flag is a mistake of usage
	}
	return nil
}
