package fuzzing

import (
	"math"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/internal/base/proto"
)

// maxDepth is how deep a Filler nests messages.
const maxDepth = 7

// Filler makes well-formed messages with unlikely contents, which reach further into a server than broken bytes do.
type Filler struct {
	// Choices are used up one byte at a time. When they run out, every choice is the first.
	Choices []byte
	// Words and Numbers are what fields are set to, besides some extremes.
	Words   []string
	Numbers []uint64
	// Special may fill a field's message by itself, as with a signature, and reports whether it did.
	Special func(field protoreflect.FieldDescriptor, m proto.Message) bool
}

// Choices returns so many seeds for a Filler.
func Choices(count, size int) (seeds [][]byte) {
	rng := rand.NewChaCha8([32]byte{})
	for range count {
		seed := make([]byte, size)
		_, _ = rng.Read(seed) // it never fails
		seeds = append(seeds, seed)
	}
	return seeds
}

// Choose returns a number below n.
func (x *Filler) Choose(n int) int {
	if len(x.Choices) == 0 {
		return 0
	}
	choice := int(x.Choices[0]) % n
	x.Choices = x.Choices[1:]
	return choice
}

// Fill sets most of m's fields, and one of each of its oneofs.
func (x *Filler) Fill(m proto.Message) { x.fill(m.ProtoReflect(), maxDepth) }

func (x *Filler) fill(m protoreflect.Message, depth int) {
	if depth <= 0 {
		return
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		oneof := field.ContainingOneof()
		if oneof == nil || oneof.IsSynthetic() {
			if x.Choose(3) != 0 {
				x.set(m, field, depth)
			}
			continue
		}
		choices := oneof.Fields()
		if field == choices.Get(0) { // so that each oneof is set once
			x.set(m, choices.Get(x.Choose(choices.Len())), depth)
		}
	}
}

// Set fills one field of m, by name.
func (x *Filler) Set(m proto.Message, name string) {
	x.set(m.ProtoReflect(), m.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name)), maxDepth)
}

func (x *Filler) set(m protoreflect.Message, field protoreflect.FieldDescriptor, depth int) {
	switch {
	case field.IsMap():
	case field.IsList():
		list := m.Mutable(field).List()
		for range 1 + x.Choose(5)/3 {
			list.Append(x.value(field, list.NewElement(), depth))
		}
	default:
		m.Set(field, x.value(field, m.NewField(field), depth))
	}
}

var extremes = []uint64{0, 1, 1, 1, 2, 3, 100, math.MaxInt32, math.MaxInt64, math.MaxInt64 + 1, math.MaxUint64}

func (x *Filler) value(field protoreflect.FieldDescriptor, zero protoreflect.Value, depth int) protoreflect.Value {
	number := func() uint64 {
		all := slices.Concat(extremes, x.Numbers)
		return all[x.Choose(len(all))]
	}
	switch zero.Interface().(type) {
	case bool:
		return protoreflect.ValueOfBool(x.Choose(3) == 1)
	case string:
		return protoreflect.ValueOfString(x.Words[x.Choose(len(x.Words))])
	case []byte:
		return protoreflect.ValueOfBytes(make([]byte, []int{1, 2, 16, 32, 64}[x.Choose(5)]))
	case protoreflect.EnumNumber:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(x.Choose(field.Enum().Values().Len() + 1)))
	case int32:
		return protoreflect.ValueOfInt32(int32(number()))
	case uint32:
		return protoreflect.ValueOfUint32(uint32(number()))
	case int64:
		return protoreflect.ValueOfInt64(int64(number()))
	case uint64:
		return protoreflect.ValueOfUint64(number())
	case float64:
		return protoreflect.ValueOfFloat64(math.Float64frombits(number()))
	case protoreflect.Message:
		if x.Special == nil || !x.Special(field, zero.Message().Interface()) {
			x.fill(zero.Message(), depth-1)
		}
	}
	return zero
}
