package sim

import (
	"encoding/binary"
	"hash/maphash"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// The search copies and compares the rules' private state by reflection, so that they need no hooks for it.

// fields returns the indexes of a struct's fields, less the caches that protobuf keeps in a message.
func fields(t reflect.Type) []int {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]int)
	}
	var indexes []int
	for f := range t.Fields() {
		if f.Name != "sizeCache" && f.Name != "unknownFields" && f.Tag.Get("protogen") == "" {
			indexes = append(indexes, f.Index[0])
		}
	}
	fieldCache.Store(t, indexes)
	return indexes
}

var fieldCache sync.Map

// deepCopy copies all that p leads to, and keeps the shape: what was shared is shared in the copy.
func deepCopy[T any](p *T) *T {
	copier{}.detach(reflect.ValueOf(&p).Elem())
	return p
}

type copier map[unsafe.Pointer]reflect.Value

// detach replaces all that v refers to with copies.
func (c copier) detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for _, i := range fields(v.Type()) {
			f := v.Field(i)
			c.detach(reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()) // which may be set, though it is private
		}
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		twin, known := c[v.UnsafePointer()]
		if !known {
			twin = reflect.New(v.Type().Elem())
			c[v.UnsafePointer()] = twin
			twin.Elem().Set(v.Elem())
			c.detach(twin.Elem())
		}
		v.Set(twin)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(c.copy(v.Elem()))
		}
	case reflect.Slice:
		twin := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range reflect.Copy(twin, v) {
			c.detach(twin.Index(i))
		}
		v.Set(twin)
	case reflect.Map:
		if v.IsNil() {
			return
		}
		twin := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			twin.SetMapIndex(key, c.copy(value))
		}
		v.Set(twin)
	}
}

func (c copier) copy(v reflect.Value) reflect.Value {
	twin := reflect.New(v.Type()).Elem()
	twin.Set(v)
	c.detach(twin)
	return twin
}

// fingerprint is 128 bits, so that two states never share one in practice.
type fingerprint [2]uint64

var hashSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digest(data []byte) fingerprint {
	return fingerprint{maphash.Bytes(hashSeeds[0], data), maphash.Bytes(hashSeeds[1], data)}
}

// deepHash is equal for values of the same content and shape.
func deepHash(p any) fingerprint {
	return digest(flatten(make([]byte, 0, 1024), reflect.ValueOf(p), map[unsafe.Pointer]int{}))
}

func flatten(b []byte, v reflect.Value, seen map[unsafe.Pointer]int) []byte {
	number := func(n int) []byte { return binary.AppendVarint(b, int64(n)) }
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendVarint(b, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(b, v.Uint())
	case kind == reflect.String:
		return append(number(v.Len()), v.String()...)
	case kind == reflect.Struct:
		for _, i := range fields(v.Type()) {
			b = flatten(b, v.Field(i), seen)
		}
		return b
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return append(number(v.Len()), v.Bytes()...)
	case kind == reflect.Slice, kind == reflect.Array:
		b = number(v.Len())
		for i := range v.Len() {
			b = flatten(b, v.Index(i), seen)
		}
		return b
	case kind == reflect.Map:
		b = number(v.Len())
		keys := v.MapKeys()
		slices.SortFunc(keys, func(x, y reflect.Value) int { return slices.Compare(flatten(nil, x, nil), flatten(nil, y, nil)) })
		for _, key := range keys {
			b = flatten(flatten(b, key, seen), v.MapIndex(key), seen)
		}
		return b
	case v.IsZero():
		return number(0)
	case kind == reflect.Bool:
		return number(1)
	case kind == reflect.Interface:
		return flatten(append(number(1), v.Elem().Type().String()...), v.Elem(), seen)
	case kind == reflect.Pointer:
		if n := seen[v.UnsafePointer()]; n != 0 {
			return number(n)
		}
		seen[v.UnsafePointer()] = len(seen) + 1
		return flatten(number(-1), v.Elem(), seen)
	}
	panic("the search cannot compare a " + v.Type().String())
}
